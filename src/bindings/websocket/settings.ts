import { z } from "zod";
import { timeoutSetting } from "../../protocol/settings/pieces.ts";

/** The binding's name in Agent Cards, as the A2A project's experimental specification gives it. */
export const WEBSOCKET = "https://a2a-protocol.org/bindings/experimental-websocket/v1";

const limits = z.strictObject({
  calls: z.int().min(1).default(256).describe("Requests and streams in progress on one connection."),
  idleTimeout: timeoutSetting.prefault("5m").describe("How long a connection may have no request or stream."),
  signInTimeout: timeoutSetting
    .prefault("10s")
    .describe("How long a browser has to send ws/Authenticate, where credentials are needed."),
});

export type WebSocketSettings = z.output<typeof limits>;

export const websocketSettings = z
  .union([z.boolean(), limits])
  .transform((given) => (given === true ? limits.parse({}) : given))
  .describe("Also serve the experimental WebSocket binding, at /ws on the same port.");
