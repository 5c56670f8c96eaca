import { createHash } from "node:crypto";
import { expect, it, onTestFinished } from "vitest";
import { quantile } from "../../src/console/traffic.ts";
import { artifact, connect } from "../../src/index.ts";
import { startAgent } from "../support/agent.ts";
import { EXE, noise, PDF } from "../support/files.ts";
import { startSdkAgent } from "../support/sdk-agent.ts";
import { startConsole, startInspecting } from "./support.ts";

const fileOf = (bytes: Buffer, mediaType?: string) => ({
  base64: bytes.toString("base64"),
  filename: "invoice.pdf",
  mediaType,
});

it.each([
  ["a gateway", startConsole],
  ["the inspector", startInspecting],
])("gives the verdict of %s on a disguised file, stage by stage", async (_, start) => {
  const { ask } = await start((await startAgent()).url);
  const { problem, all } = await ask("send", { parts: [{ text: "pay" }, fileOf(EXE, "application/pdf")] });
  expect(problem.rule).toBe("part.executable");
  const [{ verdict, stages }] = all("judgements");
  expect(verdict).toMatchObject({
    path: "message.parts[1]",
    sha256: createHash("sha256").update(EXE).digest("hex"),
  });
  expect(stages.map(({ outcome }) => outcome).join()).toBe(
    "passed,passed,skipped,refused,skipped,skipped,skipped",
  );
});

it("leaves the verdict to the gateway's rules, be they looser or stricter than a client's", async () => {
  const parts = { relax: ["part.media_type_mismatch" as const] };
  const { url } = await startAgent({ parts, agent: () => "ok" });
  const { ask } = await startConsole({
    a: { url, parts },
    b: { url, card: { defaultInputModes: ["text/plain"] } },
  });
  const loose = await ask("send", { parts: [fileOf(PDF, "image/png")] });
  expect(loose.problem).toBeUndefined();
  expect(loose.value.judgements[0].verdict).toMatchObject({ accepted: true, relaxed: parts.relax });

  expect((await ask("send", { agent: "b", parts: [fileOf(PDF)] })).problem.rule).toBe("part.input_mode");
  expect((await ask("audit", { agent: "b" })).value.rows).toMatchObject([
    { outcome: "refused", rule: "part.input_mode" },
  ]);
});

it("sends on every binding and version that it offers", async () => {
  const { url } = await startAgent();
  const { ask } = await startConsole(
    { a: { url, path: "/", versions: ["1.0", "0.3"] } },
    { websocket: true },
  );
  const { entrances } = (await ask("status")).value;
  expect(entrances).toHaveLength(7);
  for (const { binding, version, label } of entrances) {
    const { all } = await ask("send", { binding, version, parts: [{ text: label }] });
    expect(all("over")).toMatchObject([{ label }]);
    expect(all("step").flatMap((step) => step.artifact?.parts ?? [])).toMatchObject([{ content: label }]);
    expect(all("judgements").at(-1).verdict.accepted).toBe(true);
  }
});

it("inspects an agent written on the official SDK", async () => {
  const agent = await startSdkAgent();
  onTestFinished(() => agent.close());
  const { ask } = await startInspecting(agent.url);
  expect((await ask("status")).value).toMatchObject({ health: "up", terms: { label: "JSONRPC 1.0" } });
  const { taskId, state } = (await ask("send", { parts: [{ text: "hello" }] })).all("step").at(-1).status;
  expect(state).toBe("TASK_STATE_COMPLETED");
  expect((await ask("tasks", { taskId })).value.rows).toMatchObject([{ taskId, state }]);
  expect((await ask("tasks", { taskId: "none" })).value.rows).toEqual([]);
  expect((await ask("timeline", { taskId })).all("step")[0].message.parts).toMatchObject([
    { content: "hello" },
  ]);
});

it("refuses JSON that would be changed on the way", async () => {
  const { ask } = await startConsole((await startAgent()).url);
  expect((await ask("send", { parts: [{ json: "12345678901234567891" }] })).problem.rule).toBe(
    "request.number_range",
  );
});

it("downloads a link that the agent gave", async () => {
  const bytes = noise(100_000);
  const { url } = await startAgent({
    async agent({ upload }) {
      const stream = async function* () {
        yield bytes;
      };
      return { url: await upload({ mediaType: "application/octet-stream", stream }) };
    },
  });
  const { ask, post } = await startInspecting(url);
  const [{ content, ticket }] = (await ask("send", { parts: [{ text: "go" }] }))
    .all("step")
    .flatMap((step) => step.artifact?.parts ?? []);
  const response = await post("download", { url: content, ticket });
  expect(Buffer.from(await response.arrayBuffer()).equals(bytes)).toBe(true);
});

it("reads a timeline that is longer than one read of the store, and marks where each file begins", async () => {
  const { url } = await startAgent({
    *agent() {
      for (const [at, filename] of ["one.bin", "one.bin", "one.bin", "two.bin"].entries()) {
        const part = { raw: noise(500_000, at), mediaType: "application/octet-stream", filename };
        yield artifact(part, { artifactId: "files", append: at > 0 });
      }
    },
  });
  const { gateway, ask } = await startConsole(url);
  const { task } = await (await connect(gateway.agents[0].url)).stream("go").reply();
  const steps = (await ask("timeline", { taskId: task?.id })).all("step");
  const parts = steps.flatMap((step) => step.artifact?.parts ?? []);
  expect(parts.map(({ continues }) => continues)).toEqual([false, true, true, false]);
  expect(steps.at(-1).status.state).toBe("TASK_STATE_COMPLETED");
  expect((await ask("timeline", { taskId: "none" })).problem.reason).toBe("TASK_NOT_FOUND");
});

it("pages through tasks and audit records without a gap or a repeat", async () => {
  const { gateway, ask } = await startConsole((await startAgent()).url);
  const client = await connect(gateway.agents[0].url);
  const sent: unknown[] = [];
  while (sent.length < 55) sent.unshift((await client.send("hi")).task?.id);
  for (const name of ["tasks", "audit"]) {
    const first = (await ask(name, { caller: "anonymous" })).value;
    const second = (await ask(name, { cursor: first.next })).value;
    expect([...first.rows, ...second.rows].map(({ taskId }) => taskId)).toEqual(sent);
    expect(second.next).toBeUndefined();
    expect((await ask(name, { caller: "key:other" })).value.rows).toEqual([]);
  }
});

it("approves only the downgrade that the person saw", async () => {
  const { gateway, ask } = await startConsole((await startAgent()).url);
  const [{ downgrades, card }] = gateway.agents;
  const seen = { kind: "signature", message: "It is no longer signed." } as const;
  const losses = [seen, { kind: "tls", message: "It no longer uses TLS." } as const];
  const downgrade = { card: await card(), losses };
  await downgrades.isApproved(downgrade);

  expect((await ask("approve", { losses: [seen] })).problem.reason).toBe("INVALID_PARAMS");
  expect(await downgrades.isApproved(downgrade)).toBe(false);
  await ask("approve", { losses });
  expect(await downgrades.isApproved(downgrade)).toBe(true);
});

it("counts each agent's traffic apart", async () => {
  const { url } = await startAgent();
  const { ask } = await startConsole({ a: { url }, b: { url } });
  await ask("send", { parts: [fileOf(EXE, "application/pdf")] });
  const { totals } = (await ask("traffic")).value;
  expect(totals).toMatchObject({ calls: 1, failures: 1, refusals: { "part.executable": 1 } });
  expect((await ask("traffic", { agent: "b" })).value.totals).toMatchObject({ calls: 0, p50: null });
});

it("estimates a quantile within its bucket", () => {
  // Ten calls up to 1 ms, and ten from 2.5 to 5 ms.
  expect(quantile([10, 0, 10], 0.5)).toBeCloseTo(1);
  expect(quantile([10, 0, 10], 0.75)).toBeCloseTo(3.75);
  expect(quantile([...Array(16).fill(0), 1], 0.5)).toBe(300_000);
  expect(quantile([0, 0], 0.5)).toBeNull();
});
