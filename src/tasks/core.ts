import type { Pipeline } from "../parts/inspection.ts";
import type { Logger } from "../protocol/logger.ts";
import type { TaskStore } from "../store/store.ts";
import type { Executor } from "./executor.ts";
import type { Feeds } from "./feeds.ts";
import type { RunningTurn } from "./running-turn.ts";

/** What can change while the runtime runs. A turn keeps what it started with. */
export interface RuntimeSettings {
  readonly pipeline: Pipeline;
  readonly executor: Executor;
  /** Whether callers can be told apart. If so, no caller can name another's context. */
  readonly authenticates: boolean;
}

/** The state that the parts of one agent's runtime share. */
export interface Core {
  readonly store: TaskStore;
  readonly logger: Logger;
  readonly feeds: Feeds;
  /** Every turn that this process is running, whether or not it has a task yet. */
  readonly turns: Set<RunningTurn>;
  /** Those that have one, by `ownedKey`. */
  readonly turnsByTask: Map<string, RunningTurn>;
  /** Aborts when the runtime closes. */
  readonly closing: AbortSignal;
  settings: RuntimeSettings;
  /** The store has been unavailable, and has not taken a commit since. */
  isStoreInDoubt: boolean;
}
