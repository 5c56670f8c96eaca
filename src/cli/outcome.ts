// Shows what an agent answered, and says what can be done next.

import { type Reply, replyFrom } from "../client/reply.ts";
import type { TaskStream } from "../client/task-stream.ts";
import { toJson } from "../protocol/codec/json-writer.ts";
import { stateName } from "../protocol/display.ts";
import { hasReason } from "../protocol/errors.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import { isInterrupted, isTerminal, type SendMessageResponse, type Task } from "../protocol/model.ts";
import { type AgentFlags, agentIn } from "./agent-flags.ts";
import { EXIT } from "./failure.ts";
import { EventPrinter, printEvent, printMessage } from "./task-printer.ts";
import { tidyingOnInterrupt } from "./terminal/interrupt.ts";
import { printJson, remark } from "./terminal/output.ts";
import { commandLine } from "./terminal/text.ts";

function printTaskAsText(task: Task, historyLength = 0): void {
  printEvent({ task });
  const history = historyLength > 0 ? (task.history ?? []).slice(-historyLength) : [];
  for (const message of history) printMessage(message, message.role === "ROLE_USER" ? "User" : "Agent");
  // Some agents leave their answer only in the history.
  if (history.length === 0 && !task.artifacts && !task.status.message) printMessage(replyFrom({ task }));
}

export function printTask(task: Task, flags: AgentFlags & { history?: number }): void {
  if (flags.output === "text") printTaskAsText(task, flags.history);
  else printJson(toJson(schemas.Task, task), flags.output);
}

export function printResponse(response: SendMessageResponse, flags: AgentFlags & { history?: number }): void {
  const { task, message } = response;
  if (flags.output !== "text") printJson(toJson(schemas.SendMessageResponse, response), flags.output);
  else if (task) printTaskAsText(task, flags.history);
  else printEvent({ message });
}

function howToFollow(taskId: string, flags: AgentFlags): string {
  return `The task goes on. Follow it with: ${commandLine("task", "subscribe", "-a", agentIn(flags), taskId)}`;
}

/** Reads a stream to its end. With `printsEvents`, each is printed as it arrives; as JSON, one to a line. */
export async function readStream(
  stream: TaskStream,
  flags: AgentFlags,
  printsEvents: boolean,
): Promise<Reply> {
  const printer = new EventPrinter();
  const read = async (): Promise<Reply> => {
    for await (const event of printsEvents ? stream : []) {
      if (flags.output === "text") printer.print(event);
      else printJson(toJson(schemas.StreamResponse, event), "jsonl");
    }
    return stream.reply();
  };
  try {
    return await tidyingOnInterrupt(read, () => {
      printer.end();
      if (stream.task) remark("Note", howToFollow(stream.task.id, flags), "yellow");
    });
  } catch (error) {
    const taskId = stream.task?.id;
    if (taskId === undefined || !hasReason(error, "DEADLINE_EXCEEDED", "UNAVAILABLE")) throw error;
    const hint = howToFollow(taskId, flags);
    throw error.with({ hint, rule: undefined, metadata: { ...error.metadata, taskId } });
  } finally {
    printer.end();
  }
}

/** Remarks on stderr on what can be done next, and gives the exit code that the task has earned. */
export function conclude(task: Task | undefined, flags: AgentFlags): number {
  if (!task) return EXIT.success;
  const { id, status, artifacts = [] } = task;
  const suggest = (label: string, command: string[], ...rest: string[]): void => {
    if (flags.output === "text")
      remark(label, commandLine(...command, "-a", agentIn(flags), ...rest), "cyan");
  };
  if (isInterrupted(status.state)) {
    suggest("Answer it", ["send"], "--task-id", id, "your answer");
  } else if (!isTerminal(status.state)) {
    suggest("Follow it", ["task", "subscribe"], id);
  } else if (status.state !== "TASK_STATE_COMPLETED") {
    remark("Warning", `The task ended as ${stateName(status.state)}.`, "yellow");
    return EXIT.taskUnsuccessful;
  } else if (artifacts.some(({ parts }) => parts.some(({ raw, url }) => raw ?? url))) {
    suggest("Save the files", ["task", "download"], id);
  }
  return EXIT.success;
}
