import { z } from "zod";
import type { BindingServer } from "../../bindings/binding.ts";
import { experimentalSettings } from "../../bindings/experimental.ts";
import type { Logger } from "../../protocol/logger.ts";
import { byteSize, duration } from "../../protocol/settings/pieces.ts";
import { authOptions, authSettings, httpUrl, pem } from "./auth.ts";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

const address = z
  .string()
  .min(1)
  .overwrite((text) => text.toLowerCase().replace(/^\[|\]$/g, ""))
  .default("127.0.0.1");
const port = z.int().min(0).max(65_535);
const timeout = duration.refine((ms) => ms > 0 && ms <= LONGEST_TIMER_MS, "must be from 1ms to 24d");
const baseUrl = httpUrl.refine((url) => !/[?#]|\/\/[^/]*@/.test(url), "must have no query, fragment or user");

const timeouts = z.strictObject({
  headers: timeout.prefault("10s").describe("To finish the handshake, and to send a request's headers."),
  transfer: timeout.prefault("5m").describe("To send a request's body, or to take up a waiting response."),
  idle: timeout.prefault("75s").describe("How long a connection may have no request."),
  keepAlive: timeout
    .prefault("15s")
    .describe("How long a stream stays silent before it gets a sign of life."),
  drain: timeout.prefault("20s").describe("How long running tasks get to finish when the server stops."),
});

const shedding = z.strictObject({
  connections: z.int().min(1).default(50_000).describe("Open connections. Further ones are closed."),
  calls: z.int().min(1).default(20_000).describe("Calls and streams in progress."),
  memory: byteSize.optional().describe("Heap and buffers. By default, 80% of what the process can have."),
  eventLoopDelay: timeout
    .prefault("2s")
    .describe("How far the event loop, or a store, may keep falling behind."),
});

const tracing = z.strictObject({
  endpoint: httpUrl
    .optional()
    .describe("An OTLP/HTTP traces URL. Without it, spans go to the application's own OpenTelemetry SDK."),
  headers: z.record(z.string(), z.string()).optional().describe("Sent to the endpoint."),
  serviceName: z.string().min(1).default("parley"),
  sampleRatio: z.number().min(0).max(1).default(1).describe("For calls that arrive without a trace."),
});

/** The settings that all agents on a port share. */
export const hostSettings = z.strictObject({
  host: address.describe("The address to listen on. Any but loopback needs auth or anonymous."),
  port: port.default(8080),
  publicUrl: baseUrl
    .refine((url) => !["0.0.0.0", "[::]"].includes(URL.parse(url)?.hostname ?? ""), {
      error: "must be an address that callers can reach, not a wildcard",
    })
    .overwrite((url) => (URL.parse(url)?.href ?? url).replace(/\/+$/, ""))
    .optional()
    .describe("Where callers reach this server, path prefix included. By default, where they asked."),
  tls: z
    .strictObject({
      cert: pem.describe("The certificate chain, as PEM text."),
      key: pem.describe("The private key, as PEM text."),
    })
    .optional(),
  auth: authSettings.optional().describe("How callers sign in. Any one method is enough."),
  anonymous: z.boolean().default(false).describe("States that callers without credentials are wanted."),
  cors: z
    .array(baseUrl.refine((url) => URL.parse(url)?.pathname === "/", "must be an origin, with no path"))
    .default([])
    .describe("Origins of the web pages that may call the agents."),
  bindings: z
    .array(z.enum(["JSONRPC", "HTTP+JSON", "GRPC"]))
    .default(["JSONRPC", "HTTP+JSON", "GRPC"])
    .describe("The standard bindings to serve, in order of preference."),
  ...experimentalSettings,
  legacyFileBytes: z
    .enum(["raw", "base64"])
    .optional()
    .describe("How 0.3 callers fill protobuf's bytes field. By default, judged from their user agent."),
  timeouts: timeouts.prefault({}),
  shedding: shedding.prefault({}).describe("Past any of these, new calls are told to come back later."),
  operator: z
    .strictObject({
      host: address,
      port: port.optional().describe("By default 7279, or a free one if that is taken."),
    })
    .optional()
    .describe("A separate port for metrics, health, readiness and the gateway's console."),
  tracing: tracing.optional().describe("Turns on OpenTelemetry traces."),
  logLevel: z.enum(["debug", "info", "warn", "error", "silent"]).default("info"),
});

/** The same, with what only code can give. */
export const hostOptions = hostSettings.extend({
  auth: authOptions.optional(),
  /** Replaces the JSON log on standard error. */
  logger: z.custom<Logger>().optional(),
  /** Served after the standard ones. */
  extraBindings: z.array(z.custom<BindingServer>()).default([]),
});

export type HostSettings = z.output<typeof hostOptions>;
export type Timeouts = HostSettings["timeouts"];
export type TracingSettings = z.output<typeof tracing>;
