import { once } from "node:events";
import { type ClientHttp2Session, connect } from "node:http2";
import { isEncrypted, portOf } from "../../egress/guard.ts";
import { A2AError } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";
import type { Target } from "../binding.ts";
import { transportClosed } from "../failures.ts";

const GREETING_TIMEOUT_MS = 10_000;
/** HTTP/2's default of 64 KiB would make a large Part wait for a round trip many times over. */
const STREAM_WINDOW = 1 * MiB;
const CONNECTION_WINDOW = 16 * MiB;
/** In megabytes. Past it Node refuses streams, and its default is less than one large request. */
const SESSION_MEMORY = 4096;
/** Servers take a burst of about 1,000 canceled streams for an attack, and cut the calls beside them. */
const MOST_RESETS = 900;

/** One HTTP/2 connection. It keeps the process alive only while it carries a call. */
export class Connection {
  readonly session: ClientHttp2Session;
  private calls = 0;
  private resets = 0;

  constructor(session: ClientHttp2Session) {
    this.session = session;
    session.unref();
  }

  /** False after a GOAWAY, and while the peer's limit on streams or on resets could be reached. */
  get hasRoom(): boolean {
    const { session, calls, resets } = this;
    const mostCalls = Math.min(session.remoteSettings.maxConcurrentStreams || 1, MOST_RESETS - resets);
    return !session.closed && !session.destroyed && calls < mostCalls;
  }

  acquire(): void {
    if (this.calls++ === 0) this.session.ref();
  }

  release(wasReset: boolean): void {
    if (wasReset) this.resets++;
    if (--this.calls > 0) return;
    this.session.unref();
    if (this.resets >= MOST_RESETS) this.session.close();
  }
}

/** The connections to one target. It opens another only when none has room. */
export class Channel {
  private readonly target: Target;
  private readonly connections = new Set<Connection>();
  private connecting: Promise<void> | undefined;
  private isClosed = false;

  constructor(target: Target) {
    this.target = target;
  }

  available(): Connection | undefined {
    for (const connection of this.connections) if (connection.hasRoom) return connection;
    return undefined;
  }

  /** Rejects with an error marked `unsent`. */
  grow(): Promise<void> {
    this.connecting ??= this.connect().finally(() => {
      this.connecting = undefined;
    });
    return this.connecting;
  }

  close(): void {
    this.isClosed = true;
    for (const { session } of this.connections) session.destroy();
  }

  private async connect(): Promise<void> {
    const { url, egress } = this.target;
    const socket = await egress.connect(url, "h2");
    const session = connect(`${isEncrypted(url) ? "https" : "http"}://${url.hostname}:${portOf(url)}`, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: STREAM_WINDOW },
      maxSessionMemory: SESSION_MEMORY,
    });
    const gone = new AbortController();
    // Each stream of a failed session reports the failure itself.
    session.on("error", () => {}).on("close", () => gone.abort());
    const timer = setTimeout(() => gone.abort(), GREETING_TIMEOUT_MS);
    try {
      // No request leaves before the peer has shown that it speaks HTTP/2, so it can go elsewhere if not.
      await once(session, "remoteSettings", { signal: gone.signal });
      if (this.isClosed) throw transportClosed(true);
      session.setLocalWindowSize(CONNECTION_WINDOW);
    } catch (cause) {
      session.destroy();
      const details = { rule: "transport.http2", unsent: true, cause };
      throw new A2AError("UNAVAILABLE", "The agent's gRPC address did not answer in HTTP/2.", details);
    } finally {
      clearTimeout(timer);
    }
    const connection = new Connection(session);
    this.connections.add(connection);
    session.on("close", () => this.connections.delete(connection));
  }
}
