import type { A2AError } from "../protocol/errors.ts";
import type { SendMessageRequest, StreamResponse, Task } from "../protocol/model.ts";
import type { RequestOf, StreamItem } from "../protocol/operations.ts";
import { RESUME_PARAMETER } from "../protocol/parameters.ts";
import type { Errand, Link } from "./link.ts";
import { OpenStream, type StreamingOperation } from "./open-stream.ts";
import { backOffMs, inDoubt, pause } from "./resending.ts";
import {
  emptyStream,
  isPassing,
  isPassingForRead,
  isRefusal,
  isUnsupported,
  lostContact,
  pollingForbidden,
} from "./setbacks.ts";
import { TaskTracker, type TrackerOptions, type Update } from "./task-tracker.ts";

/** Batches in order. They end where the options say, and any other end is thrown. */
export type Updates = AsyncGenerator<readonly Update[], void>;

export interface FollowerOptions extends TrackerOptions {
  readonly taskId?: string | undefined;
  readonly tenant?: string | undefined;
  /** How long to keep asking about a task that waits for its caller, where `until` does not stop there. */
  readonly patienceMs?: number | undefined;
  /** Hears of each failure past `reconnectTimeout`, in place of its being thrown. It gives up by throwing. */
  readonly onLostContact?: ((error: A2AError, lostForMs: number) => void) | undefined;
}

const LONGEST_PAUSE_MS = 2000;
/** The pause between tries grows to this share of an outage's length. */
const PAUSE_PER_OUTAGE = 0.05;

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
  /** Rounds since a stream last brought something new. */
  private quietRounds = 0;
  /** How long the agent has asked to be left alone. */
  private retryAfterMs = 0;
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
        if (!tracker.hasBegun) throw inDoubt(emptyStream(), request.message.messageId);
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
    const { patienceMs = Number.POSITIVE_INFINITY } = this.options;
    const longestPauseMs = errand.terms.polling?.intervalMs ?? LONGEST_PAUSE_MS;
    errand.isBound ||= tracker.hasBegun;
    let lastAtWork = Date.now();
    while (!tracker.isOver) {
      if (!tracker.isWaitingForCaller) lastAtWork = Date.now();
      else if (Date.now() - lastAtWork > patienceMs) return;
      await pause(Math.max(backOffMs(this.quietRounds++, longestPauseMs), this.retryAfterMs), errand.signal);
      this.retryAfterMs = 0;
      yield* this.round();
    }
  }

  /** One try at a subscription, and one at the stored task if that brought nothing. */
  private async *round(): Updates {
    const { errand, tracker } = this;
    let refusal: A2AError | undefined;
    if (this.canStream && !this.ending) {
      try {
        yield* this.listen("subscribeToTask", this.taskRequest());
      } catch (error) {
        // Agents refuse a subscription to a finished or idle task in many ways. The task itself will tell.
        if (isRefusal(error)) refusal = error;
        // A snapshot would lose the place from which the stream can go on.
        else if (this.endure(error).reason === "UNAVAILABLE" && this.position !== undefined) return;
      }
      if (tracker.isOver || (this.quietRounds === 0 && !this.ending)) return;
    }
    const latest = await this.poll();
    if (latest === undefined) return;
    yield* this.report(latest);
    if (tracker.isOver) return;
    if (isUnsupported(refusal) && !tracker.isWaitingForCaller) {
      this.stopStreaming(refusal);
      if (errand.terms.polling) this.reportPolling(refusal);
    }
    if (!errand.terms.polling && (refusal || !this.canStream)) throw pollingForbidden();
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
  private async *listen<Op extends StreamingOperation>(operation: Op, request: RequestOf<Op>): Updates {
    const { tracker } = this;
    const isSend = operation === "sendStreamingMessage";
    // Between a snapshot and the events after it, an agent without event numbers may drop or repeat one.
    const isSpliced = !isSend && this.isUnderWay;
    const stream = await OpenStream.open(this.link, operation, request, this.resumingErrand());
    this.lostAt = undefined;
    try {
      for (let isOfUse = true; isOfUse; ) {
        const batch = await stream.read();
        const updates: Update[] = [];
        isOfUse = batch?.every((item) => this.take(item, isSpliced, updates)) ?? false;
        if (batch === undefined && isSend) tracker.believe(updates);
        if (updates.length === 0) continue;
        this.quietRounds = 0;
        yield updates;
      }
    } finally {
      if (tracker.isOver || this.ending) stream.letClose();
      else stream.hangUp();
    }
  }

  private resumingErrand(): Errand {
    const { errand, position } = this;
    if (position === undefined) return errand;
    return { ...errand, parameters: { ...errand.parameters, [RESUME_PARAMETER]: String(position) } };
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

  /** Reads the stored task, or gives nothing if the agent cannot be reached just now. */
  private async poll(): Promise<StreamResponse | undefined> {
    const { errand, ending } = this;
    try {
      const task = await this.link.request("getTask", this.taskRequest(), errand);
      this.lostAt = undefined;
      // The store is behind the stream, and may not be asked again.
      return ending && !errand.terms.polling && !this.tracker.endsAt(task.status) ? ending : { task };
    } catch (error) {
      // An agent may forget a task as soon as it ends.
      if (ending && isRefusal(error)) return ending;
      this.endure(error, isPassingForRead);
      return undefined;
    }
  }

  private *report(event: StreamResponse): Generator<readonly Update[]> {
    const updates: Update[] = [];
    this.tracker.absorb(event, updates);
    if (updates.length === 0) return;
    this.position = undefined;
    yield updates;
  }

  /** Lets a passing failure go by, unless contact has been lost for too long. */
  private endure(error: unknown, mayPass = isPassing): A2AError {
    if (!mayPass(error) || !this.isUnderWay || this.errand.signal?.aborted) throw error;
    const { reconnectTimeout } = this.link.options;
    const { lostAt } = this;
    const lostForMs = lostAt === undefined ? 0 : Date.now() - lostAt;
    if (lostAt === undefined) {
      this.lostAt = Date.now();
    } else if (lostForMs >= reconnectTimeout) {
      if (!this.options.onLostContact) throw lostContact(error);
      this.options.onLostContact(lostContact(error), lostForMs);
    }
    const wanted = Math.max(error.retryAfterMs ?? 0, lostForMs * PAUSE_PER_OUTAGE);
    this.retryAfterMs = Math.min(wanted, reconnectTimeout);
    return error;
  }

  private get isUnderWay(): boolean {
    return this.tracker.hasBegun || this.options.known !== undefined;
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
