// The seam between the task runtime and whatever does the work: a function in this process, or a remote agent.
import type { Content, OutgoingFile, Verdict } from "../parts/inspection.ts";
import type { Caller } from "../protocol/caller.ts";
import type {
  CancelTaskRequest,
  Message,
  Part,
  SendMessageRequest,
  StreamResponse,
  Task,
} from "../protocol/model.ts";
import type { Call } from "../protocol/operations.ts";
import type { ProtocolVersion } from "../protocol/parameters.ts";
import type { MaybePromise } from "../protocol/values.ts";

/** A call that has passed admission. */
export interface AdmittedCall extends Call {
  readonly caller: Caller;
  readonly binding: string;
  readonly version: ProtocolVersion;
  /** Asked for by the caller and offered by the card. */
  readonly extensions: readonly string[];
  /** The Part pipeline's verdicts on the call's message, once it has run. */
  readonly verdicts: Verdict[];
  readonly traceId?: string | undefined;
  /** Sends join each other only within one scope, for callers that share a principal but not credentials. */
  readonly repeatScope?: string | undefined;
  /** Marks a send as a repeat of the one with the same value, even if its messageId was typed by hand. */
  readonly deliveryId?: string | undefined;
}

/** What an executor keeps with a task. It is stored with the next event, and is never shown to callers. */
export interface Terms {
  /** For the audit trail: how the agent is reached, in a few words. */
  readonly summary?: string | undefined;
  /** The extensions that the agent really applied. */
  readonly extensions?: readonly string[] | undefined;
  /** Anything that survives JSON. */
  readonly detail?: unknown;
}

/** One message and the work that it sets off, until the task ends or waits for its caller. */
export interface Turn {
  /** The message has passed the Part pipeline. Push config and history length are the runtime's, and are left out. */
  readonly request: SendMessageRequest;
  /** The task as the agent left it, with this message added. Undefined when the message opens a new one. */
  readonly task: Task | undefined;
  /** Its signal is the caller's, and must not stop the work. After a restart it has no parameters. */
  readonly call: AdmittedCall;
  /** Whether the caller wants to hear before the turn is over. */
  readonly isAwaitedEarly: boolean;
  /** Aborts when the task is canceled or taken over, or the server stops. Created on first use. */
  readonly signal: AbortSignal;
  /** The same fact as `signal.aborted`, without creating the signal. */
  readonly isOver: boolean;
  /** A reload has replaced the executor. If it fails with an unknown outcome, the new one resumes the turn. */
  readonly isSuperseded: boolean;
  terms: Terms | undefined;
  /**
   * Hands over an event that a codec has produced. A new task starts with a `task` event, unless the whole
   * answer is one `message`. A later `task` event is taken as a snapshot, and only its news is kept.
   * When this returns a promise, await it before the next event. Events after `isOver` are dropped.
   */
  emit(event: StreamResponse): MaybePromise<void>;
  /** Gives this error, with the task's id, to those who are waiting on the task now. The turn goes on. */
  dismissWaiters(error: unknown): Promise<void>;
  open(part: Part): Promise<Content>;
  upload(file: OutgoingFile): Promise<string>;
  /** For a resumed turn, whose request holds the message as stored: runs it through the Part pipeline again. */
  reinspect(): Promise<Message>;
}

/** A stored task, as its agent knows it. */
export interface HeldTask {
  readonly task: Task;
  readonly terms: Terms | undefined;
}

export interface Executor {
  /** `resume` runs the whole request again, so what the log lacks of it is kept while a turn lasts. */
  readonly rerunsRequests?: boolean | undefined;
  /**
   * Runs a turn, and resolves once it has emitted a Message, a terminal state or an interrupted one.
   * A failure before the first event goes to the caller, and a continued task goes back to waiting;
   * reason OUTCOME_UNKNOWN, or `metadata.outcome` "unknown", also keeps a repeat from running.
   * A later failure fails the task, unless its outcome is unknown and the task can wait for `refresh`.
   */
  run(turn: Turn): Promise<void>;
  /**
   * Carries on with a turn whose process died, or with a task that `refresh` found at work. Without it, or
   * if it rejects, the task fails. If it resolves with the task still at work, the task waits for `refresh`.
   */
  resume?(turn: Turn): Promise<void>;
  /** Cancels work that runs elsewhere, and gives the task as it then stands. */
  cancel?(held: HeldTask, request: CancelTaskRequest, call: AdmittedCall): Promise<Task>;
  /** Gives the present state of a task that no turn is following, if it can have changed elsewhere. */
  refresh?(held: HeldTask, call: AdmittedCall): Promise<Task | undefined>;
}
