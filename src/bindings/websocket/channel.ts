import type { Socket } from "node:net";
import type { WebSocket } from "ws";

/** Gives a message when its turn has come, or nothing if it is no longer wanted. It must not throw. */
export type Compose = () => string | undefined;

/** Far more than the calls of one connection, each of which waits with one message at most. */
const MOST_WAITING = 4096;
/** One would do, but after a busy spell a timer fires before the pong that came meanwhile is read. */
const MOST_UNANSWERED_PINGS = 2;

/**
 * One open connection, for either half. While the peer is behind, senders take turns, and a message is
 * composed only when it can leave. So no stream starves another, and a peer that stops reading holds one
 * message in memory, not one for each call.
 */
export class Channel {
  private readonly webSocket: WebSocket;
  private readonly socket: Socket;
  private readonly waiting: { readonly compose: Compose; readonly done: () => void }[] = [];
  private unansweredPings = 0;
  private pingToAnswer: Buffer | undefined;

  constructor(webSocket: WebSocket, socket: Socket, pingIntervalMs: number) {
    this.webSocket = webSocket;
    this.socket = socket;
    const pinger = setInterval(() => this.ping(), pingIntervalMs).unref();
    socket.on("data", () => {
      this.unansweredPings = 0;
    });
    // Not at once, or a busy stream to a fast reader would keep the event loop from everything else.
    socket.on("drain", () => setImmediate(() => this.flush()));
    webSocket.on("ping", (data) => {
      this.pingToAnswer = data;
      this.pong();
    });
    webSocket.once("close", () => {
      clearInterval(pinger);
      for (const { done } of this.waiting.splice(0)) done();
    });
  }

  get isOpen(): boolean {
    return this.webSocket.readyState === this.webSocket.OPEN;
  }

  /** Returns a promise if the message has to wait. It resolves once the message has left or never will. */
  send(compose: Compose): Promise<void> | undefined {
    if (!this.isOpen) return undefined;
    if (this.waiting.length === 0 && !this.socket.writableNeedDrain) return void this.write(compose());
    return new Promise((done) => {
      if (this.waiting.push({ compose, done }) === MOST_WAITING) this.webSocket.pause();
    });
  }

  /** Starts the closing handshake. Messages that are waiting are dropped, and `last` go in their place. */
  close(code: number, reason?: string, last: readonly string[] = []): void {
    for (const text of last) this.write(text);
    this.webSocket.resume();
    this.webSocket.close(code, reason);
  }

  /** Closes without waiting for the peer's answer or reading any more from it. */
  hangUp(code: number, reason?: string): void {
    this.close(code, reason);
    this.socket.uncork();
    this.webSocket.terminate();
  }

  private flush(): void {
    this.pong();
    while (this.isOpen && !this.socket.writableNeedDrain) {
      const next = this.waiting.shift();
      if (next === undefined) break;
      this.write(next.compose());
      next.done();
    }
    if (this.webSocket.isPaused && this.waiting.length < MOST_WAITING) this.webSocket.resume();
  }

  /** Messages that are written together leave in one system call. */
  private write(text: string | undefined): void {
    if (text === undefined || !this.isOpen) return;
    const { socket } = this;
    if (socket.writableCorked === 0) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    this.webSocket.send(text);
  }

  /** A peer that is behind cannot have seen a ping. The time that it may stay behind has a limit of its own. */
  private ping(): void {
    if (!this.isOpen || this.socket.writableNeedDrain) return;
    if (this.unansweredPings++ < MOST_UNANSWERED_PINGS) this.webSocket.ping();
    else this.webSocket.terminate();
  }

  /** Only the latest ping is owed an answer (RFC 6455, 5.5.3), so pongs cannot pile up. */
  private pong(): void {
    if (this.pingToAnswer === undefined || this.socket.writableNeedDrain) return;
    this.webSocket.pong(this.pingToAnswer);
    this.pingToAnswer = undefined;
  }
}
