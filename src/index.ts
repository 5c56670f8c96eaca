// The public library.

export { toHtml } from "./check/formats/html.ts";
export { toJUnit } from "./check/formats/junit.ts";
export { resultHash } from "./check/normalise.ts";
export { checkAgent } from "./check/on-demand.ts";
export type { Progress as CheckProgress, Report as CheckReport } from "./check/report.ts";
export type { CheckAgentOptions } from "./check/settings.ts";
export type { CallOptions, Client, SendOptions } from "./client/client.ts";
export { type ConnectOptions, connect } from "./client/connect.ts";
export type { Input } from "./client/messages.ts";
export { type Reply, textOf } from "./client/reply.ts";
export type { TaskStream } from "./client/task-stream.ts";
export type { Gateway, GatewayAgent, GatewayOptions } from "./gateway/gateway.ts";
export { discover } from "./negotiation/card/discover.ts";
export type { Finding } from "./negotiation/card/findings.ts";
export { lintCard } from "./negotiation/card/lint.ts";
export { readCard } from "./negotiation/card/read.ts";
export { publicKeySet, type SigningKey, signCard, verifyCard } from "./negotiation/card/signature.ts";
export type { Contract, Needs } from "./negotiation/contract.ts";
export type { Credentials } from "./negotiation/credentials/settings.ts";
export type { Baseline, BaselineStore, Downgrade } from "./negotiation/downgrade.ts";
export type { NegotiationEvent } from "./negotiation/events.ts";
export type { Policy } from "./negotiation/policy.ts";
export { createHandler, readGatewayConfig, serve, startGateway } from "./on-demand.ts";
export { type CheckOptions, type CheckResult, checkParts } from "./parts/check.ts";
export { explain } from "./parts/explain.ts";
export type { Conversion, CustomRule, PartContext, Scanner } from "./parts/hooks.ts";
export type { Content, OutgoingFile, Pipeline, Verdict } from "./parts/inspection.ts";
export { createPipeline, type PipelineOptions } from "./parts/pipeline.ts";
export type { PartOptions, PartPolicy } from "./parts/policy.ts";
export { dataPart, filePart, textPart } from "./parts/sending.ts";
export type { Caller, Identity } from "./protocol/caller.ts";
export { A2AError, type Reason } from "./protocol/errors.ts";
export type { Logger } from "./protocol/logger.ts";
export * from "./protocol/model.ts";
export type { JsonObject, JsonValue } from "./protocol/values.ts";
export { generateApiKey, hashApiKey } from "./server/access/api-keys.ts";
export type { Handler, HandlerOptions } from "./server/handler.ts";
export type { Card, ServeOptions, Server } from "./server/serve.ts";
export type { CustomAuth } from "./server/settings/auth.ts";
export {
  type Agent,
  type AgentContext,
  type AgentOutput,
  type ArtifactOptions,
  artifact,
  authRequired,
  completed,
  failed,
  inputRequired,
  type Parts,
  rejected,
  reply,
  working,
} from "./tasks/agent.ts";
