import { toJson } from "../../protocol/codec/json-writer.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentFlags } from "../agent-flags.ts";
import { conclude, printTask, readStream } from "../outcome.ts";
import { withSession } from "../session.ts";
import { stateCell, stateNamed } from "../task-state.ts";
import { printJson, printTable, remark } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { formatTime } from "../terminal/text.ts";
import { momentOf } from "../values.ts";

export function get(id: string, flags: AgentFlags & { wait?: boolean; history?: number }): Promise<number> {
  return withSession(flags, async ({ agent, call }) => {
    if (flags.wait)
      await withProgress("Waiting for the task", () => readStream(agent.follow(id, call), flags, false));
    const task = await agent.getTask({ id, historyLength: flags.history }, call);
    printTask(task, flags);
    return conclude(task, flags);
  });
}

export function cancel(id: string, flags: AgentFlags): Promise<void> {
  return withSession(flags, async ({ agent, call }) =>
    printTask(await agent.cancelTask({ id }, call), flags),
  );
}

export function subscribe(id: string, flags: AgentFlags & { stream?: boolean }): Promise<number> {
  return withSession(flags, async ({ agent, call }) => {
    const stream = agent.follow(id, call);
    const wantsOneDocument = flags.output === "json" && !flags.stream;
    const { task = stream.task } = await withProgress("Waiting for the task", () =>
      readStream(stream, flags, !wantsOneDocument),
    );
    if (task && wantsOneDocument) printTask(task, flags);
    return conclude(task, flags);
  });
}

interface ListFlags extends AgentFlags {
  readonly contextId?: string;
  readonly status?: string;
  readonly since?: string;
  readonly limit?: number;
  readonly pageToken?: string;
}

export function list(flags: ListFlags): Promise<void> {
  const { contextId, status, since, limit, pageToken, output } = flags;
  const request = {
    contextId,
    pageToken,
    pageSize: limit,
    status: status ? stateNamed(status) : undefined,
    statusTimestampAfter: since ? new Date(momentOf("--since", since)).toISOString() : undefined,
  };
  return withSession(flags, async ({ agent, call }) => {
    const page = await agent.listTasks(request, call);
    if (output === "json") return printJson(toJson(schemas.ListTasksResponse, page), output);
    if (output === "jsonl") {
      for (const task of page.tasks) printTask(task, flags);
    } else if (page.tasks.length > 0) {
      const rows = page.tasks.map(({ id, contextId = "", status: { state, timestamp } }) => [
        id,
        stateCell(state),
        timestamp ? formatTime(timestamp) : "",
        contextId,
      ]);
      printTable(rows, ["TASK", "STATE", "UPDATED", "CONTEXT"]);
    } else {
      const why = contextId ? "" : " Without credentials, an agent may list only those of a --context-id.";
      remark("Note", `There are no tasks to show.${why}`);
    }
    if (page.nextPageToken) remark("More", `--page-token ${page.nextPageToken}`, "cyan");
  });
}
