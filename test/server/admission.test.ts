import { describe, expect, test } from "vitest";
import { demoCard } from "../../src/demo-agent.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import { SILENT } from "../../src/protocol/logger.ts";
import { startAgent } from "../support/agent.ts";
import {
  as,
  BINDINGS,
  caller,
  eventsOf,
  hosted,
  hostWith,
  keysFor,
  message,
  PATIENTLY,
  refusalOf,
  rpc,
} from "./support.ts";

const CITATIONS = "https://example.test/citations/v1";
const withExtension = (required: boolean) => ({
  card: { ...demoCard, capabilities: { extensions: [{ uri: CITATIONS, required }] } },
});

describe.each(BINDINGS)("%s", (binding) => {
  test.each(["99.0", "1.1", "1", "", "0.3"])("refuses version %j and says what to send", async (version) => {
    const { url } = await startAgent();
    const error = await refusalOf(caller(url, binding, { "a2a-version": version }).send());
    expect(error.reason).toBe("VERSION_NOT_SUPPORTED");
    expect(`${error.message} ${error.hint}`).toContain("A2A-Version: 1.0");
  });

  test("holds metadata to the exact depth, wherever it is", async () => {
    const { call, send } = caller((await startAgent()).url, binding);
    const nested = (depth) => (depth === 0 ? 1 : { a: nested(depth - 1) });
    expect((await send({ ...message("x", { metadata: nested(64) }), metadata: nested(64) })).id).toBeTruthy();
    const metadata = nested(65);
    const refusals = await Promise.all(
      [
        send({ ...message(), metadata }),
        send(message("x", { metadata })),
        call("cancelTask", { id: "t", metadata }),
      ].map(refusalOf),
    );
    expect(refusals.map(({ rule, field }) => [rule, field])).toEqual(
      ["metadata", "message.metadata", "metadata"].map((at) => ["request.json_depth", at + ".a".repeat(64)]),
    );
  });

  test("ignores a patch number", async () => {
    const { url } = await startAgent();
    expect((await caller(url, binding, { "a2a-version": "1.0.7" }).send()).id).toBeTruthy();
  });

  test.each(["a2a-extensions", "x-a2a-extensions"])(
    "activates what %s names, and says so on a stream",
    async (name) => {
      const { url } = await startAgent({
        ...withExtension(true),
        agent: ({ extensions }) => extensions.join(),
      });
      const client = caller(url, binding, { [name]: `urn:unknown, ${CITATIONS}` });
      const stream = await client.call("sendStreamingMessage", message());
      expect(client.replyParameters["a2a-extensions"]).toBe(CITATIONS);
      expect(
        (await eventsOf(stream)).find((event) => event.artifactUpdate)?.artifactUpdate?.artifact.parts,
      ).toMatchObject([{ text: CITATIONS }]);
    },
  );

  test("refuses a call without a required extension", async () => {
    const { url } = await startAgent(withExtension(true));
    expect((await refusalOf(caller(url, binding).send())).reason).toBe("EXTENSION_SUPPORT_REQUIRED");
  });

  test("refuses parameters that are too large or were cut short", async () => {
    const { url } = await startAgent(withExtension(false));
    const ruleFor = async (value: string) =>
      (await refusalOf(caller(url, binding, { "a2a-extensions": value }).send())).rule;
    expect(await ruleFor(CITATIONS.slice(0, -6))).toBe("parameters.truncated");
    expect(await ruleFor(`urn:${"x".repeat(40_000)}`)).toBe("parameters.size");
  });

  test("refuses what the card does not offer, before it looks for the task", async () => {
    const { url } = await startAgent({
      card: { ...demoCard, capabilities: { streaming: false, pushNotifications: false } },
    });
    const { call } = caller(url, binding);
    const configuration = { taskPushNotificationConfig: { url: "https://hooks.example.test/" } };
    const errors = await Promise.all(
      [
        call("sendStreamingMessage", message()),
        call("subscribeToTask", { id: "none" }),
        call("getExtendedAgentCard", {}),
        call("listTaskPushNotificationConfigs", { taskId: "none" }),
        call("sendMessage", { ...message(), configuration }),
      ].map(refusalOf),
    );
    expect(errors.map((error) => error.reason)).toEqual([
      ...Array(3).fill("UNSUPPORTED_OPERATION"),
      ...Array(2).fill("PUSH_NOTIFICATION_NOT_SUPPORTED"),
    ]);
  });

  test("gives the extended card only to a caller who has signed in", async () => {
    const { url } = await startAgent({
      auth: { apiKeys: keysFor("ada") },
      anonymous: true,
      extendedCard: ({ principal }) => ({ description: `For ${principal}` }),
    });
    expect(await caller(url, binding, as("ada")).call("getExtendedAgentCard", {})).toMatchObject({
      description: "For key:ada",
      supportedInterfaces: [{ url: `${url}/jsonrpc` }, {}, {}],
    });
    expect((await refusalOf(caller(url, binding).call("getExtendedAgentCard", {}))).reason).toBe(
      "UNAUTHENTICATED",
    );
  });

  test("tells a declared extended card that is missing from one that is not offered", async () => {
    const card = { ...demoCard, capabilities: { extendedAgentCard: true } };
    const { url } = await startAgent({ card, auth: { apiKeys: keysFor("ada") } });
    const error = await refusalOf(caller(url, binding, as("ada")).call("getExtendedAgentCard", {}));
    expect(error.reason).toBe("EXTENDED_AGENT_CARD_NOT_CONFIGURED");
  });

  test("keeps an exception's text for the log, under the id that the caller gets", async () => {
    const lines: object[] = [];
    const authenticate = () => Promise.reject(new Error("/srv/users.db is locked"));
    const { url } = await startAgent({
      logger: { ...SILENT, error: (fields) => lines.push(fields) },
      auth: { custom: { scheme: { httpAuthSecurityScheme: { scheme: "Basic" } }, authenticate } },
    });
    const error = await refusalOf(caller(url, binding).send());
    expect(JSON.stringify({ ...error, message: error.message })).not.toContain("users.db");
    expect(lines).toMatchObject([
      { errorId: error.metadata?.errorId, err: { message: "/srv/users.db is locked" } },
    ]);
  });

  test("refuses a tenant that could not be stored or logged as it is", async () => {
    const { url } = await startAgent();
    expect((await refusalOf(caller(url, binding).send({ ...message(), tenant: "a\0b" }))).rule).toBe(
      "tenant.form",
    );
  });
});

test("takes a request with no version for 0.3, and holds it to that spelling", async () => {
  const { url } = await startAgent({ versions: ["1.0", "0.3"] });
  const legacy = {
    message: { kind: "message", messageId: "1", role: "user", parts: [{ kind: "text", text: "hi" }] },
  };
  const unversioned = { "a2a-version": undefined };
  expect(JSON.parse((await rpc(url, unversioned, "message/send", legacy)).text).result.status.state).toBe(
    "completed",
  );
  expect((await rpc(url, unversioned)).text).toMatch(/-32009.*A2A-Version: 1.0/);
  expect((await rpc(url, {}, "message/send", legacy)).text).toMatch(/-32009.*A2A-Version: 0.3/);
});

describe("the audit trail", () => {
  async function audited(settings = {}, agent?: () => never) {
    const host = await hostWith([hosted("a", { path: "/", ...settings }, agent)], {
      auth: { apiKeys: keysFor("ada") },
    });
    const entries = async () => (await host.agents[0]?.store.searchAudit({ limit: 1000 }))?.items ?? [];
    return { url: host.url, entries };
  }

  test("has a refused Part once, with its caller and its verdict", async () => {
    const { url, entries } = await audited();
    const parts = [{ text: "fine" }, { raw: Buffer.from("not a picture"), mediaType: "image/png" }];
    const { rule } = await refusalOf(
      caller(url, "GRPC", as("ada")).send(message("", { messageId: "m1", parts })),
    );
    await expect.poll(entries, PATIENTLY).toMatchObject([
      {
        owner: { principal: "key:ada" },
        record: {
          outcome: "refused",
          messageId: "m1",
          binding: "GRPC",
          rule,
          verdicts: [{ accepted: false, rule }],
        },
      },
    ]);
  });

  test("has calls that were refused before their body was read", async () => {
    const { url, entries } = await audited({ parts: { limits: { requestSize: 50 } } });
    await rpc(url, as("mallory"));
    await rpc(url, as("ada"));
    await expect.poll(entries, PATIENTLY).toMatchObject([
      { owner: { principal: "key:ada" }, record: { rule: "request.size" } },
      { owner: { principal: "" }, record: { rule: "auth.invalid" } },
    ]);
  });

  test("has a message that the agent itself refused once", async () => {
    const { url, entries } = await audited({}, () => {
      throw new A2AError("INVALID_PARAMS", "No.");
    });
    await rpc(url, as("ada"));
    await rpc(url, as("mallory"));
    await expect
      .poll(entries, PATIENTLY)
      .toMatchObject([{ record: { outcome: "refused" } }, { record: { outcome: "failed" } }]);
  });

  test("takes only so much of a flood, and still takes the refusals of others", async () => {
    const { url, entries } = await audited();
    const { send } = caller(url, "GRPC", as("mallory"));
    await Promise.all(Array.from({ length: 900 }, () => refusalOf(send())));
    await rpc(url, { ...as("ada"), "a2a-version": "9.9" });
    await expect.poll(async () => (await entries())[0]?.owner.principal, PATIENTLY).toBe("key:ada");
    expect((await entries()).length).toBeLessThan(900);
  });
});

test("a whole number is written as one, whether it came as 1.0 or as a protobuf double", async () => {
  const { url } = await startAgent();
  const { id } = await caller(url, "GRPC").send(message("", { parts: [{ data: { n: 1 } }] }));
  expect((await rpc(url, {}, "GetTask", { id })).text).toContain('{"n":1}');
  const body = JSON.stringify(message("", { parts: [{ data: { n: 1 } }] })).replace('"n":1', '"n":1.0');
  const headers = { "content-type": "application/json", "a2a-version": "1.0" };
  const response = await fetch(`${url}/rest/message:send`, { method: "POST", headers, body });
  expect(await response.text()).toContain('{"n":1}');
});

test("a subscription to an ended task is refused before any stream opens", async () => {
  const { url } = await startAgent();
  const { id } = await caller(url, "JSONRPC").send();
  const { headers, text } = await rpc(url, {}, "SubscribeToTask", { id });
  expect([headers["content-type"], JSON.parse(text).error.code]).toEqual(["application/json", -32004]);
});
