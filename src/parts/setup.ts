// A pipeline's options, worked out once into what its stages use.
import { Egress } from "../egress/egress.ts";
import { type Logger, SILENT } from "../protocol/logger.ts";
import type { AgentCard } from "../protocol/model.ts";
import type { BlobStore } from "./blobs.ts";
import { clamdScanner } from "./clamd.ts";
import type { Scanner } from "./hooks.ts";
import { BLOB_PATH } from "./links.ts";
import { inputModesOf, Modes, outputModesOf } from "./media-types.ts";
import { type Limits, type PartOptions, type ResolvedPolicy, resolvePolicy } from "./policy.ts";
import { SchemaSet } from "./schemas/schema-set.ts";

export interface PipelineOptions {
  readonly policy?: PartOptions | undefined;
  /** The agent's card, for its modes and schemas. Without one, every type is taken. */
  readonly card?: Partial<AgentCard> | undefined;
  /** Without it nothing is stored, and fetched files reach the agent inline. */
  readonly blobs?: BlobStore | undefined;
  /** The agent's public base URL, which links to stored files begin with. */
  readonly baseUrl?: string | undefined;
  /** Hands fetched files to the agent as bytes, for one that could not reach a link. */
  readonly inline?: boolean | undefined;
  /** For the side that sends messages. Their URLs are the receiver's to judge and to fetch. */
  readonly sender?: boolean | undefined;
  /** Supplies TLS settings and name resolution. The origins that it trusts are not trusted for Parts. */
  readonly egress?: Egress | undefined;
  /** Origins that Parts may be downloaded from, whatever their address. */
  readonly trustedOrigins?: readonly string[] | undefined;
  readonly logger?: Logger | undefined;
}

export interface Setup {
  readonly policy: ResolvedPolicy;
  readonly limits: Limits;
  readonly inputModes: Modes;
  readonly outputModes: Modes;
  readonly schemas: SchemaSet;
  readonly scanner: Scanner | undefined;
  readonly blobs: BlobStore | undefined;
  /** What this agent's links begin with, if it can give any. */
  readonly linkPrefix: string | undefined;
  readonly deliversInline: boolean;
  readonly isSender: boolean;
  /** Holds no connections: each download derives its own, and closes it. */
  readonly egress: Egress;
  readonly logger: Logger;
}

export function setUp(options: PipelineOptions): Setup {
  const { card = {}, blobs, baseUrl, logger = SILENT } = options;
  const policy = resolvePolicy(options.policy);
  const { allow, relax, scanner } = policy;
  const egress = (options.egress ?? new Egress()).derive({
    allow: {
      hosts: allow.hosts,
      ranges: relax.includes("part.url_address") ? ["0.0.0.0/0", "::/0"] : allow.ranges,
      schemes: relax.includes("part.url_scheme") ? ["http"] : allow.schemes,
      origins: options.trustedOrigins,
    },
  });
  const linkPrefix = blobs && baseUrl ? baseUrl.replace(/\/$/, "") + BLOB_PATH : undefined;
  return {
    policy,
    limits: policy.limits,
    inputModes: new Modes(inputModesOf(card)),
    outputModes: new Modes(outputModesOf(card)),
    schemas: new SchemaSet(policy.schemas, card, egress),
    scanner: scanner && ("scan" in scanner ? scanner : clamdScanner(scanner.clamd, scanner.maxSize)),
    blobs,
    linkPrefix,
    deliversInline: options.inline === true || linkPrefix === undefined,
    isSender: options.sender === true,
    egress,
    logger,
  };
}
