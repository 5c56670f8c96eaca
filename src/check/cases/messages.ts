// Valid messages. The agent may answer them as it likes, but the copy in a task's history is ours to compare.
import { createHash } from "node:crypto";
import { KiB } from "../../protocol/limits.ts";
import {
  isSettled,
  isTerminal,
  type Message,
  type Part,
  type SendMessageResponse,
} from "../../protocol/model.ts";
import type { JsonObject } from "../../protocol/values.ts";
import { type Alteration, canAlter } from "../altered.ts";
import { contrast } from "../differences.ts";
import type { Lane } from "../lane.ts";
import { resultHash } from "../normalise.ts";
import {
  declined,
  describe,
  failed,
  inconclusive,
  inWords,
  type Observation,
  PASSED,
  unexpected,
  unlessEverywhere,
  untested,
  warning,
} from "../observation.ts";
import type { Case, Sent, Session } from "../session.ts";
import { contentOf, shapeOf } from "../views.ts";

const FILE_BYTES = 200 * KiB;
const METADATA_KEY = "parleyCheck";
/** Values that a proxy or a converter is apt to drop or change. */
const FRAGILE: JsonObject = {
  text: "",
  zero: 0,
  no: false,
  nothing: null,
  list: [],
  object: {},
  snake_case: "Grüße, 世界 🙂",
  fraction: 0.1,
  large: Number.MAX_SAFE_INTEGER,
};

const FORGOTTEN = unlessEverywhere(warning("The task was gone before its result could be read."));

const UNKNOWN_FIELDS: Alteration = {
  json: (body) => body.replace('"message":{', '"futureField":1,"message":{"futureField":{"a":[1]},'),
  // Field 1000, with the value 1.
  protobuf: Uint8Array.of(0xc0, 0x3e, 1),
};

function fileFor(session: Session): Part | undefined {
  if (session.takes("application/octet-stream")) {
    const raw = createHash("shake256", { outputLength: FILE_BYTES }).update("parley check").digest();
    return { raw, mediaType: "application/octet-stream", filename: "check.bin" };
  }
  if (!session.takes("text/plain")) return undefined;
  const raw = Buffer.alloc(FILE_BYTES, "A line of a connection test.\n");
  return { raw, mediaType: "text/plain", filename: "check.txt" };
}

async function sendAndNote(
  lane: Lane,
  session: Session,
  note: "greeting" | "empties" | "file",
  members: Partial<Message>,
): Promise<Observation> {
  const notes = session.on(lane);
  const request = session.request(members);
  const { value, error, capture } = await lane.send(request);
  if (note !== "file") notes.captures.push(capture);
  if (error) return declined(error);
  let { task } = value;
  if (task && !isSettled(task.status.state) && !notes.isSlow) {
    const polled = await session.poll(lane, task.id);
    if (polled.error) return polled.error.reason === "TASK_NOT_FOUND" ? FORGOTTEN : unexpected(polled.error);
    task = polled.value;
    notes.isSlow = !isSettled(task.status.state);
    if (isTerminal(task.status.state)) lane.unfinished.delete(task.id);
  }
  notes[note] = { message: request.message, task };
  return PASSED;
}

function judgeCopy(sent: Sent | undefined): Observation {
  if (sent === undefined) return untested("The message was not sent, or not taken.");
  const { message, task } = sent;
  const copy = task?.history?.find(({ messageId }) => messageId === message.messageId);
  if (copy === undefined) return untested("The agent shows no copy of the message in a task's history.");
  if (copy.parts.some(({ url }) => url !== undefined)) return untested("The agent keeps the file as a link.");
  const viewOf = ({ parts, metadata }: Message): JsonObject => ({
    parts: parts.map(contentOf),
    metadata: metadata?.[METADATA_KEY] ?? null,
  });
  const comparison = contrast("what was sent", viewOf(message), viewOf(copy));
  if (comparison.differences.length === 0) return PASSED;
  return unlessEverywhere({
    ...warning("The task's history has a changed copy of the message."),
    ...comparison,
  });
}

function judgeWaited({ task, message }: SendMessageResponse): Observation {
  if (task && !isSettled(task.status.state))
    return failed(`The call returned while the task was still ${inWords(task.status.state)}.`);
  if (message?.role === "ROLE_USER") return failed("The agent's reply has the user's role.");
  const result = task ?? (message as Message);
  return { ...PASSED, hash: resultHash(result), similar: shapeOf(result) };
}

export const MESSAGES: readonly Case[] = [
  {
    id: "message.taken",
    title: "A plain message is taken",
    section: "3.1.1",
    effect: "message",
    async probe(lane, session) {
      const observation = await sendAndNote(lane, session, "greeting", {});
      if (observation.status !== "passed" && observation !== FORGOTTEN)
        session.on(lane).declinesMessages = "A plain message did not get through.";
      return observation;
    },
  },
  {
    id: "message.blocking",
    title: "A blocking send waits, with a like result",
    section: "3.2.2",
    effect: "message",
    async probe(lane, session) {
      const notes = session.on(lane);
      // A send that ran out of time would leave a task whose id is unknown.
      if (notes.isSlow) return untested("The agent's tasks take longer than the timeout.");
      const { value, error, capture } = await lane.send({ message: session.request().message });
      notes.captures.push(capture);
      return error ? declined(error) : judgeWaited(value);
    },
  },
  {
    id: "message.empty",
    title: "Empty values are taken",
    section: "5.7",
    effect: "message",
    probe(lane, session) {
      const parts = [session.say()];

      if (session.takes("application/json")) parts.push({ data: FRAGILE }, { data: {} });
      return sendAndNote(lane, session, "empties", { parts, metadata: { [METADATA_KEY]: FRAGILE } });
    },
  },
  {
    id: "message.empty-kept",
    title: "Empty values arrive unchanged",
    section: "5.1",
    effect: "change",
    probe: (lane, session) => judgeCopy(session.on(lane).empties),
  },
  {
    id: "message.empty-text",
    title: "An empty text Part is taken",
    section: "5.7",
    effect: "message",
    async probe(lane, session) {
      if (!session.takes("text/plain")) return untested("The card takes no text.");
      const { error } = await lane.send(session.request({ parts: [session.say(), { text: "" }] }));
      return error ? declined(error) : PASSED;
    },
  },
  {
    id: "message.file",
    title: "A 200 KB file is taken",
    section: "5.1",
    effect: "message",
    probe(lane, session) {
      const file = fileFor(session);
      if (file === undefined)
        return untested("The card takes neither text/plain nor application/octet-stream.");
      return sendAndNote(lane, session, "file", { parts: [session.say(), file] });
    },
  },
  {
    id: "message.file-kept",
    title: "The file arrives unchanged",
    section: "5.1",
    effect: "change",
    probe: (lane, session) => judgeCopy(session.on(lane).file),
  },
  {
    id: "message.unknown-fields",
    title: "Unknown fields are ignored",
    section: "5.7",
    effect: "message",
    async probe(lane, session) {
      if (!canAlter(lane.binding, UNKNOWN_FIELDS))
        return untested("The check cannot write this on the binding.");
      const { error } = await lane.send(session.request(), { alteration: UNKNOWN_FIELDS });
      return error ? (inconclusive(error) ?? warning(describe(error))) : PASSED;
    },
  },
];
