import { expect, test } from "vitest";
import { WEBHOOKS_PER_TASK } from "../../../src/store/outbox.ts";
import { ann, create, strangers } from "../../store/fixtures.ts";
import { callBy, startPush } from "./fixtures.ts";

const url = "https://hooks.example.com/a";
const call = callBy();

async function withTask() {
  const { push, store } = startPush({ allow: {} });
  await store.commit(ann, create("t"));
  const { service } = push;
  return {
    push,
    add: service.createTaskPushNotificationConfig,
    get: service.getTaskPushNotificationConfig,
    list: service.listTaskPushNotificationConfigs,
    remove: service.deleteTaskPushNotificationConfig,
  };
}

test("a config keeps its id, never shows its secrets, and can be deleted twice", async () => {
  const { add, get, list, remove } = await withTask();
  const name = { taskId: "t", id: "mine" };
  const shown = { ...name, tenant: "acme", url, authentication: { scheme: "Bearer" } };
  const secrets = { token: "token", authentication: { scheme: "Bearer", credentials: "credentials" } };
  expect(await add({ ...name, url, ...secrets }, call)).toEqual(shown);
  expect(await get(name, call)).toEqual(shown);
  expect(await list(name, call)).toEqual({ configs: [shown] });
  expect([await remove(name, call), await remove(name, call)]).toEqual([{}, {}]);
  await expect(get(name, call)).rejects.toMatchObject({ reason: "TASK_NOT_FOUND" });
});

test("to anyone else the task does not exist", async () => {
  const { add, get, list, remove } = await withTask();
  const config = { taskId: "t", id: "w", url };
  await add(config, call);
  for (const stranger of strangers) {
    for (const operation of [add, get, list, remove]) {
      await expect(operation(config, callBy(stranger))).rejects.toThrow("The task does not exist.");
    }
  }
});

test("a task has only so many configs, which are listed in pages", async () => {
  const { push, add, list } = await withTask();
  for (let count = 0; count < WEBHOOKS_PER_TASK; count++) await add({ taskId: "t", url }, call);
  await expect(add({ taskId: "t", url }, call)).rejects.toMatchObject({ rule: "push.count" });
  const inline = push.prepare({ url }, call, "config");
  await expect(push.checkRoom(ann, "t", inline, "config")).rejects.toMatchObject({ rule: "push.count" });
  const first = await list({ taskId: "t", pageSize: 10 }, call);
  const second = await list({ taskId: "t", pageSize: 10, pageToken: first.nextPageToken }, call);
  expect([first.configs?.length, second.nextPageToken]).toEqual([10, undefined]);
  expect([first.configs, second.configs].flat()).toEqual((await list({ taskId: "t" }, call)).configs);
});

test("a config repeated with each message is one webhook", () => {
  const { push } = startPush();
  const idOf = (address: string) => push.prepare({ url: address }, call, "config").config.id;
  expect(idOf(url)).toBe(idOf(url));
  expect(idOf(url)).not.toBe(idOf(`${url}b`));
});

test.each([
  [{ url: "http://hooks.example.com/" }, "egress.scheme", "url"],
  [{ url: "hooks" }, "egress.scheme", "url"],
  [{ url: "https://127.0.0.1/" }, "egress.address", "url"],
  [{ url: "https://localhost/" }, "egress.address", "url"],
  [{ url: "https://a:b@hooks.example.com/" }, "egress.credentials", "url"],
  [{ url: url + "a".repeat(8000) }, "push.length", "url"],
  [{ url, token: "a\r\nx-other: b" }, "push.header", "token"],
  [{ url, token: "é" }, "push.header", "token"],
  [{ url, authentication: { scheme: "Bearer a" } }, "push.header", "authentication.scheme"],
  [
    { url, authentication: { scheme: "Bearer", credentials: "a\n" } },
    "push.header",
    "authentication.credentials",
  ],
])("bad config %# is refused, inline or not", async (config, rule, field) => {
  const { push, add } = await withTask();
  const refusal = { reason: "INVALID_PARAMS", rule };
  await expect(add({ taskId: "t", ...config }, call)).rejects.toMatchObject({ ...refusal, field });
  expect(() => push.prepare(config, call, "at")).toThrow(
    expect.objectContaining({ ...refusal, field: `at.${field}` }),
  );
});
