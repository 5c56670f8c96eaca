import { hasReason } from "../protocol/errors.ts";
import { type CancelTaskRequest, isTerminal, type Task } from "../protocol/model.ts";
import type { TaskHead } from "../store/store.ts";
import type { Core } from "./core.ts";
import type { AdmittedCall } from "./executor.ts";
import { ownedKey } from "./ids.ts";
import { awaitState } from "./reading.ts";
import { catchUp } from "./recovery.ts";
import { notCancelable } from "./refusals.ts";
import { endingWrite, statusNow } from "./statuses.ts";
import { asHeld, assemble, readTask, requireHead } from "./task-log.ts";

/** How long a remote agent's last events get to arrive after it has answered a cancel. */
const LAST_EVENTS_MS = 1000;

/** Cancels tasks. Requests that overlap share one attempt, so a remote agent is asked once. */
export class Canceler {
  private readonly core: Core;
  private readonly underWay = new Map<string, Promise<Task>>();

  constructor(core: Core) {
    this.core = core;
  }

  cancel(request: CancelTaskRequest, call: AdmittedCall): Promise<Task> {
    const key = ownedKey(call.caller, request.id) + (call.repeatScope ?? "");
    const attempt =
      this.underWay.get(key) ?? this.attempt(request, call).finally(() => this.underWay.delete(key));
    this.underWay.set(key, attempt);
    return attempt;
  }

  private async attempt(request: CancelTaskRequest, call: AdmittedCall): Promise<Task> {
    const { core } = this;
    const head = await requireHead(core, call.caller, request.id);
    if (isTerminal(head.state)) throw notCancelable(head.state);
    if (await this.cancelRemotely(head, request, call)) await this.end(head, call);
    const { task } = await readTask(core, call.caller, head.id);
    const { state } = task.status;
    if (state !== "TASK_STATE_CANCELED") throw notCancelable(state);
    return task;
  }

  /** Resolves to whether the work has stopped, so that the task may be marked canceled. */
  private async cancelRemotely(
    head: TaskHead,
    request: CancelTaskRequest,
    call: AdmittedCall,
  ): Promise<boolean> {
    const { core } = this;
    const { executor } = core.settings;
    if (!executor.cancel) return true;
    const stored = { head, task: await assemble(core, call.caller, head) };
    let latest: Task;
    try {
      latest = await executor.cancel(asHeld(stored), request, call);
    } catch (error) {
      // An agent that has forgotten a waiting task is certainly not working on it.
      if (hasReason(error, "TASK_NOT_FOUND") && !head.running) return true;
      throw error;
    }
    if (!head.running) {
      await catchUp(core, call, stored, latest);
    } else {
      await awaitState(core, call, head.id, isTerminal, AbortSignal.timeout(LAST_EVENTS_MS)).catch(
        (error: unknown) => {
          if (!hasReason(error, "CANCELED")) throw error;
        },
      );
    }
    return latest.status.state === "TASK_STATE_CANCELED";
  }

  /** The store decides any race: it takes the first terminal state and refuses all that follow. */
  private async end(head: TaskHead, { caller }: AdmittedCall): Promise<void> {
    const { store, feeds, turnsByTask } = this.core;
    if (!(await store.commit(caller, { task: endingWrite(head, statusNow("TASK_STATE_CANCELED")) }))) return;
    turnsByTask.get(ownedKey(caller, head.id))?.lost();
    feeds.nudge(caller, head.id);
  }
}
