import { expect, test, vi } from "vitest";
import type { Store } from "../../../src/store/store.ts";
import { ann, create, DONE, openForTest, temporaryFile, webhook, write } from "../../store/fixtures.ts";
import { callBy, patiently, startPush, startReceiver } from "./fixtures.ts";

function begin(store: Store, url: string, events: string[], taskId = "t") {
  return store.commit(ann, { task: { ...write("create", taskId, 0, events), webhook: webhook("w", url) } });
}

test("an event is posted as it is, with its length and every form of proof", async () => {
  const [{ push, store }, receiver] = [startPush(), await startReceiver()];
  const config = {
    url: receiver.url,
    token: "token",
    authentication: { scheme: "Custom", credentials: "proof" },
  };
  const events = ['{"message":{}}', '{"task":{"id":"é"}}'];
  await store.commit(ann, {
    task: { ...write("create", "t", 0, events), webhook: push.prepare(config, callBy(), "") },
  });
  await expect.poll(receiver.bodies, patiently).toEqual([events[1]]);
  expect(receiver.received[0].path).toBe("/hook?to=me");
  expect(receiver.received[0].headers).toMatchObject({
    authorization: "Custom proof",
    "x-a2a-notification-token": "token",
    "a2a-notification-token": "token",
    "content-type": "application/a2a+json",
    "content-length": "20",
    "parley-event-id": "2",
  });
});

test("a 0.3 caller gets 0.3 bodies", async () => {
  const [{ push, store }, receiver] = [startPush(), await startReceiver()];
  const event = { statusUpdate: { taskId: "t", contextId: "c", status: { state: DONE.state } } };
  const legacy = push.prepare({ url: receiver.url }, callBy(ann, "0.3"), "");
  await store.commit(ann, { task: { ...write("create", "t", 0, [JSON.stringify(event)]), webhook: legacy } });
  await expect.poll(receiver.bodies, patiently).toHaveLength(1);
  const [{ body, headers }] = receiver.received;
  expect(JSON.parse(body)).toMatchObject({
    kind: "status-update",
    status: { state: "completed" },
    final: true,
  });
  expect(headers["content-type"]).toBe("application/json");
});

test("events arrive in order through failures", async () => {
  const accepted: string[] = [];
  const receiver = await startReceiver(({ body }, count) =>
    count % 7 === 0 ? 503 : accepted.push(body) && 204,
  );
  const { store } = startPush({ store: await openForTest(temporaryFile()) });
  const events = Array.from({ length: 100 }, (_, index) => String(index));
  await begin(store, receiver.url, events.slice(0, 50));
  for (let at = 50; at < 100; at++) await store.commit(ann, { task: write("append", "t", at, [events[at]]) });
  await expect.poll(() => accepted, patiently).toEqual(events);
});

test("the wait doubles with each failure, and heeds Retry-After", async () => {
  const receiver = await startReceiver(({ response }, count) => {
    if (count === 4) response.setHeader("retry-after", "600");
    return 503;
  });
  const { store } = startPush({ timing: { firstDelayMs: 60_000 } });
  const release = store.outbox.release.bind(store.outbox);
  const minutes: number[] = [];
  vi.spyOn(store.outbox, "release").mockImplementation((delivery, progress, dueAt) =>
    release(delivery, progress, minutes.push(Math.ceil((dueAt - Date.now()) / 60_000)) < 4 ? 0 : dueAt),
  );
  await begin(store, receiver.url, ["a"]);
  await expect.poll(() => minutes, patiently).toEqual([1, 2, expect.toBeOneOf([3, 4]), 10]);
});

test.each([
  ["a body that it refuses", 413, "aaabbbc"],
  ["a receiver that stays down", 500, "aaaabc"],
])("%s does not keep the last event from being tried", async (_, status, attempts) => {
  const receiver = await startReceiver(({ body }) => (body === "c" ? 200 : status));
  const { store, outcomes } = startPush({ timing: { attempts: 4 } });
  await begin(store, receiver.url, ["a", "b", "c"]);
  await expect
    .poll(() => outcomes.filter((outcome) => outcome !== "retried"), patiently)
    .toEqual(["dropped", "dropped", "delivered"]);
  expect(receiver.bodies().join("")).toBe(attempts);
});

test("an attempt that gets no answer ends", async () => {
  const { store, outcomes } = startPush({ timing: { timeoutMs: 20, attempts: 1 } });
  await begin(store, (await startReceiver(() => undefined)).url, ["a"]);
  await expect.poll(() => outcomes, patiently).toEqual(["dropped"]);
});

test("a redirect is not followed", async () => {
  const elsewhere = await startReceiver();
  const receiver = await startReceiver(
    ({ response }) => response.setHeader("location", elsewhere.url) && 307,
  );
  const { store, outcomes } = startPush({ timing: { attempts: 1 } });
  await begin(store, receiver.url, ["a"]);
  await expect.poll(() => outcomes, patiently).toEqual(["dropped"]);
  expect([receiver.bodies(), elsewhere.bodies()]).toEqual([["a"], []]);
});

test.each([
  [[], "dropped", []],
  [["hooks.example.com"], "delivered", ["a"]],
])("a name that resolves to loopback, with %o allowed, is %s", async (hosts, outcome, bodies) => {
  const receiver = await startReceiver();
  const { store, outcomes } = startPush({ allow: { hosts, schemes: ["http"] }, timing: { attempts: 1 } });
  await begin(store, `http://hooks.example.com:${receiver.port}/`, ["a"]);
  await expect.poll(() => outcomes, patiently).toEqual([outcome]);
  expect(receiver.bodies()).toEqual(bodies);
});

test("a receiver that hangs on hundreds of tasks delays no other", async () => {
  const [dead, fine] = [await startReceiver(() => undefined), await startReceiver()];
  const { store } = startPush({ timing: { timeoutMs: 600_000 } });
  for (let index = 0; index < 400; index++) await begin(store, dead.url, ["a"], `dead${index}`);
  await begin(store, fine.url, ["a"]);
  await expect.poll(fine.bodies, patiently).toEqual(["a"]);
  expect(dead.received.length).toBeLessThan(32);
});

test("nothing follows a deletion, and nothing goes to a config added to a finished task", async () => {
  const [receiver, witness] = [await startReceiver(() => undefined), await startReceiver()];
  const { push, store, outcomes } = startPush();
  await store.commit(ann, create("done", DONE));
  await push.service.createTaskPushNotificationConfig({ taskId: "done", url: receiver.url }, callBy());
  await begin(store, receiver.url, ["a", "b"]);
  await expect.poll(receiver.bodies, patiently).toEqual(["a"]);
  await push.service.deleteTaskPushNotificationConfig({ taskId: "t", id: "w" }, callBy());
  receiver.received[0].response.end();
  await expect.poll(() => outcomes, patiently).toEqual(["delivered"]);
  await begin(store, witness.url, ["x", "y"], "later");
  await expect.poll(witness.bodies, patiently).toEqual(["x", "y"]);
  expect(receiver.bodies()).toEqual(["a"]);
});

test("after a restart, delivery goes on with the event that was not answered", async () => {
  const file = temporaryFile();
  const receiver = await startReceiver((_, count) => (count === 2 ? undefined : 200));
  const first = startPush({ store: await openForTest(file) });
  await begin(first.store, receiver.url, ["a", "b", "c"]);
  await expect.poll(receiver.bodies, patiently).toEqual(["a", "b"]);
  await first.push.close();
  await first.store.close();
  startPush({ store: await openForTest(file) });
  await expect.poll(receiver.bodies, patiently).toEqual(["a", "b", "b", "c"]);
});
