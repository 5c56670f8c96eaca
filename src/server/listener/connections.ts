import type { ServerHttp2Session, ServerHttp2Stream } from "node:http2";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { KiB } from "../../protocol/limits.ts";
import type { Timeouts } from "../settings/host.ts";

interface SessionState {
  /** Each with the time it began. */
  readonly streams: Map<ServerHttp2Stream, number>;
  lastUsed: number;
}

/** More than this between two sweeps is an upload, and not a call or a ping. */
const UPLOAD_BYTES = 16 * KiB;

const ignore = (): void => {};

/**
 * The open connections. Node times out slow HTTP/1.1 requests itself; this covers HTTP/2 and readers
 * that have stopped, by a periodic sweep, so that no request pays for a timer.
 */
export class Connections {
  private readonly sockets = new Set<Socket>();
  private readonly sessions = new Map<ServerHttp2Session, SessionState>();
  private readonly blockedSince = new WeakMap<Duplex, number>();
  private readSoFar: Map<Socket, number> | undefined;

  get hasUnsent(): boolean {
    return [...this.sockets].some((socket) => socket.writableLength > 0);
  }

  get size(): number {
    return this.sockets.size;
  }

  addSocket(socket: Socket): void {
    this.sockets.add(socket);
    socket.on("error", ignore).once("close", () => this.sockets.delete(socket));
  }

  addSession(session: ServerHttp2Session): void {
    const state: SessionState = { streams: new Map(), lastUsed: Date.now() };
    function forget(this: ServerHttp2Stream): void {
      state.streams.delete(this);
      state.lastUsed = Date.now();
    }
    this.sessions.set(session, state);
    session.once("close", () => this.sessions.delete(session));
    session.on("stream", (stream) => {
      state.streams.set(stream.on("close", forget), Date.now());
    });
  }

  sweep({ transfer, idle }: Timeouts): void {
    const now = Date.now();
    for (const socket of this.sockets) {
      if (this.blockedFor(socket, now) > transfer) socket.destroy();
    }
    for (const [session, { streams, lastUsed }] of this.sessions) {
      if (streams.size === 0 && now - lastUsed > idle) {
        // A polite close waits for the peer, which may never answer.
        if (session.closed) session.destroy();
        else session.close();
      }
      for (const [stream, began] of streams) {
        const isBodyLate = now - began > transfer && !stream.state.remoteClose;
        if (isBodyLate || this.blockedFor(stream, now) > transfer)
          stream.destroy(new Error("The peer is too slow"));
      }
    }
  }

  /** Refusing new calls does not stop the bodies that are already arriving from filling the memory. */
  cutUploads(isShortOfMemory: boolean): void {
    for (const [socket, read] of this.readSoFar ?? []) {
      if (isShortOfMemory && socket.bytesRead - read > UPLOAD_BYTES) socket.destroy();
    }
    this.readSoFar = isShortOfMemory
      ? new Map([...this.sockets].map((one) => [one, one.bytesRead]))
      : undefined;
  }

  /** Asks HTTP/2 peers to bring no more requests, and drops connections that never brought one. */
  windDown(): void {
    for (const session of this.sessions.keys()) session.close();
    for (const socket of this.sockets) if (socket.bytesRead === 0) socket.destroy();
  }

  destroyAll(): void {
    for (const session of this.sessions.keys()) session.destroy();
    for (const socket of this.sockets) socket.destroy();
  }

  private blockedFor(output: Duplex, now: number): number {
    const since = this.blockedSince.get(output);
    if (output.writableLength === 0) {
      if (since !== undefined) this.blockedSince.set(output, Number.POSITIVE_INFINITY);
      return 0;
    }
    if (since === undefined)
      output.on("drain", () => this.blockedSince.set(output, Number.POSITIVE_INFINITY));
    const earliest = Math.min(since ?? now, now);
    this.blockedSince.set(output, earliest);
    return now - earliest;
  }
}
