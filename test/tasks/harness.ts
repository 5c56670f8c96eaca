import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "parley-a2a";
import { onTestFinished } from "vitest";
import { startAgent } from "../support/agent.ts";

/** A server and its operations exactly as they are on the wire, with nothing retried or healed. */
export async function start(agent, options = {}) {
  const server = await startAgent({ agent, ...options });
  const client = await connect(server.url);
  onTestFinished(() => client.close());
  const call = (operation, request, parameters = {}, signal = undefined) =>
    client.raw[operation](request, { parameters, replyParameters: {}, signal });
  const requestOf = (text, { configuration, ...message } = {}) => ({
    message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], ...message },
    configuration,
  });
  return {
    server,
    call,
    requestOf,
    send: (text, extras) => call("sendMessage", requestOf(text, extras)),
    begin: async (text, extras) =>
      (await call("sendMessage", requestOf(text, { ...extras, configuration: { returnImmediately: true } })))
        .task,
    stream: (text, extras) => call("sendStreamingMessage", requestOf(text, extras)),
    stateOf: async (id) => (await call("getTask", { id })).status.state,
  };
}

export async function itemsOf(stream) {
  const items = [];
  for await (const batch of await stream) for (const item of batch) items.push(item);
  return items;
}

/** Each event in a word: its state, or the text of its chunk. */
export async function outline(stream) {
  return (await itemsOf(stream)).map(({ event: { task, message, statusUpdate, artifactUpdate } }) => {
    if (task) return `task ${task.status.state.slice(11)}`;
    if (message) return `message ${textIn(message)}`;
    return statusUpdate ? statusUpdate.status.state.slice(11) : textIn(artifactUpdate.artifact);
  });
}

export function textIn({ parts }) {
  return parts.map(({ text }) => text).join("");
}

/** Lets a test decide when an agent goes on. */
export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export function storeFile() {
  const folder = mkdtempSync(join(tmpdir(), "parley-tasks-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, "tasks.db");
}
