import { describe } from "vitest";
import { BINDINGS } from "../../support/peer-basics.ts";
import { AGENTS } from "./agents.ts";
import { parleyClient } from "./parley.ts";
import { scenarios } from "./scenarios.ts";
import { running } from "./suite.ts";

describe.each(Object.entries(AGENTS))("Parley's client calls an agent on the %s SDK", (_name, start) => {
  describe.each(BINDINGS)("over %s", (binding) => {
    scenarios({ client: parleyClient, agent: running(() => start(binding)), binding });
  });
});
