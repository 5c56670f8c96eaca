import { z } from "zod";
import { brokerLogin } from "../bindings/mqtt/settings.ts";
import { credentialsSchema, HEADER_NAME, HEADER_VALUE } from "../negotiation/credentials/settings.ts";
import { policySchema } from "../negotiation/policy.ts";
import { duration, timeoutSetting } from "../protocol/settings/pieces.ts";

export const parametersSetting = z
  .record(
    z.string().regex(HEADER_NAME, "must be a header's name"),
    z.string().regex(HEADER_VALUE, "must be one line of ASCII text"),
  )
  .transform((given) =>
    Object.fromEntries(Object.entries(given).map(([name, value]) => [name.toLowerCase(), value])),
  );

/** How an agent is reached. `connect` and a gateway's upstream take the same settings. */
export const linkSettings = z.strictObject({
  policy: policySchema.optional().describe("The terms on which the agent may be reached."),
  credentials: credentialsSchema.optional().describe("Applied as the agent's card says."),
  broker: brokerLogin.optional().describe("The login at an MQTT broker. The agent never sees it."),
  binding: z
    .string()
    .min(1)
    .optional()
    .describe(
      "Speak only this binding: JSONRPC, HTTP+JSON, GRPC, an experimental one such as websocket, or a URI.",
    ),
  version: z.enum(["0.3", "1.0"]).optional().describe("Speak only this protocol version."),
  parameters: parametersSetting
    .optional()
    .describe("Service parameters (headers) for every call. Secrets belong in credentials."),
  timeout: timeoutSetting
    .prefault("5m")
    .describe("The longest wait for an answer. A stream that is silent for this long is opened again."),
  reconnectTimeout: duration
    .prefault("30s")
    .describe("How long to keep trying when contact with a running task is lost."),
  legacyFileBytes: z
    .enum(["raw", "base64"])
    .optional()
    .describe(
      "How the agent writes files in 0.3 gRPC and REST: raw for the JS SDK, base64 for Python and Go.",
    ),
});
