// The seam between the core and its wires. A binding decodes, encodes and frames; it checks nothing.
import type { X509Certificate } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import type { Egress } from "../egress/egress.ts";
import type { Identity } from "../protocol/caller.ts";
import type { A2AError } from "../protocol/errors.ts";
import type { WireLimits } from "../protocol/limits.ts";
import type { Logger } from "../protocol/logger.ts";
import type { AgentCard } from "../protocol/model.ts";
import type { Call, Invoke, Operation, RequestOf, ResultOf } from "../protocol/operations.ts";
import type { ProtocolVersion } from "../protocol/parameters.ts";
import type { MaybePromise } from "../protocol/values.ts";
import type { HttpExchange } from "./http/exchange.ts";
import type { BrokerLogin } from "./mqtt/settings.ts";

/** What a peer puts in the bytes field of 0.3's protobuf schema: the file, or its base64 text. */
export type LegacyFileBytes = "raw" | "base64";

/** A call as it comes off a wire. Some members are getters, so it cannot be copied by spreading. */
export interface InboundCall extends Call {
  /** The binding's name in Agent Cards. */
  readonly binding: string;
  /** The version whose spelling the request is in, whatever it claims. Known once the operation is. */
  readonly version: ProtocolVersion;
  /** The encoded size of the request. Known once it has been read. */
  readonly bytes: number;
  readonly remoteAddress?: string | undefined;
  /** The caller's certificate, or null if it sent one that the listener's authorities do not vouch for. */
  readonly certificate?: X509Certificate | null | undefined;
  /** Its connection can renew credentials, and closes when they lapse, so a stream is not held to the first ones. */
  readonly renewsCredentials?: boolean;
  /** For a wire that may deliver a request twice: the same both times, and for no other request. */
  readonly deliveryId?: string | undefined;
  /** The caller makes up the ids of its new tasks, which are then kept as aliases. */
  readonly namesTasks?: boolean | undefined;
}

/** All that the server half of a binding sees of the server. */
export interface Endpoint {
  readonly limits: WireLimits;
  /** How long a stream may stay silent before the binding sends a sign of life. */
  readonly keepAliveMs: number;
  /** How 0.3 callers fill the bytes field. Unset, each is taken to do as the SDK of its language does. */
  readonly legacyFileBytes?: LegacyFileBytes | undefined;
  /** The agent has stopped or been removed, so a connection that outlasts its calls must not stay with it. */
  readonly isStopped: boolean;
  /** The ways to sign in, as the card names them, for a binding that takes credentials in a message. */
  securitySchemes(): Promise<AgentCard["securitySchemes"]>;
  /** Comes first, so that a stranger cannot make the server read a body. */
  identify(call: InboundCall): MaybePromise<Identity>;
  /** Runs every check and then the operation. `decode` is called, at most once, among those checks. */
  handle<Op extends Operation>(
    operation: Op,
    decode: () => RequestOf<Op>,
    call: InboundCall,
    identity: Identity,
  ): Promise<ResultOf<Op>>;
  /** Every error passes through here, once, on its way to the wire. The result is safe to send. */
  disclose(error: unknown, call: InboundCall): A2AError;
}

/** An agent at one address, for bindings that have to announce it or listen for it. */
export interface Site {
  readonly name: string;
  readonly endpoint: Endpoint;
  readonly logger: Logger;
  card(): Promise<AgentCard>;
}

export interface BindingServer {
  readonly name: string;
  readonly versions: readonly ProtocolVersion[];
  /** Its calls carry no URL path, so among several agents only the tenant can pick one. */
  readonly routesByTenant?: boolean;
  /** The address to advertise for the agent `agentName`, whose HTTP paths start at `base`. */
  address(base: URL, agentName: string): string;
  /** Answers the exchange and returns true, or returns false at once if it is not this binding's. */
  serve?(exchange: HttpExchange, endpoint: Endpoint): boolean;
  /** The same for an HTTP/1.1 upgrade. The exchange can still refuse it with an ordinary response. */
  upgrade?(exchange: HttpExchange, raw: Upgrade, endpoint: Endpoint): boolean;
  /** Starts serving an agent by means other than the server's port. Resolves to a function that stops. */
  attach?(site: Site): Promise<() => Promise<void>>;
  /** Ends the connections that the binding itself holds, after running calls have drained. */
  close?(): Promise<void>;
}

export interface Upgrade {
  readonly request: IncomingMessage;
  readonly socket: Duplex;
  readonly head: Buffer;
}

/** One interface of a remote agent. */
export interface Target {
  readonly url: URL;
  readonly version: ProtocolVersion;
  readonly egress: Egress;
  /** Bounds on each reply or event. */
  readonly limits: WireLimits;
  /** How this peer fills 0.3's protobuf bytes field. SDKs disagree, so if it is unset a file in doubt is refused. */
  readonly legacyFileBytes?: LegacyFileBytes | undefined;
  /**
   * For a connection that outlasts the token it was opened with: gives an Authorization value to replace
   * that one, and its scheme's name in the card. Unset where credentials are passed on for someone else.
   */
  readonly renewToken?: ((authorization: string) => Promise<RenewedToken | undefined>) | undefined;
  /** The caller's login at a broker, which is for the broker that it names and no other. */
  readonly broker?: BrokerLogin | undefined;
  /** Shows each wire message, without credentials, to a debugging tool. */
  readonly onWire?: ((direction: "sent" | "received", message: string) => void) | undefined;
  /** Is told how many bytes of a large request the connection has taken, on the standard bindings. */
  readonly onUpload?: ((sent: number, total: number) => void) | undefined;
}

export interface RenewedToken {
  readonly scheme: string;
  readonly authorization: string;
}

/**
 * The client half. It sends `call.parameters` as they are, adding the target's version if they name none.
 * It never sends a message twice, and rejects only with an A2AError of one of three kinds: marked `unsent`
 * when the request provably never left, the peer's own by `isAnswer`, or else of unknown outcome.
 */
export interface Transport {
  readonly invoke: Invoke;
  close(): Promise<void>;
}

export interface BindingClient {
  readonly name: string;
  readonly versions: readonly ProtocolVersion[];
  /** Connects on the first call, and again whenever the connection has been lost. */
  open(target: Target): Transport;
}
