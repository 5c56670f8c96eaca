// The seam between a host and the agents that it serves.
import type { Logger } from "../protocol/logger.ts";
import type { AgentCard } from "../protocol/model.ts";
import type { MaybePromise } from "../protocol/values.ts";
import type { Store } from "../store/store.ts";
import type { AdmittedCall, Executor } from "../tasks/executor.ts";
import type { TaskService } from "../tasks/runtime.ts";
import type { AgentOptions } from "./settings/agent.ts";

/**
 * What an agent says about itself. The host supplies the interfaces, security and signatures, and a
 * default for whatever else is left out.
 */
export type CardDraft = Pick<AgentCard, "name" | "description"> & Partial<AgentCard>;

/** Whatever does an agent's work. */
export interface Backend {
  /**
   * Asked on every call, so it must be cheap, and give the same object for as long as nothing changes.
   * While it fails, the agent's card and calls fail with its error. No other agent is affected.
   */
  card(): MaybePromise<CardDraft>;
  /** Reached only by authenticated callers, or by all when access is delegated. */
  extendedCard?(call: AdmittedCall): MaybePromise<CardDraft>;
  readonly executor: Executor;
  /** Adds 0.3 to the versions served, unless the settings list them. Read whenever the card changes. */
  readonly legacy?: boolean;
  /** Hands it fetched files as bytes, because it could not reach a link to this host. */
  readonly inlineParts?: boolean;
  /**
   * Stands between admission and the task runtime. On a host with no authentication, a backend that has
   * this and whose card names security schemes is taken to enforce them itself: access is delegated, and
   * the published card keeps those schemes.
   */
  wrap?(service: TaskService): TaskService;
  /** Called once the backend has been replaced or removed, and its last turn and call have ended. */
  close?(): Promise<void>;
}

export interface BackendContext {
  /** Stays open across updates. */
  readonly store: Store;
  /** Adds the agent's name to each line. */
  readonly logger: Logger;
  /** Whether the host has authentication of its own. */
  readonly authenticates: boolean;
  /** The port that the host listens on, unless it is mounted in another server. */
  readonly port?: number | undefined;
  /** Counts towards `parley_negotiations_total`. The outcome is one of a few fixed words. */
  countNegotiation(outcome: string): void;
}

export interface HostedAgent extends AgentOptions {
  /** Identifies the agent across updates, and names its store, its metrics and its log lines. */
  readonly name: string;
  /** Called at start and on each update. It must not wait for an upstream; if it fails, so does the update. */
  open(context: BackendContext): MaybePromise<Backend>;
}
