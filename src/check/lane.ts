// One interface under test. A call is made once, within a time limit, and its failure is an answer like any other.
import type { BindingClient, Target, Transport } from "../bindings/binding.ts";
import { abandoned, unlessAborted, Watchdog } from "../client/watchdog.ts";
import type { Egress } from "../egress/egress.ts";
import type { Route } from "../negotiation/contract.ts";
import type { Schema } from "../protocol/codec/schema.ts";
import { A2AError } from "../protocol/errors.ts";
import { MiB, REQUEST_LIMITS } from "../protocol/limits.ts";
import {
  isInterrupted,
  isTerminal,
  type SendMessageRequest,
  type SendMessageResponse,
  type StreamResponse,
  type TaskState,
} from "../protocol/model.ts";
import {
  type Call,
  OPERATIONS,
  type Operation,
  type RequestOf,
  type ResultOf,
  type ServiceParameters,
} from "../protocol/operations.ts";
import { EXTENSIONS_PARAMETER, type ProtocolVersion } from "../protocol/parameters.ts";
import type { MaybePromise, OneOf } from "../protocol/values.ts";
import { type Alteration, sendAltered } from "./altered.ts";

export interface LaneOptions extends Pick<Target, "broker" | "onWire"> {
  readonly label: string;
  readonly binding: BindingClient;
  readonly route: Route;
  readonly egress: Egress;
  readonly extensions: readonly string[];
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
  credentials(): MaybePromise<ServiceParameters>;
}

/** What came back, before any reader had made allowances for it. */
export interface Capture {
  readonly schema: Schema;
  readonly received: readonly string[];
}

export type Answer<T> = OneOf<{ value: T; error: A2AError }> & {
  readonly capture: Capture;
  readonly replyParameters: ServiceParameters;
};

export interface Streamed {
  readonly events: readonly StreamResponse[];
  readonly error: A2AError | undefined;
  readonly capture: Capture;
}

interface Variation {
  readonly alteration?: Alteration;
  readonly parameters?: ServiceParameters;
}

type Streaming = "sendStreamingMessage" | "subscribeToTask";

const MOST_EVENTS = 20_000;
const MOST_BYTES = 32 * MiB;
/** How long a stream may stay open after its last event. */
const LINGER_MS = 5000;
/** The wait for each answer once the check has ended, and stays only to cancel its tasks. */
const PARTING_MS = 5000;

export function stateIn({ task, statusUpdate }: StreamResponse): TaskState | undefined {
  return (task ?? statusUpdate)?.status.state;
}

export function endsStream(event: StreamResponse, ends: (state: TaskState) => boolean = isTerminal): boolean {
  const state = stateIn(event);
  return state !== undefined && ends(state);
}

export class Lane {
  readonly label: string;
  readonly route: Route;
  readonly binding: string;
  readonly version: ProtocolVersion;
  readonly extensions: readonly string[];
  readonly timeoutMs: number;
  /** The tasks that were started here and are not known to have ended. */
  readonly unfinished = new Set<string>();
  /** The credentials that were sent, which an agent may quote back. */
  readonly secrets = new Set<string>();
  messagesSent = 0;
  timeouts = 0;
  private readonly options: LaneOptions;
  private readonly target: Target;
  private readonly transport: Transport;
  private readonly listeners = new Set<(message: string) => void>();
  private readonly tidied = new Set<string>();
  private isParting = false;

  constructor(options: LaneOptions) {
    const { route, egress, broker } = options;
    this.options = options;
    this.label = options.label;
    this.route = route;
    this.binding = route.interface.protocolBinding;
    this.version = route.dialect;
    this.extensions = options.extensions;
    this.timeoutMs = options.timeoutMs;
    this.target = {
      url: new URL(route.url),
      version: route.dialect,
      legacyFileBytes: route.fileBytes ?? "raw",
      egress,
      broker,
      limits: REQUEST_LIMITS,
      onWire: (direction, message) => {
        options.onWire?.(direction, message);
        if (direction === "received") for (const listen of this.listeners) listen(message);
      },
    };
    this.transport = options.binding.open(this.target);
  }

  /** A parameter that is given as `undefined` is left out. */
  ask<Op extends Exclude<Operation, Streaming>>(
    operation: Op,
    request: RequestOf<Op>,
    parameters?: ServiceParameters,
  ): Promise<Answer<ResultOf<Op>>> {
    return this.attempt(operation, parameters, (call) =>
      this.transport.invoke(operation, this.addressed(request), call),
    );
  }

  async send(
    request: SendMessageRequest,
    { alteration, parameters }: Variation = {},
  ): Promise<Answer<SendMessageResponse>> {
    this.messagesSent++;
    const answer = await (alteration
      ? this.attempt("sendMessage", parameters, (call) =>
          sendAltered(this.binding, this.target, this.addressed(request), alteration, call),
        )
      : this.ask("sendMessage", request, parameters));
    if (answer.value) this.track(answer.value);
    return answer;
  }

  /** Reads until the stream closes, its task waits for the caller, or `onEvent` gives true. */
  async stream<Op extends Streaming>(
    operation: Op,
    request: RequestOf<Op>,
    onEvent?: (event: StreamResponse) => boolean,
  ): Promise<Streamed> {
    const isOurs = operation === "sendStreamingMessage";
    if (isOurs) this.messagesSent++;
    const events: StreamResponse[] = [];
    const { error, capture } = await this.attempt(operation, {}, async (call, watchdog) => {
      for await (const batch of await this.transport.invoke<Streaming>(
        operation,
        this.addressed(request),
        call,
      )) {
        for (const { event } of batch) {
          if (events.push(event) > MOST_EVENTS) throw tooMuch();
          if (isOurs) this.track(event);
          if (this.options.signal?.aborted || onEvent?.(event) || endsStream(event, isInterrupted)) return;
          if (event.message ? events.length === 1 : endsStream(event)) watchdog.shorten(LINGER_MS);
        }
      }
    });
    return { events, error, capture };
  }

  /** Cancels the tasks that were started since the last time. One that will not end stays in `unfinished`. */
  async tidy(): Promise<void> {
    const fresh = [...this.unfinished].filter((id) => !this.tidied.has(id));
    await Promise.all(fresh.map((id) => this.cancel(id)));
  }

  async close(): Promise<void> {
    this.isParting = true;
    this.tidied.clear();
    await this.tidy();
    await Promise.allSettled([this.transport.close(), this.options.egress.close()]);
  }

  private async cancel(id: string): Promise<void> {
    this.tidied.add(id);
    const canceled = await this.ask("cancelTask", { id });
    const { value, error } = canceled.value ? canceled : await this.ask("getTask", { id, historyLength: 0 });
    // A task that was made from an invalid message may be unreadable, which leaves only the refusal to go by.
    const hasEnded = value
      ? isTerminal(value.status.state)
      : error.reason === "TASK_NOT_FOUND" ||
        (error.reason === "INVALID_AGENT_RESPONSE" && canceled.error?.reason === "TASK_NOT_CANCELABLE");
    if (hasEnded) this.unfinished.delete(id);
  }

  private track(event: StreamResponse): void {
    const id = event.task?.id ?? (event.statusUpdate ?? event.artifactUpdate)?.taskId;
    if (id === undefined) return;
    if (endsStream(event)) this.unfinished.delete(id);
    else if (this.unfinished.size < this.messagesSent) this.unfinished.add(id);
  }

  private addressed<Request extends object>(request: Request): Request {
    return { ...request, tenant: this.route.interface.tenant };
  }

  private async attempt<T>(
    operation: Operation,
    parameters: ServiceParameters | undefined,
    work: (call: Call, watchdog: Watchdog) => Promise<T>,
  ): Promise<Answer<T>> {
    const stop = this.isParting ? undefined : this.options.signal;
    if (stop?.aborted) throw abandoned(stop);
    const watchdog = new Watchdog(this.isParting ? PARTING_MS : this.timeoutMs, undefined);
    // Only its answer names the task that a message has started.
    const onStop = operation.startsWith("send") ? () => watchdog.shorten(PARTING_MS) : watchdog.abort;
    stop?.addEventListener("abort", onStop);
    const { signal } = watchdog;
    const received: string[] = [];
    const context = { capture: { schema: OPERATIONS[operation].response, received }, replyParameters: {} };
    let size = 0;
    const listen = (message: string): void => {
      size += message.length;
      if (size > MOST_BYTES) watchdog.abort();
      else received.push(message);
    };
    this.listeners.add(listen);
    try {
      const credentials = await unlessAborted(Promise.resolve(this.options.credentials()), signal);
      for (const secret of Object.values(credentials)) if (secret) this.secrets.add(secret);
      const all = {
        [EXTENSIONS_PARAMETER]: this.extensions.join(",") || undefined,
        ...parameters,
        ...credentials,
      };
      const call = { parameters: all, replyParameters: context.replyParameters, signal };
      return { value: await work(call, watchdog), ...context };
    } catch (cause) {
      if (stop?.aborted) throw abandoned(stop);
      const error = size > MOST_BYTES ? tooMuch() : watchdog.explain(cause);
      if (!(error instanceof A2AError)) throw error;
      if (error.rule === "client.timeout") this.timeouts++;
      return { error, ...context };
    } finally {
      watchdog.dismiss();
      stop?.removeEventListener("abort", onStop);
      this.listeners.delete(listen);
    }
  }
}

function tooMuch(): A2AError {
  return new A2AError("CANCELED", "The agent sent more than the check reads.", { rule: "check.size" });
}
