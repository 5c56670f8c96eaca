import type { A2AError } from "../../protocol/errors.ts";
import { type EventStream, OPERATIONS, type Operation, type RequestOf } from "../../protocol/operations.ts";
import type { Endpoint } from "../binding.ts";
import { eventJson, type JsonCodec, type Method } from "../dialect.ts";
import { replyHeaders } from "../http/parameters.ts";
import { callerLeft } from "../http/request-body.ts";
import { type RpcId, type RpcRequest, resultWriter, withMember } from "../jsonrpc/envelope.ts";
import type { Channel } from "./channel.ts";
import { ConnectionCall } from "./connection-call.ts";
import { invalidRequest, writeFailure } from "./errors.ts";
import { withRequestParameters } from "./parameters.ts";
import { STREAM_END, STREAM_OPEN, writeNotification } from "./protocol.ts";
import type { SignIn } from "./sign-in.ts";

/** What a request needs of its connection. */
export interface Surroundings {
  readonly endpoint: Endpoint;
  readonly channel: Channel;
  readonly signIn: SignIn;
}

export type ValidRequest = Exclude<RpcRequest, { refusal: A2AError }>;

export function isByteCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) > 0;
}

/** One request on a connection, from its arrival until its last message has left. */
export class ServedRequest extends ConnectionCall {
  readonly id: RpcId;
  readonly streams: boolean;
  mayHaveRun = false;
  /** Set if the request ended in an error. */
  failure: A2AError | undefined;
  private readonly method: Method<JsonCodec>;
  private readonly surroundings: Surroundings;
  /** The bytes that the stream may still send. An event may overdraw it, so that none is too large to go. */
  private credit = Number.POSITIVE_INFINITY;
  private wake: (() => void) | undefined;
  private controller: AbortController | undefined;
  private hasReplied = false;
  private isOver = false;

  constructor(surroundings: Surroundings, { id, method }: ValidRequest, bytes: number) {
    super(surroundings.signIn.presented);
    this.surroundings = surroundings;
    this.id = id;
    this.method = method;
    this.version = method.version;
    this.bytes = bytes;
    this.streams = OPERATIONS[method.operation].streams;
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    return this.controller.signal;
  }

  /** Never rejects. */
  answer(request: ValidRequest): Promise<void> {
    // In two steps, so that an open stream does not keep the request in memory.
    return this.reply(this.perform(request));
  }

  grant(bytes: number): void {
    this.credit += bytes;
    this.wake?.();
  }

  /** Stops the work and sends nothing more. Returns whether the caller was still owed a last message. */
  stop(): boolean {
    if (this.isOver) return false;
    this.isOver = true;
    this.controller ??= new AbortController();
    this.controller.abort();
    this.wake?.();
    return true;
  }

  private async perform({ envelope, decode }: ValidRequest): Promise<unknown> {
    const { endpoint, signIn } = this.surroundings;
    const identity = await signIn.identify(this);
    const { serviceParams, window } = envelope;
    this.parameters = withRequestParameters(this.parameters, serviceParams, signIn.schemes.parameterNames);
    if (isByteCount(window)) this.credit = window;
    else if (window !== undefined)
      throw invalidRequest("window must be a number of bytes.", "websocket.window");
    if (this.isOver) throw callerLeft();
    this.mayHaveRun = true;
    return endpoint.handle(this.method.operation, decode as () => RequestOf<Operation>, this, identity);
  }

  private async reply(outcome: Promise<unknown>): Promise<void> {
    const { endpoint } = this.surroundings;
    try {
      const result = await outcome;
      if (this.streams) await this.relay(result as EventStream);
      else await this.send(() => resultWriter(this.id)(this.method.response.write(result, endpoint)), true);
    } catch (error) {
      // Even with nobody left to tell, a failure has to reach the log and the audit trail.
      const refusal = this.refusal(error);
      await this.send(() => refusal, true);
    }
  }

  private async relay(events: EventStream): Promise<void> {
    const { id, method } = this;
    const { endpoint, channel } = this.surroundings;
    const writeResult = resultWriter(id);
    // A request that ended while it was being handled still has a stream to release.
    if (this.isOver) return void (await events[Symbol.asyncIterator]().return?.());
    if (Number.isFinite(this.credit)) this.send(() => writeNotification(STREAM_OPEN, { id }));
    for await (const batch of events) {
      for (const item of batch) {
        while (this.credit <= 0 && !this.isOver) await this.moreCredit();
        const turn = this.send(() => {
          const text = writeResult(eventJson(method, item, endpoint));
          return withMember(text, "sequence", item.sequence);
        });
        if (turn) await turn;
      }
      if (this.isOver || !channel.isOpen) return;
    }
    await this.send(() => writeNotification(STREAM_END, { id }), true);
  }

  private moreCredit(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }

  private send(write: () => string, isLast = false): Promise<void> | undefined {
    if (this.isOver) return undefined;
    return this.surroundings.channel.send(() => {
      if (this.isOver) return undefined;
      try {
        const text = this.withReplyParameters(write());
        this.isOver = isLast;
        if (Number.isFinite(this.credit)) this.credit -= Buffer.byteLength(text);
        return text;
      } catch (error) {
        this.stop();
        return this.refusal(error);
      }
    });
  }

  private refusal(error: unknown): string {
    this.failure = this.surroundings.endpoint.disclose(error, this);
    return writeFailure(this.id, this.failure);
  }

  /** They go with the first message, as headers would. */
  private withReplyParameters(text: string): string {
    if (this.hasReplied) return text;
    this.hasReplied = true;
    const parameters = replyHeaders({}, this.replyParameters, this.version);
    return Object.keys(parameters).length === 0 ? text : withMember(text, "serviceParams", parameters);
  }
}
