// What goes into a negotiation, and what comes out.
import type { Allowance } from "../egress/guard.ts";
import type { ProtocolVersion } from "../protocol/parameters.ts";
import type { Refusal } from "./refusal.ts";

export const FEATURES = ["streaming", "pushNotifications", "extendedAgentCard"] as const;
export type Feature = (typeof FEATURES)[number];

/** Weakest first. `other` is a scheme that the card leaves undefined, or that Parley does not implement. */
export const SCHEME_KINDS = [
  "none",
  "other",
  "basic",
  "apiKey",
  "bearer",
  "oauth2",
  "openIdConnect",
  "mutualTls",
] as const;
export type SchemeKind = (typeof SCHEME_KINDS)[number];

/** What one job cannot do without. Whatever is only convenient is left out, and used if it is there. */
export interface Needs {
  /** The agent must take every one of these. */
  readonly inputModes?: readonly string[] | undefined;
  /** The agent must give at least one of these. */
  readonly outputModes?: readonly string[] | undefined;
  /** Holds the job to this skill's modes and security requirements. */
  readonly skill?: string | undefined;
  readonly features?: readonly Feature[] | undefined;
  readonly extensions?: readonly string[] | undefined;
  /** The job follows a task as it runs: by streaming, or else by polling. */
  readonly updates?: boolean | undefined;
  /** How late an update may arrive. Replaces the policy's `latencyBudget`. */
  readonly latencyBudgetMs?: number | undefined;
}

export interface BindingAbility {
  /** As cards name it: `JSONRPC`, `HTTP+JSON`, `GRPC` or a custom binding's URI. */
  readonly name: string;
  /** What settings may call it in place of a URI, in lower case. A card may not. */
  readonly shortName?: string | undefined;
  readonly versions: readonly ProtocolVersion[];
  /** The URL schemes it dials, such as `ws` and `wss`. The default is `http` and `https`. */
  readonly schemes?: readonly string[] | undefined;
}

/** Which credentials a client holds, without their secrets. */
export interface HeldCredentials {
  /** True for one key that fits any API key scheme, or the names of the schemes that have one. */
  readonly apiKey?: true | readonly string[] | undefined;
  readonly bearer?: boolean | undefined;
  readonly basic?: boolean | undefined;
  readonly oauth2?: { readonly tokenUrl?: string | undefined } | undefined;
  readonly tls?: boolean | undefined;
  /** Names of headers that are sent as given, in lower case. */
  readonly headers?: readonly string[] | undefined;
  /** Origins that they were given for, besides the one typed. */
  readonly origins?: readonly string[] | undefined;
  /** Requirements are met by passing on each caller's own credentials. */
  readonly forwarded?: boolean | undefined;
}

/** What the client implements. */
export interface Abilities {
  readonly bindings: readonly BindingAbility[];
  /** The default is all of them. */
  readonly features?: readonly Feature[] | undefined;
  /** What it can send, and what it can read. The default is anything. */
  readonly inputModes?: readonly string[] | undefined;
  readonly outputModes?: readonly string[] | undefined;
  /** URIs it understands. `forwarded` leaves extensions, required ones too, to the callers behind it. */
  readonly extensions?: readonly string[] | "forwarded" | undefined;
  /** Leave out to ask what would be needed, as if any credential could be had. `{}` holds none. */
  readonly credentials?: HeldCredentials | undefined;
}

/** One of the card's security schemes, and how it will be met. */
export interface ChosenScheme {
  readonly name: string;
  readonly kind: SchemeKind;
  /** The service parameter that carries it: a header, or `?name` for a member of the query. */
  readonly parameter?: string;
  /** The cookie's name, when `parameter` is `cookie`. */
  readonly cookie?: string;
  /** The credential that meets it. Absent when it is forwarded, or when none were stated. */
  readonly using?: "apiKey" | "bearer" | "basic" | "oauth2" | "tls" | "headers";
  readonly scopes?: readonly string[];
  /** Where tokens come from: a token endpoint, or a discovery document that names one. */
  readonly issuer?: { readonly url: string; readonly discovery: boolean; readonly allow: Allowance };
}

export interface Security {
  /** The agent admits nobody without credentials. */
  readonly required: boolean;
  /** False at an origin that the credentials were not given for: nothing secret goes there. */
  readonly sendsCredentials: boolean;
  /** The requirement chosen. All of its schemes apply together. */
  readonly schemes: readonly ChosenScheme[];
  /** When forwarding: every service parameter of a caller's that may carry a credential for the agent. */
  readonly forwarded: readonly string[];
}

/** One way to reach the agent. */
export interface Route {
  /** `protocolVersion` is the text to send as A2A-Version. `tenant` goes into every request. */
  readonly interface: {
    readonly url: string;
    readonly protocolBinding: string;
    readonly protocolVersion: string;
    readonly tenant?: string;
  };
  /** The absolute URL to dial. For gRPC its scheme is `http` or `https`. */
  readonly url: string;
  readonly dialect: ProtocolVersion;
  readonly encrypted: boolean;
  /** What the agent puts in the bytes field of 0.3's protobuf form, where that is used and it is known. */
  readonly fileBytes?: "raw" | "base64";
  /** What an Egress must allow in order to dial `url`. */
  readonly allow: Allowance;
  readonly security: Security;
}

/** Whether a card is signed, and whether a key that policy trusts vouches for it. */
export type SignatureStatus = "none" | "unverified" | "verified";

/** All that is needed to go on with a task. It is plain JSON, holds no secret, and outlives the process. */
export interface Terms extends Route {
  /** Equal for equal terms. */
  readonly id: string;
  /** What may be tried when the first route fails, in order. */
  readonly alternatives: readonly Route[];
  readonly features: Readonly<Record<Feature, boolean>>;
  /** Present when polling may stand in for a stream. */
  readonly polling?: { readonly intervalMs: number };
  /** To send in A2A-Extensions. */
  readonly extensions: readonly string[];
  /** The agent declares that a message sent twice runs once. */
  readonly deduplicates: boolean;
  /** The agent declares that a stream can be resumed from an event's number. */
  readonly resumes: boolean;
  readonly inputModes: readonly string[];
  readonly outputModes: readonly string[];
  /** The client refuses to send a message larger than this. */
  readonly maxContentBytes?: number;
  readonly signature: SignatureStatus;
}

export interface Contract extends Terms {
  readonly matrix: readonly MatrixRow[];
}

/** One candidate, and what became of it. Its texts are safe to print. */
export interface MatrixRow {
  readonly axis: "interface" | "security" | "input" | "output" | "feature" | "extension" | "signature";
  readonly subject: string;
  /** By the agent, the client and policy, in turn. */
  readonly offered: boolean;
  readonly supported: boolean;
  readonly allowed: boolean;
  readonly chosen: boolean;
  readonly reason: string;
}

export type Outcome =
  | { readonly contract: Contract; readonly refusal?: undefined }
  | { readonly contract?: undefined; readonly refusal: Refusal };
