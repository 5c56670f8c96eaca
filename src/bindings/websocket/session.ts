import type { Socket } from "node:net";
import type { WebSocket } from "ws";
import { A2AError, hasReason } from "../../protocol/errors.ts";
import { KiB } from "../../protocol/limits.ts";
import { isRecord } from "../../protocol/values.ts";
import type { Endpoint } from "../binding.ts";
import { type RpcId, type RpcRequest, readRequest, resultWriter } from "../jsonrpc/envelope.ts";
import { Channel } from "./channel.ts";
import { ConnectionCall } from "./connection-call.ts";
import {
  connectionClosing,
  credentialsExpired,
  DUPLICATE_RULE,
  invalidRequest,
  tooManyCalls,
  writeFailure,
} from "./errors.ts";
import {
  ABANDON,
  AUTHENTICATE,
  CANCEL_STREAM,
  CLOSE,
  CREDIT,
  REAUTHENTICATE,
  STREAM_END,
  writeNotification,
} from "./protocol.ts";
import { isByteCount, ServedRequest, type Surroundings, type ValidRequest } from "./served-request.ts";
import type { WebSocketSettings } from "./settings.ts";
import { type Opening, SignIn } from "./sign-in.ts";

/** As much as the headers of a handshake, which is all that a stranger can make the server read. */
const MOST_BYTES_BEFORE_SIGN_IN = 64 * KiB;
/** Every event repeats its request's id. */
const LONGEST_ID = 256;
const MOST_MALFORMED_IN_A_ROW = 10;
const MOST_RATE_LIMITED_IN_A_ROW = 1000;

/** The server's side of one connection: it leads each message to the request that it starts or is about. */
export class Session implements Surroundings {
  readonly endpoint: Endpoint;
  readonly channel: Channel;
  readonly signIn: SignIn;
  private readonly settings: WebSocketSettings;
  /** A stopped request stays until its work has ended, so that cancelling is no way round the limit. */
  private readonly requests = new Map<unknown, ServedRequest>();
  private readonly idleTimer: NodeJS.Timeout;
  private malformed = 0;
  private rateLimited = 0;
  private isRetiring = false;

  constructor(
    webSocket: WebSocket,
    socket: Socket,
    endpoint: Endpoint,
    settings: WebSocketSettings,
    opening: Opening,
  ) {
    this.endpoint = endpoint;
    this.settings = settings;
    this.channel = new Channel(webSocket, socket, endpoint.keepAliveMs);
    this.signIn = new SignIn(endpoint, opening, settings.signInTimeout, {
      expiresSoon: (expiresAt) => this.channel.send(() => writeNotification(REAUTHENTICATE, { expiresAt })),
      lapsed: () =>
        this.close(CLOSE.authenticationRequired, "Authentication required", ({ mayHaveRun }) =>
          opening.schemes.listedIn(credentialsExpired(mayHaveRun)),
        ),
    });
    this.idleTimer = setTimeout(() => {
      if (this.requests.size === 0) this.close(CLOSE.normal, "Idle");
    }, settings.idleTimeout).unref();
    if (!this.signIn.isSignedIn) this.limitStranger(socket);
    webSocket.on("message", (data, isBinary) => this.receive(data as Buffer, isBinary));
    // The library has begun to close, with the code that fits the broken frame.
    webSocket.on("error", () => this.stopAll()).once("close", () => this.stopAll());
  }

  /** Closes once the requests in progress have ended. */
  retire(): void {
    this.isRetiring = true;
    if (this.requests.size === 0) this.goAway();
  }

  goAway(): void {
    this.close(CLOSE.goingAway, "Going away");
  }

  private close(
    code: number,
    reason: string,
    errorFor: (request: ServedRequest) => A2AError = connectionClosing,
  ): void {
    const last = this.stopAll().map((request) => writeFailure(request.id, errorFor(request)));
    this.channel.close(code, reason, last);
  }

  /** Returns the requests that this left unanswered. */
  private stopAll(): ServedRequest[] {
    clearTimeout(this.idleTimer);
    this.signIn.stop();
    return [...this.requests.values()].filter((request) => request.stop());
  }

  private limitStranger(socket: Socket): void {
    let bytes = 0;
    const count = ({ length }: Buffer): void => {
      bytes += length;
      if (this.signIn.isSignedIn) socket.off("data", count);
      else if (bytes > MOST_BYTES_BEFORE_SIGN_IN) this.channel.hangUp(CLOSE.tooLarge, "Sign in first");
    };
    socket.on("data", count);
  }

  private receive(data: Buffer, isBinary: boolean): void {
    if (!this.channel.isOpen) return;
    if (isBinary) return void this.close(CLOSE.binary, "Only text messages are understood");
    this.idleTimer.refresh();
    try {
      this.dispatch(readRequest(data, this.endpoint), data.length);
    } catch (error) {
      this.refuse(null, error);
    }
  }

  private dispatch(request: RpcRequest, bytes: number): void {
    const { id, envelope } = request;
    if (hasReason(request.refusal, "INVALID_REQUEST"))
      return void this.refuse(isUsable(id) ? id : null, request.refusal);
    if (!("id" in envelope)) return void this.notice(envelope.method, envelope.params);
    if (!isUsable(id))
      throw invalidRequest(
        `A request's id must be a number, or text of up to ${LONGEST_ID} characters.`,
        "websocket.id",
      );
    // An error under this id would end the request that rightly has it.
    if (this.requests.has(id)) throw invalidRequest("A request with this id is in progress.", DUPLICATE_RULE);
    this.malformed = 0;
    if (envelope.method === AUTHENTICATE) this.authenticate(id, envelope.params);
    else if (request.refusal) this.refuse(id, request.refusal);
    else if (this.endpoint.isStopped) this.turnAway(id);
    else if (this.requests.size >= this.settings.calls) this.refuse(id, tooManyCalls(this.settings.calls));
    else this.start(request, bytes);
  }

  private start(request: ValidRequest, bytes: number): void {
    const served = new ServedRequest(this, request, bytes);
    this.requests.set(served.id, served);
    served.answer(request).then(() => this.forget(served));
  }

  private forget({ id, failure }: ServedRequest): void {
    this.requests.delete(id);
    if (!this.channel.isOpen) return;
    this.idleTimer.refresh();
    this.countRateLimit(failure);
    if (this.isRetiring) this.retire();
  }

  /** A notification is never answered, whatever is wrong with it. */
  private notice(method: unknown, params: unknown): void {
    const { id, bytes } = isRecord(params) ? params : ({} as Record<string, unknown>);
    const request = this.requests.get(id);
    if (method === CREDIT && isByteCount(bytes)) request?.grant(bytes);
    else if (method === ABANDON) request?.stop();
    else if (method === CANCEL_STREAM && request?.streams && request.stop())
      this.channel.send(() => writeNotification(STREAM_END, { id }));
  }

  private authenticate(id: RpcId, params: unknown): void {
    if (!this.signIn.hasAttemptsLeft) return void this.close(CLOSE.policy, "Too many attempts to sign in");
    this.signIn.authenticate(params).then(
      (result) => this.channel.send(() => resultWriter(id)(JSON.stringify(result))),
      (error: unknown) => this.refuse(id, error),
    );
  }

  /** The caller's next connection reaches whichever agent has this address by then. */
  private turnAway(id: RpcId): void {
    const details = { rule: "server.draining", retryAfterMs: 1000 };
    this.refuse(id, new A2AError("UNAVAILABLE", "The agent is shutting down.", details)).then(() =>
      this.retire(),
    );
  }

  private async refuse(id: RpcId, failure: unknown): Promise<void> {
    const error = this.endpoint.disclose(failure, new ConnectionCall(this.signIn.presented));
    const turn = this.channel.send(() => writeFailure(id, error));
    const isMalformed = hasReason(error, "PARSE_ERROR", "INVALID_REQUEST") && error.rule !== DUPLICATE_RULE;
    if (isMalformed && ++this.malformed >= MOST_MALFORMED_IN_A_ROW)
      this.close(CLOSE.malformed, "Too many malformed messages");
    this.countRateLimit(error);
    await turn;
  }

  private countRateLimit(failure: A2AError | undefined): void {
    this.rateLimited = failure?.reason === "RATE_LIMITED" ? this.rateLimited + 1 : 0;
    if (this.rateLimited >= MOST_RATE_LIMITED_IN_A_ROW) this.close(CLOSE.policy, "Rate limit exceeded");
  }
}

function isUsable(id: RpcId): boolean {
  return typeof id === "number" || (id !== null && id.length <= LONGEST_ID);
}
