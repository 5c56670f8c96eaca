// The Tasks page. A gateway reads its own store. Any other agent is asked, and shows what a caller may see.
import type { Client } from "../client/client.ts";
import { fromJson } from "../protocol/codec/json-reader.ts";
import { principalOf } from "../protocol/display.ts";
import { hasReason, taskNotFound } from "../protocol/errors.ts";
import { StreamResponse } from "../protocol/generated/a2a-schema.ts";
import { MiB } from "../protocol/limits.ts";
import type { Task } from "../protocol/model.ts";
import type { Page, Search } from "../store/search.ts";
import type { Answers, AuditRow, Listing, TaskRow } from "./answers.ts";
import { judgementOf, Presenter } from "./presenter.ts";
import type { Reply } from "./reply.ts";
import type { Requests } from "./requests.ts";
import { connectTo, frontedOf, type Subject } from "./subject.ts";

const PAGE_SIZE = 50;
/** A browser tab holds a timeline whole. */
const LONGEST_TIMELINE = 64 * MiB;

function searchOf({ taskId, caller, tenant, cursor }: Requests["tasks"]): Search {
  const from = Number(cursor);
  return {
    taskId,
    principal: principalOf(caller),
    tenant,
    cursor: Number.isSafeInteger(from) ? from : undefined,
    limit: PAGE_SIZE,
  };
}

function listingOf<Item, Row>({ items, next }: Page<Item>, rowOf: (item: Item) => Row): Listing<Row> {
  return { rows: items.map(rowOf), next: next?.toString() };
}

async function asking<T>(
  subject: Subject,
  request: Requests["status"],
  signal: AbortSignal,
  ask: (client: Client) => Promise<T>,
): Promise<T> {
  const client = await connectTo(subject, request, { signal });
  return ask(client).finally(() => client.close());
}

function rowOfTask({ id, contextId, status: { state, timestamp } }: Task): TaskRow {
  return { taskId: id, contextId, state, at: timestamp === undefined ? undefined : Date.parse(timestamp) };
}

export async function searchTasks(
  subject: Subject,
  request: Requests["tasks"],
  signal: AbortSignal,
): Promise<Listing<TaskRow>> {
  const { taskId, contextId, state, cursor } = request;
  if (subject.fronted) {
    const page = await subject.fronted.store.searchTasks({ ...searchOf(request), contextId, state });
    return listingOf(page, ({ owner, head }) => ({
      owner,
      taskId: head.id,
      contextId: head.contextId,
      state: head.state,
      at: head.statusAt,
    }));
  }
  return asking(subject, request, signal, async (client) => {
    if (taskId === undefined) {
      const query = { contextId, status: state, pageSize: PAGE_SIZE, pageToken: cursor, historyLength: 0 };
      const { tasks, nextPageToken } = await client.listTasks(query, { signal });
      return { rows: tasks.map(rowOfTask), next: nextPageToken || undefined };
    }
    const task = await client
      .getTask({ id: taskId, historyLength: 0 }, { signal })
      .catch((error: unknown) => {
        if (!hasReason(error, "TASK_NOT_FOUND")) throw error;
      });
    const isMatch = task && (state === undefined || state === task.status.state);
    return { rows: isMatch ? [rowOfTask(task)] : [], next: undefined };
  });
}

export async function searchAudit(subject: Subject, request: Requests["audit"]): Promise<Listing<AuditRow>> {
  const { rule, sha256, outcome } = request;
  const page = await frontedOf(subject).store.searchAudit({ ...searchOf(request), rule, sha256, outcome });
  return listingOf(page, ({ owner, record: { verdicts, ...facts } }) => ({
    ...facts,
    owner,
    judgements: verdicts.map(judgementOf),
  }));
}

export async function timeline(
  subject: Subject,
  request: Requests["timeline"],
  reply: Reply<Answers["timeline"]>,
): Promise<void> {
  const { taskId } = request;
  const { signal } = reply;
  const presenter = new Presenter();
  const store = subject.fronted?.store;
  if (!store) {
    const task = await asking(subject, request, signal, (client) =>
      client.getTask({ id: taskId }, { signal }),
    );
    for (const step of presenter.stepsOf({ task })) reply.send({ step });
    return;
  }

  const [found] = (await store.searchTasks({ ...searchOf(request), limit: 1 })).items;
  if (!found) throw taskNotFound(taskId);
  let size = 0;
  for (let read = 0; read < found.head.sequence; await reply.drained()) {
    if (size > LONGEST_TIMELINE) return reply.send({ cutAfter: read });
    const events = await store.readEvents(found.owner, taskId, read, MiB);
    if (events.length === 0) throw taskNotFound(taskId);
    for (const json of events) {
      for (const step of presenter.stepsOf(fromJson(StreamResponse, JSON.parse(json)))) reply.send({ step });
      size += json.length;
    }
    read += events.length;
  }
}
