import type { Socket } from "node:net";
import type { WebSocket } from "ws";
import { parseEnvelope } from "../../protocol/codec/json-text.ts";
import { A2AError } from "../../protocol/errors.ts";
import { KiB } from "../../protocol/limits.ts";
import { isRecord } from "../../protocol/values.ts";
import type { Target } from "../binding.ts";
import { connectionLost, invalidReply, malformedReply, readingReply, replyTooLarge } from "../failures.ts";
import { takeReplyParameters } from "../http/parameters.ts";
import { isErrorObject } from "../jsonrpc/envelope.ts";
import { Channel } from "./channel.ts";
import { dial } from "./dial.ts";
import { DUPLICATE_RULE, readFailure } from "./errors.ts";
import { type Carrier, OutboundRequest, type Outgoing } from "./outbound-request.ts";
import { type Handshake, versionNotSpoken } from "./parameters.ts";
import { CLOSE, REAUTHENTICATE, writeNotification } from "./protocol.ts";
import { TokenRenewal } from "./token-renewal.ts";

const PING_INTERVAL_MS = 30_000;
/** Well inside the five minutes after which a server may close, so that no request meets that close. */
const IDLE_MS = 60_000;
const MOST_REQUESTS = 100;
/**
 * In characters, which take up to three bytes. A larger request travels alone: it would hold up the others,
 * and a server that finds it too large, as the specification has it past 1 MiB, ends the whole connection.
 */
const LARGEST_SHARED = 256 * KiB;

export interface ConnectionEvents {
  idle(): void;
  closed(): void;
}

/** The client's side of one connection. It keeps the process alive only while it has requests. */
export class Connection implements Carrier {
  readonly target: Target;
  private readonly events: ConnectionEvents;
  private readonly requests = new Map<unknown, OutboundRequest>();
  private readonly dialing = new AbortController();
  private readonly renewal: TokenRenewal;
  private readonly idleTimer: NodeJS.Timeout;
  /** The requests that wait for the handshake, and their texts. */
  private readonly early = new Map<OutboundRequest, string>();
  private channel: Channel | undefined;
  private socket: Socket | undefined;
  private largest = { id: 0, size: 0 };
  private isTaken = false;
  private isClosed = false;

  constructor(target: Target, handshake: Handshake, events: ConnectionEvents) {
    this.target = target;
    this.events = events;
    this.renewal = new TokenRenewal(target, handshake.headers.authorization);
    this.idleTimer = setTimeout(() => this.requests.size === 0 && this.close(), IDLE_MS).unref();
    dial(target, handshake, this.dialing.signal, {
      opened: (webSocket, socket) => this.begin(webSocket, socket),
      failed: (error, headers = {}) => {
        for (const { pending } of this.requests.values()) takeReplyParameters(pending.call, headers);
        this.end(() => error);
      },
    });
  }

  hasRoomFor(text: string): boolean {
    if (this.isTaken || this.channel?.isOpen === false) return false;
    return this.requests.size < (text.length > LARGEST_SHARED ? 1 : MOST_REQUESTS);
  }

  request(outgoing: Outgoing, text: string): Promise<unknown> {
    const request = new OutboundRequest(this, outgoing);
    this.requests.set(request.id, request);
    this.isTaken = text.length > LARGEST_SHARED;
    this.socket?.ref();
    if (this.channel) this.send(request, text);
    else this.early.set(request, text);
    return request.pending.result;
  }

  notify(method: string, params: object): void {
    this.channel?.send(() => this.shown(writeNotification(method, params)));
  }

  forget(request: OutboundRequest): void {
    this.requests.delete(request.id);
    this.early.delete(request);
    if (this.requests.size > 0 || this.isClosed) return;
    if (!this.socket) return void this.close();
    this.isTaken = false;
    this.socket.unref();
    this.idleTimer.refresh();
    this.events.idle();
  }

  close(): void {
    this.end(lost);
  }

  private begin(webSocket: WebSocket, socket: Socket): void {
    this.socket = socket;
    this.channel = new Channel(webSocket, socket, PING_INTERVAL_MS);
    webSocket.on("message", (data, isBinary) => this.receive(data as Buffer, isBinary));
    webSocket.on("error", (error) => this.broke(error));
    webSocket.once("close", (code) => this.end((request) => this.explainClose(code, request)));
    for (const [request, text] of this.early) this.send(request, text);
    this.early.clear();
  }

  private send(request: OutboundRequest, text: string): void {
    this.channel?.send(() => {
      if (request.pending.isOver) return undefined;
      request.isSent = true;
      const size = Buffer.byteLength(text);
      if (size > this.largest.size) this.largest = { id: request.id, size };
      return this.shown(text);
    });
  }

  private shown(text: string): string {
    this.target.onWire?.("sent", text);
    return text;
  }

  private receive(data: Buffer, isBinary: boolean): void {
    if (this.isClosed) return;
    this.target.onWire?.("received", data.toString());
    try {
      if (isBinary) throw invalidReply("is not a text message");
      const { value: envelope, fault } = readingReply(() =>
        parseEnvelope(data, this.target.limits, "result"),
      );
      if (!isRecord(envelope)) throw invalidReply("is not a JSON-RPC message");
      if (!fault) this.route(envelope, data.length);
      else if (envelope.id == null) throw malformedReply(fault);
      else this.requests.get(envelope.id)?.fail(malformedReply(fault));
    } catch (error) {
      // There is no telling which request the message was for, so none can count on having missed nothing.
      this.end(
        (request) => (request.isSent ? (error as A2AError) : lost(request)),
        isBinary ? CLOSE.binary : CLOSE.malformed,
      );
    }
  }

  private route(envelope: Record<string, unknown>, bytes: number): void {
    const { id, method, params, error } = envelope;
    if (method === REAUTHENTICATE) this.renewal.renew((text) => this.channel?.send(() => text));
    else if (method !== undefined) this.requests.get(isRecord(params) && params.id)?.receive(envelope, bytes);
    else if (id != null) this.requests.get(id)?.receive(envelope, bytes);
    else if (!isErrorObject(error) || readFailure(error).rule !== DUPLICATE_RULE)
      throw invalidReply("does not say which request it answers");
  }

  private broke(error: NodeJS.ErrnoException): void {
    // With several requests open, the others should not be blamed. Each is tried again if that is safe.
    const isTooLarge = error.code === "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH" && this.requests.size === 1;
    this.end(({ isSent }) =>
      isTooLarge ? replyTooLarge(this.target.limits.bytes) : connectionLost(error, !isSent),
    );
  }

  /** A server stops reading at the first message past its limit, so the largest that was sent has not run. */
  private explainClose(code: number, request: OutboundRequest): A2AError {
    if (code === CLOSE.versionNotSupported)
      return versionNotSpoken().with({ message: "The agent refused the version." });
    if (code !== CLOSE.tooLarge || request.id !== this.largest.id)
      return lost(request).with({ metadata: { closeCode: String(code) } });
    return new A2AError("REQUEST_TOO_LARGE", "The request is larger than the agent takes in one message.", {
      rule: "request.size",
      hint: "Send a large file as a URL Part.",
    });
  }

  private end(errorFor: (request: OutboundRequest) => A2AError, code: number = CLOSE.normal): void {
    if (this.isClosed) return;
    this.isClosed = true;
    clearTimeout(this.idleTimer);
    if (this.channel) this.channel.hangUp(code);
    else this.dialing.abort();
    this.events.closed();
    for (const request of [...this.requests.values()]) request.fail(errorFor(request));
  }
}

function lost({ isSent }: OutboundRequest): A2AError {
  return connectionLost(undefined, !isSent);
}
