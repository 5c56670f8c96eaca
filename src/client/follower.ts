import { isAnswer } from "../bindings/failures.ts";
import { refusalError } from "../negotiation/refusal.ts";
import { A2AError, hasReason } from "../protocol/errors.ts";
import type { SendMessageRequest, StreamResponse, Task } from "../protocol/model.ts";
import type { EventStream, RequestOf, StreamItem } from "../protocol/operations.ts";
import { RESUME_PARAMETER } from "../protocol/parameters.ts";
import type { Errand, Link } from "./link.ts";
import { backOff, inDoubt } from "./resending.ts";
import { TaskTracker, type TrackerOptions, type Update } from "./task-tracker.ts";
import { Watchdog } from "./watchdog.ts";

/** Never empty batches, in order. They end only at a state that was asked for; anything else throws. */
export type Updates = AsyncGenerator<readonly Update[], void>;

export interface FollowerOptions extends TrackerOptions {
  readonly taskId?: string | undefined;
  readonly tenant?: string | undefined;
  /** How long to keep asking about a task that waits for its caller, where `until` does not stop there. */
  readonly patienceMs?: number | undefined;
}

type Streaming = "sendStreamingMessage" | "subscribeToTask";

/** How long a finished stream is given to close, so that its connection can be used again. */
const CLOSING_MS = 250;
const LONGEST_PAUSE_MS = 2000;

/** Follows one task: by stream where there is one, across lost connections, and otherwise by polling. */
export class Follower {
  private readonly link: Link;
  private readonly errand: Errand;
  private readonly options: FollowerOptions;
  private readonly tracker: TaskTracker;
  private canStream: boolean;
  /** The number of the last event received, while the agent can resume from it. */
  private position: number | undefined;
  /** A stream's last event, kept back until the stored task has been compared with what came before it. */
  private ending: StreamResponse | undefined;
  /** Whether the current attempt has brought anything new. */
  private hasNews = false;
  /** When contact was lost, for as long as it stays so. */
  private lostAt: number | undefined;

  constructor(link: Link, errand: Errand, options: FollowerOptions) {
    this.link = link;
    this.errand = errand;
    this.options = options;
    this.tracker = new TaskTracker(options.taskId, options);
    this.canStream = errand.terms.features.streaming;
  }

  /**
   * Sends a message and follows what comes of it. When there is no stream, `updates` says whether to
   * poll, to poll if policy allows, or to wait for the whole answer.
   */
  async *send(request: SendMessageRequest, updates: "required" | "wanted" | "unwanted"): Updates {
    const { errand, tracker } = this;
    const mayPoll = updates !== "unwanted" && errand.terms.polling !== undefined;
    const previous =
      tracker.taskId !== undefined && (this.canStream || mayPoll)
        ? await this.lookBefore(request)
        : undefined;
    let refusal: A2AError | undefined;
    if (this.canStream) {
      try {
        yield* this.listen("sendStreamingMessage", request);
        if (!tracker.hasBegun) throw inDoubt(endedEarly(), request.message.messageId);
      } catch (error) {
        if (tracker.hasBegun) this.endure(error);
        else if (isUnsupported(error)) refusal = error;
        else throw error;
      }
    }
    if (!tracker.hasBegun) {
      if (updates === "required" && !errand.terms.polling) throw refusal ?? pollingForbidden();
      // Without a question to compare, a poll could not tell a left-over status from a new one.
      const polls = mayPoll && (tracker.taskId === undefined || previous?.status.message !== undefined);
      const configuration = { ...request.configuration, returnImmediately: polls };
      const response = await this.link.request("sendMessage", { ...request, configuration }, errand);
      if (refusal) this.stopStreaming(refusal);
      if (polls) this.reportPolling(refusal);
      if (!polls) tracker.believe([]);
      yield* this.report(response);
    }
    if (!tracker.isOver) yield* this.pursue();
  }

  /** Subscribes to the task. A task that has ended is refused, as the specification has it. */
  async *subscribe(): Updates {
    const { tracker } = this;
    if (this.canStream) {
      try {
        yield* this.listen("subscribeToTask", this.taskRequest());
      } catch (error) {
        if (!tracker.hasBegun) throw error;
        this.endure(error);
      }
    } else if (this.errand.terms.polling) {
      this.reportPolling();
    } else {
      throw pollingForbidden();
    }
    yield* this.pursue();
  }

  /** Follows the task from wherever it has got to, its end included. */
  async *pursue(): Updates {
    const { errand, tracker } = this;
    errand.isBound ||= tracker.hasBegun;
    let waitingSince: number | undefined;
    for (let idle = 0; !tracker.isOver; idle = this.hasNews ? Number(!this.canStream) : idle + 1) {
      waitingSince = tracker.isWaitingForCaller ? (waitingSince ?? Date.now()) : undefined;
      if (waitingSince && Date.now() - waitingSince > (this.options.patienceMs ?? Number.POSITIVE_INFINITY))
        return;
      await backOff(idle, errand.terms.polling?.intervalMs ?? LONGEST_PAUSE_MS, errand.signal);
      this.hasNews = false;
      let refusal: A2AError | undefined;
      if (this.canStream && !this.ending) {
        try {
          yield* this.listen("subscribeToTask", this.taskRequest());
        } catch (error) {
          // Agents refuse a subscription to a finished or idle task in many ways. The task itself will tell.
          if (isRefusal(error)) refusal = error;
          else this.endure(error);
          if (!refusal && this.position !== undefined && !hasReason(error, "DEADLINE_EXCEEDED")) continue;
        }
        if (tracker.isOver || (this.hasNews && !this.ending)) continue;
      }
      if (!(yield* this.poll()) || tracker.isOver) continue;
      if (isUnsupported(refusal) && !tracker.isWaitingForCaller) {
        this.stopStreaming(refusal);
        if (errand.terms.polling) this.reportPolling(refusal);
      }
      if (!errand.terms.polling && (refusal || !this.canStream)) throw pollingForbidden(tracker.taskId);
    }
  }

  /** Reads a task that is about to be continued, since the agent may go on showing it as it is now. */
  private async lookBefore({ configuration }: SendMessageRequest): Promise<Task | undefined> {
    const historyLength = this.options.known ? 0 : configuration?.historyLength;
    try {
      const previous = await this.link.request(
        "getTask",
        { ...this.taskRequest(), historyLength },
        this.errand,
      );
      this.tracker.continueFrom(previous);
      return previous;
    } catch (error) {
      // An agent that keeps no tasks to be read may still take the message.
      if (isRefusal(error)) return undefined;
      throw error;
    }
  }

  /** Reads one stream for as long as it lasts and is of use. */
  private async *listen<Op extends Streaming>(operation: Op, request: RequestOf<Op>): Updates {
    const { errand, tracker, position } = this;
    const watchdog = new Watchdog(errand.timeoutMs, errand.signal);
    // Between a snapshot and the events after it, an agent without event numbers may drop or repeat one.
    const isSpliced =
      operation === "subscribeToTask" && (tracker.hasBegun || this.options.known !== undefined);
    const resumed = position !== undefined && {
      ...errand,
      parameters: { ...errand.parameters, [RESUME_PARAMETER]: `${position}` },
    };
    let batches: AsyncIterator<readonly StreamItem[]> | undefined;
    try {
      const stream = await this.link.deliver(operation, request, resumed || errand, watchdog.signal);
      const opened = (stream as EventStream)[Symbol.asyncIterator]();
      batches = opened;
      this.lostAt = undefined;
      for (let isOfUse = true; isOfUse; ) {
        const next = await opened.next();
        const updates: Update[] = [];
        if (next.done) {
          if (operation === "sendStreamingMessage") tracker.believe(updates);
          batches = undefined;
          isOfUse = false;
        } else {
          watchdog.feed();
          isOfUse = next.value.every((item) => this.take(item, isSpliced, updates));
        }
        if (updates.length === 0) continue;
        this.hasNews = true;
        yield updates;
      }
    } catch (error) {
      throw watchdog.explain(error);
    } finally {
      if (batches && (tracker.isOver || this.ending)) letClose(batches, watchdog);
      else hangUp(batches, watchdog);
    }
  }

  /** Returns whether to read on. */
  private take({ event, sequence }: StreamItem, isSpliced: boolean, updates: Update[]): boolean {
    const { tracker } = this;
    const number = this.errand.terms.resumes ? sequence : undefined;
    if (number === undefined && isSpliced) {
      if (event.task && tracker.isAheadOf(event.task)) return false;
      if (event.statusUpdate && tracker.endsAt(event.statusUpdate.status)) {
        this.ending = event;
        return false;
      }
    }
    if (!event.task && number !== undefined && number <= (this.position ?? 0)) return true;
    tracker.absorb(event, updates);
    this.position = number;
    return !tracker.isOver;
  }

  /** Reads the stored task once. Returns whether the agent answered. */
  private async *poll(): AsyncGenerator<readonly Update[], boolean> {
    let event: StreamResponse;
    try {
      event = { task: await this.link.request("getTask", this.taskRequest(), this.errand) };
    } catch (error) {
      // An agent may forget a task as soon as it ends.
      if (this.ending && isRefusal(error)) event = this.ending;
      else return this.endure(error);
    }
    this.lostAt = undefined;
    if (event.task && !this.tracker.endsAt(event.task.status) && !this.errand.terms.polling)
      event = this.ending ?? event;
    yield* this.report(event);
    return true;
  }

  private *report(event: StreamResponse): Generator<readonly Update[]> {
    const updates: Update[] = [];
    this.tracker.absorb(event, updates);
    if (updates.length === 0) return;
    this.hasNews = true;
    this.position = undefined;
    yield updates;
  }

  /** Lets a passing failure go by, unless contact has been lost for too long. */
  private endure(error: unknown): false {
    if (!isPassing(error) || this.errand.signal?.aborted) throw error;
    const { taskId = "", hasBegun } = this.tracker;
    if (!hasBegun && !this.options.known) throw error;
    // A silent stream is no sign of trouble by itself, so the time starts with the next attempt.
    if (this.lostAt === undefined) this.lostAt = Date.now();
    else if (Date.now() - this.lostAt >= this.link.options.reconnectTimeout) throw lostContact(taskId, error);
    return false;
  }

  private stopStreaming({ reason }: A2AError): void {
    this.canStream = false;
    this.link.negotiator.report({ type: "mismatch", route: this.errand.route ?? this.errand.terms, reason });
  }

  private reportPolling(refusal?: A2AError): void {
    const route = this.errand.route ?? this.errand.terms;
    this.link.negotiator.report({
      type: "fallback",
      kind: "polling",
      from: route,
      to: route,
      reason: refusal?.reason,
    });
  }

  private taskRequest(): { id: string; tenant?: string } {
    return { id: this.tracker.taskId as string, tenant: this.options.tenant };
  }
}

function letClose(batches: AsyncIterator<unknown>, watchdog: Watchdog): void {
  watchdog.shorten(CLOSING_MS);
  batches.next().then(
    ({ done }) => hangUp(done ? undefined : batches, watchdog),
    () => watchdog.dismiss(),
  );
}

function hangUp(batches: AsyncIterator<unknown> | undefined, watchdog: Watchdog): void {
  watchdog.dismiss();
  batches?.return?.().catch(() => {});
}

function isPassing(error: unknown): boolean {
  return (
    hasReason(error, "UNAVAILABLE", "DEADLINE_EXCEEDED", "RATE_LIMITED") ||
    (hasReason(error, "INTERNAL") && !isAnswer(error))
  );
}

function isRefusal(error: unknown): error is A2AError {
  return (
    error instanceof A2AError && !isPassing(error) && !hasReason(error, "CANCELED", "INVALID_AGENT_RESPONSE")
  );
}

function isUnsupported(error: unknown): error is A2AError {
  return hasReason(error, "UNSUPPORTED_OPERATION", "METHOD_NOT_FOUND") && isAnswer(error);
}

function endedEarly(): A2AError {
  return new A2AError("UNAVAILABLE", "The stream ended before its first event.", {
    rule: "client.empty_stream",
  });
}

function lostContact(taskId: string, cause: unknown): A2AError {
  return new A2AError("UNAVAILABLE", "Contact with the agent was lost before the task had settled.", {
    rule: "client.contact_lost",
    hint: "The task may still be running. Follow it again by its id.",
    metadata: { taskId },
    cause,
  });
}

function pollingForbidden(taskId?: string): A2AError {
  return refusalError({
    code: "feature.missing",
    message: "The agent gives no stream, and policy does not allow polling.",
    hint: "Allow fallbacks.polling, with a pollInterval inside the latency budget.",
  }).with(taskId === undefined ? {} : { unsent: undefined, metadata: { taskId } });
}
