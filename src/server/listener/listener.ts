import { createServer as createHttp1Server, type Server as Http1Server } from "node:http";
import { createServer as createHttp2Server, type Http2Server } from "node:http2";
import { createServer as createTcpServer, type Server, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer as createTlsServer, type SecureContextOptions, Server as TlsServer } from "node:tls";
import type { Upgrade } from "../../bindings/binding.ts";
import type { HttpExchange } from "../../bindings/http/exchange.ts";
import { Http2Exchange } from "../../bindings/http/http2-exchange.ts";
import { NodeExchange } from "../../bindings/http/node-exchange.ts";
import type { HostSettings } from "../settings/host.ts";
import { bind } from "./bind.ts";
import { Connections } from "./connections.ts";
import { Intake } from "./intake.ts";
import { Http1Request, upgradeExchange } from "./upgrade.ts";

export type Serve = (exchange: HttpExchange, upgrade?: Upgrade) => void;

/** The opening of HTTP/2's preface. No HTTP/1.1 request starts this way. */
const HTTP2_OPENING = "PRI";
/** Above the limit on service parameters, so that admission can refuse those with a named rule. */
const MAX_HEADER_BYTES = 64 * 1024;
const MOST_STREAMS = 1000;
/**
 * A connection whose peer cancels more streams than this is dropped. The defaults, 1,000 and then 33 a second,
 * are within reach of a client that leaves its subscriptions. Node 20 ignores these options.
 */
const RESET_LIMITS = { streamResetBurst: 10 * MOST_STREAMS, streamResetRate: MOST_STREAMS };
const SWEEP_MS = 500;
const CLOSING_POLL_MS = 10;

export function secureContextOptions({ tls, auth }: HostSettings): SecureContextOptions {
  return { ...tls, ca: auth?.mtls?.ca };
}

/** One port for HTTP/1.1 and HTTP/2, with or without TLS. */
export class Listener {
  private readonly front: Server;
  private readonly http1: Http1Server;
  private readonly http2: Http2Server;
  private readonly connections = new Connections();
  private settings: HostSettings;
  private sweeper: NodeJS.Timeout | undefined;

  constructor(settings: HostSettings, serve: Serve) {
    this.settings = settings;
    const intake = new Intake<HttpExchange>(serve);
    this.http1 = createHttp1Server(
      {
        maxHeaderSize: MAX_HEADER_BYTES,
        connectionsCheckingInterval: SWEEP_MS,
        IncomingMessage: Http1Request,
      },
      (request, response) => intake.pass(new NodeExchange(request, response)),
    );
    // Node silently drops the headers past this count. Their size is bound enough.
    this.http1.maxHeadersCount = 0;
    this.http1.on("upgrade", (request, socket, head) =>
      serve(upgradeExchange(request), { request, socket, head }),
    );

    this.http2 = createHttp2Server({
      maxHeaderListPairs: 2000,
      // In megabytes. Replies that wait for flow control count towards it, and the default is only 10.
      maxSessionMemory: 1024,
      settings: { maxConcurrentStreams: MOST_STREAMS, initialWindowSize: 2 ** 20 },
      ...RESET_LIMITS,
    });
    this.http2.on("session", (session) => {
      session.setLocalWindowSize(2 ** 23);
      this.connections.addSession(session);
    });
    this.http2.on("stream", (stream, headers) => intake.pass(new Http2Exchange(stream, headers)));

    this.front = settings.tls ? this.secureFront() : createTcpServer((socket) => this.sniff(socket));
    this.front.on("connection", (socket) => {
      socket.setNoDelay().setKeepAlive(true, this.settings.timeouts.idle);
      this.connections.addSocket(socket);
      intake.noteConnection();
    });
    this.configure(settings);
  }

  /** Resolves to the port. */
  async listen(isShortOfMemory: () => boolean): Promise<number> {
    const port = await bind(this.front, this.settings, "port");
    // It never listens itself, but enforces its timeouts only once it believes so.
    this.http1.emit("listening");
    this.sweeper = setInterval(() => {
      this.connections.sweep(this.settings.timeouts);
      this.connections.cutUploads(isShortOfMemory());
    }, SWEEP_MS).unref();
    return port;
  }

  /** Open connections are untouched. New ones get the new certificate. */
  configure(settings: HostSettings): void {
    this.settings = settings;
    const { timeouts, shedding } = settings;
    this.front.maxConnections = shedding.connections;
    this.http1.headersTimeout = Math.min(timeouts.headers, timeouts.transfer);
    this.http1.requestTimeout = timeouts.transfer;
    this.http1.keepAliveTimeout = timeouts.idle;
    if (this.front instanceof TlsServer) this.front.setSecureContext(secureContextOptions(settings));
  }

  /** Takes no more connections, and asks the open ones to bring no more requests. */
  stopAccepting(): void {
    this.front.close();
    this.connections.windDown();
  }

  /** Gives the last responses this long to leave, then cuts what is left. */
  async close(graceMs: number): Promise<void> {
    clearInterval(this.sweeper);
    const deadline = Date.now() + graceMs;
    while (this.connections.size > 0 && Date.now() < deadline) {
      // Node takes a connection for idle once its response is written, even if that has not left yet.
      if (!this.connections.hasUnsent) this.http1.closeIdleConnections();
      await sleep(CLOSING_POLL_MS);
    }
    this.connections.destroyAll();
    this.http1.close();
  }

  private secureFront(): TlsServer {
    const server = createTlsServer({
      ALPNProtocols: ["h2", "http/1.1"],
      handshakeTimeout: this.settings.timeouts.headers,
      requestCert: this.settings.auth?.mtls !== undefined,
      // A caller without a good certificate may still read the card, or sign in another way.
      rejectUnauthorized: false,
    });
    server.on("tlsClientError", (_, socket) => socket.destroy());
    return server.on("secureConnection", (socket) => {
      this.connections.addSocket(socket);
      (socket.alpnProtocol === "h2" ? this.http2 : this.http1).emit("connection", socket);
    });
  }

  /** Without TLS to name the protocol, the first bytes tell. */
  private sniff(socket: Socket): void {
    const timer = setTimeout(() => socket.destroy(), this.settings.timeouts.headers);
    const look = (): void => {
      const opening: Buffer | null = socket.read(HTTP2_OPENING.length);
      if (opening === null) return;
      if (opening.length < HTTP2_OPENING.length) return void socket.destroy();
      clearTimeout(timer);
      socket.off("readable", look).unshift(opening);
      (opening.toString("latin1") === HTTP2_OPENING ? this.http2 : this.http1).emit("connection", socket);
    };
    socket.on("readable", look).once("close", () => clearTimeout(timer));
  }
}
