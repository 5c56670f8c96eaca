// The Playground page. It calls the agent at its public address, with the credentials that the person gives.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { ConnectOptions } from "../client/connect.ts";
import { wireCensor } from "../client/secrets.ts";
import type { Verdict } from "../parts/inspection.ts";
import { RELAXABLE_RULES, RULES } from "../parts/rule-codes.ts";
import { filePart } from "../parts/sending.ts";
import { parseJson } from "../protocol/codec/json-text.ts";
import { A2AError } from "../protocol/errors.ts";
import { REQUEST_LIMITS } from "../protocol/limits.ts";
import type { Part } from "../protocol/model.ts";
import type { JsonObject, JsonValue } from "../protocol/values.ts";
import type { Store } from "../store/store.ts";
import { entranceOf } from "./agents.ts";
import type { Answers, ShownStatus } from "./answers.ts";
import { judgementOf, Presenter, shownStatus } from "./presenter.ts";
import type { Reply } from "./reply.ts";
import type { DraftPart, Requests } from "./requests.ts";
import type { Secrets } from "./secrets.ts";
import { connectTo, credentialsFor, type Subject } from "./subject.ts";

const LONGEST_WIRE_MESSAGE = 8000;
const RECENT_RECORDS = 200;
/** A refusal reaches the caller first and the audit trail next. */
const AUDIT_WAITS_MS = [0, 50, 200, 750];

/**
 * A gateway is to judge the Parts itself, so that its rules decide and its audit trail tells of it. The
 * rules on addresses stay, since they guard what this process fetches.
 */
const UNJUDGED: ConnectOptions = {
  parts: { relax: RELAXABLE_RULES.filter((rule) => RULES[rule] !== "acquire") },
};

function jsonIn(text: string): JsonValue {
  return parseJson(text, REQUEST_LIMITS) as JsonValue;
}

async function partFrom(draft: DraftPart): Promise<Part> {
  if ("text" in draft) return { text: draft.text };
  if ("json" in draft) return { data: jsonIn(draft.json) };
  return filePart(Buffer.from(draft.base64, "base64"), draft);
}

async function auditedVerdicts(
  store: Store,
  messageId: string,
  near: { taskId?: string | undefined; rule?: string | undefined },
): Promise<Verdict[]> {
  for (const wait of AUDIT_WAITS_MS) {
    await sleep(wait);
    const { items } = await store.searchAudit({ ...near, limit: RECENT_RECORDS });
    const records = items.filter(({ record }) => record.messageId === messageId).reverse();
    const verdicts = records.flatMap(({ record }) => record.verdicts);
    if (records.length > 0) return [...new Map(verdicts.map((one) => [one.path, one])).values()];
  }
  return [];
}

export async function send(
  subject: Subject,
  request: Requests["send"],
  reply: Reply<Answers["send"]>,
  secrets: Secrets,
): Promise<void> {
  const { signal } = reply;
  const store = subject.fronted?.store;
  const parts = await Promise.all(request.parts.map(partFrom));
  const metadata = request.metadata ? (jsonIn(request.metadata) as JsonObject) : undefined;
  const censor = wireCensor(credentialsFor(subject, request.credentials), LONGEST_WIRE_MESSAGE);
  const began = performance.now();
  const client = await connectTo(subject, request, {
    ...(store && UNJUDGED),
    signal,
    onWire: (direction, text) =>
      reply.send({ wire: { direction, text: censor(text), ms: performance.now() - began } }),
    onEvent(event): void {
      if (event.type === "fallback" && event.kind === "route")
        reply.send({ over: entranceOf(event.to.interface) });
    },
  });

  const { taskId, contextId } = request;
  const messageId = randomUUID();
  const verdicts: Verdict[] = [];
  const stream = client.stream(parts, { messageId, taskId, contextId, metadata, verdicts, signal });
  const tellVerdicts = async (rule?: string): Promise<void> => {
    const near = rule ? { rule } : { taskId: stream.task?.id };
    const found = store ? await auditedVerdicts(store, messageId, near) : verdicts;
    reply.send({ judgements: found.map(judgementOf) });
  };

  try {
    reply.send({ over: entranceOf(client.contract.interface) });
    const presenter = new Presenter((url) => secrets.ticketFor(subject.name, url));
    let isFirst = true;
    for await (const event of stream) {
      for (const step of presenter.stepsOf(event))
        if (step.message?.role !== "ROLE_USER") reply.send({ step });
      if (isFirst) await tellVerdicts();
      isFirst = false;
      await reply.drained();
    }
    await tellVerdicts();
  } catch (error) {
    if (error instanceof A2AError && error.rule?.startsWith("part.")) await tellVerdicts(error.rule);
    throw error;
  } finally {
    await client.close();
  }
}

export async function cancel(
  subject: Subject,
  request: Requests["cancel"],
  signal: AbortSignal,
): Promise<ShownStatus> {
  const client = await connectTo(subject, request, { ...(subject.fronted && UNJUDGED), signal });
  const task = await client.cancelTask({ id: request.taskId }, { signal }).finally(() => client.close());
  return shownStatus(task.id, task.contextId, task.status);
}

/** Fetches a link that the agent gave, through the address guard and every check on files. */
export async function download(
  subject: Subject,
  request: Requests["download"],
  reply: Reply<never>,
  secrets: Secrets,
): Promise<void> {
  const { signal } = reply;
  const { url, mediaType, filename, ticket } = request;
  if (!secrets.honours(subject.name, url, ticket))
    throw new A2AError("PERMISSION_DENIED", "The console downloads only links that the agent has given.");
  const client = await connectTo(subject, request, { signal });
  try {
    await reply.sendFile(await client.download({ url, mediaType, filename }, { signal }));
  } finally {
    await client.close();
  }
}
