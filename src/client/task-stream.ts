import type { OutputInspector } from "../parts/inspection.ts";
import { A2AError } from "../protocol/errors.ts";
import type { Message, StreamResponse, Task } from "../protocol/model.ts";
import { TaskAssembly } from "../protocol/task-assembly.ts";
import { type Reply, replyFrom } from "./reply.ts";
import { duringTask } from "./setbacks.ts";
import type { Update } from "./task-tracker.ts";

/**
 * A task's events, as one unbroken stream however they travelled. Nothing is sent until it is read.
 * Leaving the loop early hangs up, and the task goes on.
 */
export class TaskStream implements AsyncIterable<StreamResponse> {
  private readonly events: AsyncGenerator<StreamResponse, void>;
  private readonly historyLength: number | undefined;
  private assembly: TaskAssembly | undefined;
  /** Set if the last event so far was a Message from the agent. */
  private message: Message | undefined;
  private outcome: { readonly error: unknown } | "complete" | undefined;

  constructor(updates: AsyncIterable<readonly Update[]>, inspector: OutputInspector, historyLength?: number) {
    this.events = this.read(updates, inspector);
    this.historyLength = historyLength;
  }

  /** The task, assembled from the events read so far. */
  get task(): Task | undefined {
    return this.assembly?.snapshot(this.historyLength);
  }

  [Symbol.asyncIterator](): AsyncIterator<StreamResponse> {
    return this.events;
  }

  /** Reads whatever is left, and gives the result. */
  async reply(): Promise<Reply> {
    while (!(await this.events.next()).done);
    const { outcome, message, task } = this;
    if (outcome === "complete") return replyFrom(message ? { message } : { task: task as Task });
    if (outcome) throw outcome.error;
    throw new A2AError("CANCELED", "The stream was left before its end.", {
      hint: "Follow the task by its id to get its result.",
      metadata: task && { taskId: task.id },
    });
  }

  private async *read(
    updates: AsyncIterable<readonly Update[]>,
    inspector: OutputInspector,
  ): AsyncGenerator<StreamResponse, void> {
    try {
      for await (const batch of updates) {
        for (const { event, isHistory, isLast } of batch) {
          const inspected = inspector.inspect(event);
          const passed = inspected instanceof Promise ? await inspected : inspected;
          for (const [index, checked] of passed.entries()) {
            if (checked.task) this.assembly = new TaskAssembly(checked.task);
            else this.assembly?.apply(checked);
            if (isHistory) continue;
            this.message = checked.message;
            // A reader may well leave its loop on seeing the last event.
            if (isLast && index === passed.length - 1) this.outcome = "complete";
            yield checked;
          }
        }
      }
    } catch (caught) {
      const error = this.task ? duringTask(caught, this.task.id) : caught;
      this.outcome = { error };
      throw error;
    }
  }
}
