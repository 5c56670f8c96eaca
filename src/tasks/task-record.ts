import type { OutputInspector } from "../parts/inspection.ts";
import type { Owner } from "../protocol/caller.ts";
import { timestampNow } from "../protocol/codec/timestamp.ts";
import { isSettled, type Message, type StreamResponse, type Task } from "../protocol/model.ts";
import type { MaybePromise } from "../protocol/values.ts";
import { messageInContext } from "./contexts.ts";
import type { Core } from "./core.ts";
import { renamed } from "./renaming.ts";
import { statusEvent, statusNow } from "./statuses.ts";
import { type TaskNote, underAgentsIds } from "./task-log.ts";
import { TaskWriter, type WriterListener } from "./task-writer.ts";
import { Transcript } from "./transcript.ts";

/** What the agent calls a task and its context, where that is not what the caller does. */
export type AgentNames = Pick<TaskNote, "agentTaskId" | "agentContextId">;

/** The turn that keeps a record. */
export interface Recorder extends WriterListener {
  readonly owner: Owner;
  readonly isOver: boolean;
  inspector(): OutputInspector;
  /** A status has ended the turn. */
  finish(): void;
}

/** One turn's hold on its task: what the agent says goes through the transcript to the writer. */
export class TaskRecord {
  readonly writer: TaskWriter;
  readonly names: AgentNames;
  private readonly transcript: Transcript;

  /** `task` is the log up to event `sequence`. */
  constructor(core: Core, turn: Recorder, task: Task, sequence: number, names: AgentNames) {
    this.names = names;
    this.writer = new TaskWriter(core, turn.owner, task, sequence, turn);
    this.transcript = new Transcript(task, turn.inspector(), (event) => {
      if (turn.isOver) return;
      this.writer.append(event);
      const state = event.statusUpdate?.status.state;
      // After AUTH_REQUIRED an agent may go on by itself (specification 7.6.1).
      if (state && isSettled(state) && state !== "TASK_STATE_AUTH_REQUIRED") turn.finish();
    });
  }

  /** The task as the agent has told it, and under the agent's names. */
  get told(): Task {
    return underAgentsIds(this.transcript.told.snapshot(), this.names);
  }

  /** An event in the agent's terms. */
  add(event: StreamResponse): MaybePromise<void> {
    const { agentTaskId } = this.names;
    return this.transcript.add(
      agentTaskId === undefined ? event : renamed(event, agentTaskId, this.writer.id),
    );
  }

  /** Logs the caller's next message and sets the task working. The agent has not said so, so it is not told. */
  addCallersMessage(message: Message): void {
    const entry = { message: messageInContext(message, this.writer.contextId) };
    this.transcript.told.apply(entry);
    this.writer.append(entry);
    this.writer.append(statusEvent(this.writer, statusNow("TASK_STATE_WORKING")));
  }

  /** The agent's last status over again. */
  repeatedStatus(): StreamResponse {
    return statusEvent(this.writer, { ...this.transcript.told.status, timestamp: timestampNow() });
  }
}
