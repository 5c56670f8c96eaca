import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { createRequire } from "node:module";
import { isIP, type LookupFunction, connect as openTcp, type Socket, type TcpNetConnectOpts } from "node:net";
import {
  createSecureContext,
  connect as openTls,
  type SecureContext,
  type SecureContextOptions,
} from "node:tls";
import type { Agent, Dispatcher } from "undici";
import { A2AError } from "../protocol/errors.ts";
import { hostOf } from "./addresses.ts";
import { AddressGuard, type Allowance, isEncrypted, portOf } from "./guard.ts";

export interface EgressOptions {
  readonly allow?: Allowance | undefined;
  /** Authorities to trust in place of the system's, and a client certificate. */
  readonly tls?: Pick<SecureContextOptions, "ca" | "cert" | "key"> | undefined;
  readonly connectTimeoutMs?: number | undefined;
  /** Replaces the system resolver. */
  readonly resolve?: ((host: string) => Promise<readonly string[]>) | undefined;
  /** Replaces `net.connect`. The address it ends up connected to is checked all the same. */
  readonly dial?: ((options: TcpNetConnectOpts) => Socket) | undefined;
}

const CONNECT_TIMEOUT_MS = 10_000;

/** It is slow to load, and many programs never send a request. */
function loadUndici(): typeof import("undici") {
  return createRequire(import.meta.url)("undici");
}

async function resolveBySystem(host: string): Promise<string[]> {
  return (await lookup(host, { all: true })).map(({ address }) => address);
}

/**
 * The one way out. Each connection resolves its name once, checks every address, dials only those, and
 * checks again where it landed. A failure to connect is an A2AError marked `unsent`.
 */
export class Egress {
  readonly guard: AddressGuard;
  private readonly options: EgressOptions;
  private pool: Agent | undefined;
  private secureContext: SecureContext | undefined;

  constructor(options: EgressOptions = {}) {
    this.options = options;
    this.guard = new AddressGuard(options.allow);
  }

  /** Pooled HTTP/1.1 over guarded connections. It follows no redirects and sets no time limit on replies. */
  get dispatcher(): Dispatcher {
    this.pool ??= new (loadUndici().Agent)({
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: ({ protocol, host }, done) => {
        this.connect(new URL(`${protocol}//${host}`), "http/1.1").then(
          (socket) => done(null, socket),
          (error: Error) => done(error, null),
        );
      },
    });
    return this.pool;
  }

  /** A separate way out with some options changed. It has its own connections, and its own `close`. */
  derive({ allow, tls, ...changes }: EgressOptions): Egress {
    const { options } = this;
    return new Egress({
      ...options,
      ...changes,
      allow: { ...options.allow, ...allow },
      tls: { ...options.tls, ...tls },
    });
  }

  /** A connected socket, with TLS if the scheme says so. */
  async connect(url: URL, alpn?: string): Promise<Socket> {
    this.guard.checkUrl(url, [url.protocol]);
    const signal = AbortSignal.timeout(this.options.connectTimeoutMs ?? CONNECT_TIMEOUT_MS);
    const host = hostOf(url);
    const dial = this.options.dial ?? openTcp;
    let socket = dial({
      host,
      port: portOf(url),
      lookup: this.lookupFor(url),
      noDelay: true,
      keepAlive: true,
    });
    try {
      await once(socket, "connect", { signal });
      this.guard.checkAddress(url, socket.remoteAddress as string);
      if (isEncrypted(url)) {
        this.secureContext ??= createSecureContext(this.options.tls);
        const { secureContext } = this;
        const servername = isIP(host) ? undefined : host;
        socket = openTls({
          socket,
          host,
          servername,
          secureContext,
          ALPNProtocols: alpn ? [alpn] : undefined,
        });
        await once(socket, "secureConnect", { signal });
      }
      return socket;
    } catch (cause) {
      socket.destroy();
      throw cause instanceof A2AError ? cause : unreachable(cause, signal.aborted);
    }
  }

  async close(): Promise<void> {
    const { pool } = this;
    this.pool = undefined;
    await pool?.destroy();
  }

  private lookupFor(url: URL): LookupFunction {
    const resolveAndCheck = async (host: string): Promise<{ address: string; family: number }[]> => {
      const addresses = await (this.options.resolve ?? resolveBySystem)(host);
      if (addresses.length === 0) throw new Error(`${host} has no address`);
      for (const address of addresses) this.guard.checkAddress(url, address);
      return addresses.map((address) => ({ address, family: isIP(address) }));
    };
    return (host, { all }, done) => {
      resolveAndCheck(host).then(
        (found) => (all ? done(null, found) : done(null, found[0]?.address ?? "", found[0]?.family)),
        (error: Error) => done(error, []),
      );
    };
  }
}

// The address is left to the log: a gateway's callers must not learn where its upstream is.
function unreachable(cause: unknown, timedOut: boolean): A2AError {
  const code = timedOut ? "ETIMEDOUT" : (cause as NodeJS.ErrnoException).code;
  return new A2AError("UNAVAILABLE", `Could not connect${code ? ` (${code})` : ""}.`, {
    rule: "egress.unreachable",
    unsent: true,
    cause,
  });
}
