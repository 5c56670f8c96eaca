// A stream can outlast the credentials, or the settings, that let its caller in.
import { afterEach, describe, expect, test, vi } from "vitest";
import { textOf } from "../../src/client/reply.ts";
import type { EventStream } from "../../src/protocol/operations.ts";
import { clientOf } from "../client/helpers.ts";
import { startAgent, TEST_SETTINGS } from "../support/agent.ts";
import { as, BINDINGS, caller, hosted, hostWith, keysFor, message, pausing } from "./support.ts";

const LAPSED = { reason: "UNAUTHENTICATED", rule: "auth.lapsed" };
const LIFE_MS = 60_000;

afterEach(() => void vi.useRealTimers());

async function outliveTokens() {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + LIFE_MS });
}

/** A token is the time at which it expires. */
const auth = {
  custom: {
    scheme: { httpAuthSecurityScheme: { scheme: "Bearer" } },
    authenticate: ({ parameters }) => ({
      principal: "ada",
      expiresAt: Number(parameters.authorization.slice("Bearer ".length)),
    }),
  },
};

/** Reads a pausing agent's stream, and has `meanwhile` run during the pause. */
async function readAcross(stream: Promise<EventStream>, meanwhile: () => Promise<unknown>) {
  const seen = { chunks: [] as unknown[], taskId: "", error: undefined as unknown };
  try {
    for await (const batch of await stream) {
      for (const { artifactUpdate } of batch.map(({ event }) => event)) {
        if (!artifactUpdate) continue;
        seen.taskId = artifactUpdate.taskId;
        if (seen.chunks.push(artifactUpdate.artifact.parts[0]?.text) === 1) await meanwhile();
      }
    }
  } catch (error) {
    seen.error = error;
  }
  return seen;
}

describe.each(BINDINGS)("%s", (binding) => {
  test("a stream gets nothing once its token has expired, and its task goes on", async () => {
    const { agent, proceed } = pausing();
    const { url } = await startAgent({ agent, auth });
    const bearing = (expiresAt: number) => caller(url, binding, { authorization: `Bearer ${expiresAt}` });
    const stream = bearing(Date.now() + LIFE_MS).call("sendStreamingMessage", message());
    const seen = await readAcross(stream, () => outliveTokens().then(proceed));
    expect(seen).toMatchObject({ chunks: ["before"], error: LAPSED });
    const task = await bearing(Date.now() + LIFE_MS).call("getTask", { id: seen.taskId });
    expect(task.status.state).toBe("TASK_STATE_COMPLETED");
  });

  test.each([
    ["withdraws its key", ["bob"], undefined, { chunks: ["before"], error: LAPSED }],
    [
      "withdraws its access",
      ["ada"],
      [{ principals: ["key:bob"] }],
      { chunks: ["before"], error: { rule: "auth.rule" } },
    ],
    ["leaves it alone", ["ada", "bob"], undefined, { chunks: ["before", "after"], error: undefined }],
  ])("a stream is judged again after a reload that %s", async (_, names, access, expected) => {
    const { agent, proceed } = pausing();
    const host = await hostWith([hosted("a", { path: "/" }, agent)], { auth: { apiKeys: keysFor("ada") } });
    const agents = [hosted("a", { path: "/", access })];
    const reload = () => host.update({ ...TEST_SETTINGS, auth: { apiKeys: keysFor(...names) }, agents });
    const stream = caller(host.url, binding, as("ada")).call("sendStreamingMessage", message());
    expect(await readAcross(stream, () => reload().then(proceed))).toMatchObject(expected);
  });
});

test("a client resumes with a fresh token, and misses nothing", async () => {
  const { agent, proceed } = pausing();
  const bearer = () => String(Date.now() + LIFE_MS);
  const client = await clientOf(await startAgent({ agent, auth }), { credentials: { bearer } });
  const texts = [];
  for await (const event of client.stream("hi")) {
    if (event.artifactUpdate && texts.push(textOf(event)) === 1) await outliveTokens().then(proceed);
  }
  expect(texts).toEqual(["before", "after"]);
});
