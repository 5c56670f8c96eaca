import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { secretCensor } from "../../src/client/secrets.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import { SILENT } from "../../src/protocol/logger.ts";
import type { Load } from "../../src/server/access/load.ts";
import { Refusals } from "../../src/server/admission/refusals.ts";
import { Metrics } from "../../src/server/telemetry/metrics.ts";
import { clientOf, failureOf } from "../client/helpers.ts";
import { startAgent } from "../support/agent.ts";
import { startScriptedAgent } from "../support/scripted-agent.ts";
import { gatewayTo } from "../upstream/helpers.ts";
import { rpc } from "./support.ts";

function ownLogger() {
  const lines: string[] = [];
  return { lines, logger: pino({}, { write: (line) => void lines.push(line) }) };
}

test("an application's own logger gets nothing that hangs on an error", async () => {
  const { lines, logger } = ownLogger();
  const agent = () => {
    throw Object.assign(new Error("The model is down"), { request: { authorization: "private-token" } });
  };
  await rpc((await startAgent({ logger, agent })).url);
  expect(lines.join()).toContain("The model is down");
  expect(lines.join()).not.toContain("private");
});

test.each([-32602, -32603])(
  "a credential quoted in error %i reaches neither caller nor log",
  async (code) => {
    const { lines, logger } = ownLogger();
    const peer = await startScriptedAgent(
      { SendMessage: ({ error }) => error(code, "No quota for private-key") },
      { capabilities: {} },
    );
    const gateway = await gatewayTo(
      peer,
      { credentials: { headers: { "x-key": "private-key" } } },
      { logger },
    );
    const { message } = await failureOf((await clientOf(gateway)).send("hi"));
    expect(message + lines.join()).toContain("No quota for [hidden]");
    expect(message + lines.join()).not.toContain("private");
  },
);

test.each(['a"b\\c/d', 'a\\"b\\\\c/d', "a%22b%5Cc%2Fd", "eyJhbGciOiJFUzI1NiJ9.e30.c2ln"])(
  "a secret spelled %s is hidden whole",
  (spelling) => {
    const censor = secretCensor({ bearer: "c/d", apiKey: 'a"b\\c/d' });
    expect(censor(`Got ${spelling}.`)).toBe("Got [hidden].");
  },
);

test("one caller's failures cannot flood the log with their causes", () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const warn = vi.fn();
  const refusals = new Refusals({ ...SILENT, warn });
  const error = new A2AError("UNAVAILABLE", "Down.", { cause: "internals" });
  const disclosed = Array.from({ length: 1000 }, () => refusals.disclose(error, "key:ada", {}));
  refusals.disclose(error, "key:bob", {});
  expect(warn).toHaveBeenCalledTimes(601);
  expect(disclosed.at(-1)?.cause).toBeUndefined();
});

test("the rules that one upstream invents crowd out no other agent's, nor a Part's", () => {
  const metrics = new Metrics({ calls: 0 } as Load);
  const refuse = (agent: string, rule: string) =>
    metrics.countCall({ agent, binding: "GRPC", operation: "GetTask" }, { reason: "INTERNAL", rule });
  for (let at = 0; at < 1000; at++) refuse("noisy", `rule${at}`);
  refuse("noisy", "part.size");
  refuse("quiet", "auth.invalid");
  const rules = metrics.refusals.cells.map(({ labels }) => labels.rule);
  expect(rules.slice(200)).toEqual(["other", "part.size", "auth.invalid"]);
});
