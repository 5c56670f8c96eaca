import { toJsonText } from "../protocol/codec/json-writer.ts";
import { epochMilliseconds } from "../protocol/codec/timestamp.ts";
import { hasReason, invalidParams } from "../protocol/errors.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import { MiB } from "../protocol/limits.ts";
import type { ListTasksRequest, ListTasksResponse, Task } from "../protocol/model.ts";
import type { TaskHead, TaskQuery } from "../store/store.ts";
import type { Core } from "./core.ts";
import type { AdmittedCall } from "./executor.ts";
import { checkHistoryLength } from "./reading.ts";
import { present } from "./task-log.ts";

const DEFAULT_PAGE_SIZE = 50;
const LARGEST_PAGE_SIZE = 100;
/** A page ends early once it holds this much, so that a hundred large tasks do not make one reply. */
const PAGE_BYTES = 16 * MiB;

export async function listTasks(
  core: Core,
  request: ListTasksRequest,
  call: AdmittedCall,
): Promise<ListTasksResponse> {
  const { pageSize = DEFAULT_PAGE_SIZE, contextId, historyLength } = request;
  if (pageSize < 1 || pageSize > LARGEST_PAGE_SIZE) {
    throw invalidParams("pageSize", `must be from 1 to ${LARGEST_PAGE_SIZE}.`);
  }
  checkHistoryLength(historyLength);
  const query: TaskQuery = {
    contextId,
    state: request.status,
    statusSince: request.statusTimestampAfter ? epochMilliseconds(request.statusTimestampAfter) : undefined,
    after: request.pageToken ? readPageToken(request.pageToken) : undefined,
    // One more than the page shows whether another page follows.
    limit: pageSize + 1,
  };
  // Anonymous callers are all one owner, and an id is the only proof that something is theirs.
  if (call.caller.principal === "" && contextId === undefined) {
    return { tasks: [], nextPageToken: "", pageSize, totalSize: 0 };
  }

  const { heads, total } = await core.store.listHeads(call.caller, query);
  const tasks: Task[] = [];
  let listed = 0;
  for (let bytes = 0; listed < Math.min(pageSize, heads.length) && bytes < PAGE_BYTES; listed++) {
    const task = await present(core, call.caller, heads[listed] as TaskHead, historyLength).catch(
      unlessDeleted,
    );
    if (task === undefined) continue;
    const { artifacts: _, ...withoutArtifacts } = task;
    const shown = request.includeArtifacts ? task : withoutArtifacts;
    tasks.push(shown);
    bytes += toJsonText(schemas.Task, shown).length;
  }
  const nextPageToken = listed < heads.length ? pageTokenAfter(heads[listed - 1] as TaskHead) : "";
  return { tasks, nextPageToken, pageSize, totalSize: total };
}

function unlessDeleted(error: unknown): undefined {
  if (!hasReason(error, "TASK_NOT_FOUND")) throw error;
}

export function pageTokenAfter({ statusAt, id }: Pick<TaskHead, "statusAt" | "id">): string {
  return Buffer.from(`${statusAt}:${id}`).toString("base64url");
}

function readPageToken(token: string): TaskQuery["after"] {
  const [, statusAt, id] = /^(-?\d{1,15}):(.+)$/s.exec(Buffer.from(token, "base64url").toString()) ?? [];
  if (id === undefined) throw invalidParams("pageToken", "is not a token that this server gave out.");
  return { statusAt: Number(statusAt), id };
}
