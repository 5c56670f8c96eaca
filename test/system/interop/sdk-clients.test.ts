import { describe } from "vitest";
import { BINDINGS } from "../../support/peer-basics.ts";
import { CLIENTS } from "./clients.ts";
import { startParleyAgent } from "./parley.ts";
import { scenarios } from "./scenarios.ts";
import { CLIENT_SHORTFALLS } from "./shortfalls.ts";
import { running } from "./suite.ts";

const agent = running(startParleyAgent);

describe.each(Object.entries(CLIENTS))("the %s SDK's client calls a Parley agent", (name, start) => {
  const client = running(start);

  describe.each(BINDINGS)("over %s", (binding) => {
    scenarios({ client, agent, binding, ...CLIENT_SHORTFALLS[name]?.[binding] });
  });
});
