// The demo agent, with any of serve's options as JSON. Three texts make it do something else.
import { pbkdf2Sync } from "node:crypto";
import { demoAgent, demoCard } from "../../../src/demo-agent.ts";
import { type AgentContext, type AgentOutput, inputRequired, serve } from "../../../src/index.ts";

async function* agent(context: AgentContext): AsyncGenerator<AgentOutput, AgentOutput> {
  if (context.text === "ask") return inputRequired("What next?");
  if (context.text === "fail") throw new Error("It was asked to fail");
  if (context.text === "compute") return pbkdf2Sync("", "", 10_000, 32, "sha256").toString("hex");
  return yield* demoAgent(context);
}

const { url } = await serve({ card: demoCard, agent, port: 0, ...JSON.parse(process.argv[2] ?? "{}") });
console.log(url);
