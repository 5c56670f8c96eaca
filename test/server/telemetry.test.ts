import { describe, expect, test } from "vitest";
import { demoAgent, demoCard } from "../../src/demo-agent.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import { createLogger } from "../../src/server/telemetry/logger.ts";
import type { AdmittedCall, Turn } from "../../src/tasks/executor.ts";
import { localExecutor } from "../../src/tasks/local-executor.ts";
import { startAgent } from "../support/agent.ts";
import { startCollector } from "../support/collector.ts";
import {
  as,
  BINDINGS,
  caller,
  eventsOf,
  hosted,
  hostWith,
  http,
  keysFor,
  message,
  PATIENTLY,
  pausing,
  refusalOf,
  rpc,
} from "./support.ts";

const TRACE = "0af7651916cd43dd8448eb211c80319c";
const PARENT = "b7ad6b7169203331";
const traceparent = `00-${TRACE}-${PARENT}-01`;
const operator = { port: 0 };
const disguised = () =>
  message("", { parts: [{ raw: Buffer.from("private words"), mediaType: "image/png" }] });

/** An agent that keeps the calls that reach its executor. */
function listening() {
  const calls: AdmittedCall[] = [];
  const run = (turn: Turn) => {
    calls.push(turn.call);
    return localExecutor(demoAgent).run(turn);
  };
  return {
    calls,
    agent: hosted("a", { path: "/", open: () => ({ card: () => demoCard, executor: { run } }) }),
  };
}

test("the log tells of calls and failures, without credentials or content", async () => {
  let log = "";
  const { url } = await startAgent({
    logLevel: "debug",
    logger: createLogger("debug", { write: (line) => (log += line) }),
    auth: { apiKeys: [{ ...keysFor("private-key")[0], name: "ada" }] as never },
    agent() {
      throw Object.assign(new Error("The model is down"), { request: { authorization: "private-token" } });
    },
  });
  await rpc(url, { ...as("private-key"), traceparent }, "SendMessage", message("private words"));
  await rpc(url, as("private-guess"));
  await refusalOf(caller(url, "GRPC", as("private-key")).send(disguised()));
  expect(log).not.toContain("private");
  expect(
    log
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { level: "info", url },
    { level: "error", agent: demoCard.name, err: { message: "The model is down" } },
    { level: "debug", principal: "key:ada", operation: "SendMessage", traceId: TRACE },
    { level: "info", rule: "auth.invalid", remoteAddress: "127.0.0.1" },
    { level: "info", rule: "part.media_type_mismatch", binding: "GRPC" },
  ]);
});

describe("traces", () => {
  test.each(BINDINGS)(
    "join the caller, the pipeline, the turn and what it calls, over a %s stream",
    async (binding) => {
      const { endpoint, spans } = await startCollector();
      const { calls, agent } = listening();
      const host = await hostWith([agent], { tracing: { endpoint } });
      const { call } = caller(host.url, binding, { traceparent, tracestate: "vendor=1" });
      await eventsOf(await call("sendStreamingMessage", message("private words")));
      await refusalOf(call("getTask", { id: "none" }));
      await host.close();

      const span = (name: string) => spans.find((one) => one.name === name);
      const server = span("SendStreamingMessage");
      expect(spans.map(({ traceId }) => traceId)).toEqual(Array(4).fill(TRACE));
      expect(server?.parentSpanId).toBe(PARENT);
      expect([span("Part pipeline")?.parentSpanId, span("Agent turn")?.parentSpanId]).toEqual(
        Array(2).fill(server?.spanId),
      );
      expect(calls[0]).toMatchObject({
        traceId: TRACE,
        parameters: { traceparent: `00-${TRACE}-${span("Agent turn")?.spanId}-01`, tracestate: "vendor=1" },
      });
      expect(span("GetTask")?.attributes).toContainEqual({
        key: "error.type",
        value: { stringValue: "TASK_NOT_FOUND" },
      });
      expect(JSON.stringify(spans)).not.toContain("private");
    },
  );

  test("when off, still let a caller's context through", async () => {
    const { calls, agent } = listening();
    await caller((await hostWith([agent])).url, "GRPC", { traceparent }).send();
    expect(calls[0]).toMatchObject({ traceId: TRACE, parameters: { traceparent } });
  });
});

describe("the operator port", () => {
  test("counts requests, verdicts, negotiation and push", async () => {
    const agent = hosted("a", {
      webhooks: { allow: { hosts: ["127.0.0.1"], schemes: ["http"] } },
      open({ countNegotiation }) {
        countNegotiation("negotiated");
        return { card: () => demoCard, executor: localExecutor(demoAgent) };
      },
    });
    const host = await hostWith([agent], { operator });
    const { send } = caller(`${host.url}/a`, "JSONRPC");
    await send({
      ...message(),
      configuration: { taskPushNotificationConfig: { url: `${host.url}/no-receiver` } },
    });
    await refusalOf(send(disguised()));
    const metrics = async () => (await http(`${host.operatorUrl}/metrics`)).text;
    await expect
      .poll(metrics, PATIENTLY)
      .toMatch(/parley_push_deliveries_total\{agent="a",outcome="retried"\} \d/);
    const call = 'agent="a",binding="JSONRPC",operation="SendMessage"';
    expect((await metrics()).split("\n")).toEqual(
      expect.arrayContaining([
        `parley_requests_total{${call},outcome="OK"} 1`,
        `parley_request_duration_seconds_count{${call}} 2`,
        'parley_refusals_total{agent="a",rule="part.media_type_mismatch"} 1',
        'parley_part_verdicts_total{agent="a",direction="in",verdict="accepted",rule=""} 1',
        'parley_part_verdicts_total{agent="a",direction="in",verdict="refused",rule="part.media_type_mismatch"} 1',
        'parley_negotiations_total{agent="a",outcome="negotiated"} 1',
        "parley_calls_in_progress 0",
      ]),
    );
    expect((await http(`${host.url}/metrics`)).status).toBe(404);
  });

  test("is ready while some agent can serve, and alive but not ready while draining", async () => {
    const { agent, proceed } = pausing();
    const card = () => Promise.reject(new A2AError("UNAVAILABLE", "Down."));
    const down = hosted("down", { open: () => ({ card, executor: localExecutor(agent) }) });
    const host = await hostWith([hosted("up", {}, agent), down], { operator, timeouts: { drain: "20s" } });
    const status = async (path: string) => (await http(host.operatorUrl + path)).status;
    expect(JSON.parse((await http(`${host.operatorUrl}/readyz`)).text)).toEqual({
      ready: true,
      agents: { up: "ready", down: "no card" },
    });
    await caller(`${host.url}/up`, "JSONRPC").send({
      ...message(),
      configuration: { returnImmediately: true },
    });
    host.close();
    expect([await status("/readyz"), await status("/healthz")]).toEqual([503, 200]);
    proceed();
  });

  test("takes further routes, and keeps other pages from all of them", async () => {
    const host = await hostWith([hosted("a")], { operator });
    host.operator?.mount("/api", (request, response) => void response.end(request.url));
    const get = (headers = {}) => http(`${host.operatorUrl}/api/things?x=1`, { headers });
    expect((await get({ origin: host.operatorUrl })).text).toBe("/api/things?x=1");
    expect((await get({ host: "rebound.example" })).status).toBe(403);
    expect((await get({ origin: "http://localhost:3000" })).status).toBe(403);
  });
});
