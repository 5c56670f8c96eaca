import { expect, test } from "vitest";
import { checkAgent } from "../../../src/index.ts";
import { findingsIn, statusesOf } from "../../check/support.ts";
import { addressOn, startBroker, startEcho } from "../mqtt/support.ts";

test("Parley passes on all five bindings, and one message has one hash on them", async () => {
  const { url } = await startEcho(await startBroker(), { websocket: true });
  const report = await checkAgent(url);
  expect(report.interfaces).toHaveLength(5);
  expect(findingsIn(report)).toEqual([]);
  for (const id of ["message.file-kept", "task.same", "stream.stored"])
    expect(statusesOf(report, id), id).toEqual(["passed"]);
  const { results = [] } = report.cases.find(({ id }) => id === "message.blocking") ?? {};
  expect([...new Set(results.map(({ hash }) => hash))]).toEqual([expect.stringMatching(/^[\da-f]{64}$/)]);
});

test("an agent can be checked by its address at a broker", async () => {
  const broker = await startBroker();
  await startEcho(broker);
  const report = await checkAgent(addressOn(broker), { readOnly: true });
  expect(findingsIn(report)).toEqual([]);
  expect(report.ok).toBe(true);
});
