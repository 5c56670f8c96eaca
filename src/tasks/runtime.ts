import { setTimeout as sleep } from "node:timers/promises";
import type { Owner } from "../protocol/caller.ts";
import { A2AError, hasReason } from "../protocol/errors.ts";
import type { Logger } from "../protocol/logger.ts";
import { isInterrupted } from "../protocol/model.ts";
import type { Service } from "../protocol/operations.ts";
import type { TaskHead, TaskStore } from "../store/store.ts";
import { withAliases } from "./aliases.ts";
import { Canceler } from "./canceling.ts";
import type { Core, RuntimeSettings } from "./core.ts";
import type { AdmittedCall } from "./executor.ts";
import { Feeds } from "./feeds.ts";
import { ownedKey } from "./ids.ts";
import { listTasks } from "./listing.ts";
import type { Push } from "./push/push.ts";
import { getTask, subscribeToTask } from "./reading.ts";
import { adopt } from "./recovery.ts";
import type { RunningTurn } from "./running-turn.ts";
import { sendMessage, sendStreamingMessage } from "./sending.ts";

const ADOPTION_INTERVAL_MS = 1000;
const ADOPTION_BATCH = 100;
const DRAIN_POLL_MS = 20;

export interface RuntimeOptions extends RuntimeSettings {
  readonly store: TaskStore;
  readonly push: Push;
  readonly logger: Logger;
}

export type TaskService = Omit<Service<AdmittedCall>, "getExtendedAgentCard">;

/** Runs an executor as an A2A service: durable tasks, streams, repeats, cancellation and recovery. */
export class TaskRuntime {
  readonly service: TaskService;
  private readonly core: Core;
  private readonly closing = new AbortController();
  private readonly stopWatching: () => void;
  /** Taken from the store, but not yet running here. They are tried again until they are. */
  private orphans: { owner: Owner; head: TaskHead }[] = [];
  private adopting: Promise<void> | undefined;
  private adoptionTimer: NodeJS.Timeout | undefined;

  constructor({ store, push, logger, pipeline, executor, authenticates }: RuntimeOptions) {
    const core: Core = {
      store,
      logger,
      feeds: new Feeds(store),
      turns: new Set(),
      turnsByTask: new Map(),
      closing: this.closing.signal,
      settings: { pipeline, executor, authenticates },
      isStoreInDoubt: false,
    };
    const canceler = new Canceler(core);
    this.core = core;
    this.service = {
      ...push.service,
      sendMessage: (request, call) => sendMessage(core, push, request, call),
      sendStreamingMessage: (request, call) => sendStreamingMessage(core, push, request, call),
      getTask: (request, call) => getTask(core, request, call),
      listTasks: (request, call) => listTasks(core, request, call),
      cancelTask: (request, call) => canceler.cancel(request, call),
      subscribeToTask: (request, call) => subscribeToTask(core, request, call),
    };
    this.stopWatching = store.onRemoteWrite((owner, taskId) => this.noticeWrite(owner, taskId));
  }

  /** The number of turns that this process is running. */
  get running(): number {
    return this.core.turns.size;
  }

  /** `service` is this runtime's, or wraps it. The result serves callers that name their own tasks. */
  withAliases(service: Service<AdmittedCall>): Service<AdmittedCall> {
    return withAliases(this.core, service);
  }

  reconfigure(settings: RuntimeSettings): void {
    this.core.settings = settings;
  }

  /** Adopts the tasks that a dead process left running, now and from now on. */
  start(): Promise<void> {
    this.adoptionTimer ??= setInterval(() => this.adoptAbandoned(), ADOPTION_INTERVAL_MS).unref();
    return this.adoptAbandoned();
  }

  /** Gives running turns this long to finish. */
  async drain(timeoutMs: number): Promise<void> {
    clearInterval(this.adoptionTimer);
    const deadline = Date.now() + timeoutMs;
    while (Date.now() < deadline && [...this.core.turns].some(isAtWork)) await sleep(DRAIN_POLL_MS);
  }

  /** Aborts the turns that are left. Their tasks are adopted by another replica, or at the next start. */
  async close(): Promise<void> {
    const error = new A2AError("UNAVAILABLE", "The server is shutting down.", { retryAfterMs: 1000 });
    clearInterval(this.adoptionTimer);
    this.closing.abort(error);
    this.stopWatching();
    await this.adopting;
    for (const turn of this.core.turns) turn.interrupt(error);
    this.core.feeds.close(error);
  }

  private noticeWrite(owner?: Owner, taskId?: string): void {
    const { feeds, turnsByTask, logger } = this.core;
    feeds.nudge(owner, taskId);
    const turns =
      owner && taskId !== undefined ? [turnsByTask.get(ownedKey(owner, taskId))] : turnsByTask.values();
    for (const turn of turns) {
      turn?.writer
        ?.checkHold()
        .catch((error: unknown) => logger.warn({ err: error }, "A running task could not be read"));
    }
  }

  private adoptAbandoned(): Promise<void> {
    this.adopting ??= this.adoptAll()
      .catch((error: unknown) => {
        const isOutage = hasReason(error, "UNAVAILABLE");
        // This runs every second, and one line is enough for an outage.
        if (!isOutage || !this.core.isStoreInDoubt) {
          this.core.logger.warn({ err: error }, "Interrupted tasks could not be recovered");
        }
        this.core.isStoreInDoubt ||= isOutage;
      })
      .finally(() => {
        this.adopting = undefined;
      });
    return this.adopting;
  }

  private async adoptAll(): Promise<void> {
    const { core } = this;
    while (!core.closing.aborted) {
      if (this.orphans.length === 0) this.orphans = await core.store.adoptAbandoned(ADOPTION_BATCH);
      if (this.orphans.length === 0) return;
      const results = await Promise.allSettled(
        this.orphans.map(({ owner, head }) => adopt(core, owner, head)),
      );
      const failures = results.map((result) => (result.status === "rejected" ? result.reason : undefined));
      this.orphans = this.orphans.filter((_, index) => failures[index]?.reason === "UNAVAILABLE");
      const failure = failures.find(Boolean);
      if (failure) throw failure;
    }
  }
}

/** A turn that only waits for its caller's authorization may wait for ever. */
function isAtWork({ writer, isOver }: RunningTurn): boolean {
  return isOver || writer === undefined || !isInterrupted(writer.committed.status.state);
}
