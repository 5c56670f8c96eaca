import { createHash } from "node:crypto";
import type { Binding } from "../test/support/peer-basics.ts";

/** A Part as JSON writes it. */
export type WirePart = { text: string } | { data: unknown } | { raw: string; mediaType: string };

/** Parley is to be so many times cheaper than the SDK, or at most so many times dearer than the floor. */
export type Target = { readonly timesSdk: number } | { readonly timesFloor: number };

export interface Workload {
  readonly title: string;
  /** The process whose cost is measured. */
  readonly role: "server" | "client" | "gateway";
  readonly binding: Binding;
  readonly store: "memory" | "sqlite";
  readonly part: WirePart;
  /** Asks for a stream that repeats the Part so many times. */
  readonly chunks?: number;
  readonly inFlight: number;
  /** V8 compiles by the number of calls, so a warm-up of fixed length would leave a slow contender cold. */
  readonly warmUpCalls: number;
  readonly target: Target;
}

export const TEXT = "The quick brown fox jumps over the lazy dog. ".repeat(5).slice(0, 200);

const ROWS = Array.from({ length: 200 }, (_, id) => ({
  id,
  name: `item-${id}`,
  price: id + 0.25,
  active: id % 2 === 0,
}));

const NOISE = createHash("shake256", { outputLength: 1024 * 1024 }).digest("base64");

const SMALL = {
  role: "server",
  binding: "JSONRPC",
  store: "memory",
  part: { text: TEXT },
  inFlight: 32,
  // Enough for compilation to settle, and to fill Parley's memory store so that evicting is part of the cost.
  warmUpCalls: 25_000,
} as const;

export const WORKLOADS: Readonly<Record<string, Workload>> = {
  jsonrpc: { ...SMALL, title: "200-byte text, JSON-RPC", target: { timesSdk: 4 } },
  rest: { ...SMALL, title: "200-byte text, REST", binding: "HTTP+JSON", target: { timesSdk: 4 } },
  grpc: { ...SMALL, title: "200-byte text, gRPC", binding: "GRPC", target: { timesSdk: 2.5 } },
  sqlite: {
    ...SMALL,
    title: "200-byte text on SQLite",
    store: "sqlite",
    warmUpCalls: 8000,
    target: { timesSdk: 8 },
  },
  data: {
    ...SMALL,
    title: "200-row data Part",
    part: { data: { rows: ROWS } },
    warmUpCalls: 200,
    target: { timesSdk: 6 },
  },
  file: {
    ...SMALL,
    title: "1 MiB raw Part",
    part: { raw: NOISE, mediaType: "application/octet-stream" },
    warmUpCalls: 32,
    target: { timesSdk: 4 },
  },
  "stream-100": {
    ...SMALL,
    title: "Stream of 100 chunks",
    chunks: 100,
    warmUpCalls: 100,
    target: { timesSdk: 15 },
  },
  // One such stream costs an SDK seconds, so 32 at once would make each round last a minute or more.
  "stream-1000": {
    ...SMALL,
    title: "Stream of 1,000 chunks",
    chunks: 1000,
    inFlight: 2,
    warmUpCalls: 2,
    target: { timesSdk: 100 },
  },
  client: { ...SMALL, title: "Client, per call", role: "client", target: { timesSdk: 4 } },
  gateway: {
    ...SMALL,
    title: "Gateway hop, default store",
    role: "gateway",
    store: "sqlite",
    target: { timesFloor: 2.5 },
  },
};
