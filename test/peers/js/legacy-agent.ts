// An agent on the official JavaScript SDK 0.3.
import { randomUUID } from "node:crypto";
import type { AgentCard, Message, TaskState } from "a2a-sdk-0.3";
import {
  type AgentExecutor,
  DefaultRequestHandler,
  type ExecutionEventBus,
  InMemoryTaskStore,
  type RequestContext,
} from "a2a-sdk-0.3/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "a2a-sdk-0.3/server/express";
import { A2AService, grpcService } from "a2a-sdk-0.3/server/grpc";
import { type Binding, PEER_CARD, type RunningAgent } from "../../support/peer-basics.ts";
import { startSdkHost } from "../../support/sdk-host.ts";

type Ids = { contextId: string; taskId: string };

function agentSays(text: string, ids: Partial<Ids>): Message {
  return { kind: "message", messageId: randomUUID(), role: "agent", parts: [{ kind: "text", text }], ...ids };
}

function report(bus: ExecutionEventBus, ids: Ids, state: TaskState, text?: string): void {
  const status = { state, message: text ? agentSays(text, ids) : undefined };
  bus.publish({ kind: "status-update", ...ids, status, final: state !== "working" });
}

class EchoExecutor implements AgentExecutor {
  readonly #waiting = new Map<string, () => void>();

  async execute(
    { taskId, contextId, task, userMessage }: RequestContext,
    bus: ExecutionEventBus,
  ): Promise<void> {
    const ids = { taskId, contextId };
    const { parts, metadata } = userMessage;
    const command = parts[0]?.kind === "text" && parts[0].text;
    if (command === "reply") return bus.publish(agentSays("A reply", { contextId }));

    bus.publish(
      task ?? { kind: "task", id: taskId, contextId, status: { state: "submitted" }, history: [userMessage] },
    );
    report(bus, ids, "working");
    if (command === "fail") return report(bus, ids, "failed", "It failed");
    if (command === "ask") return report(bus, ids, "input-required", "What next?");
    if (command === "wait") {
      await new Promise<void>((cancel) => this.#waiting.set(taskId, cancel));
      return report(bus, ids, "canceled");
    }
    const artifact = { artifactId: randomUUID(), parts };
    const chunks = Number(metadata?.chunks ?? 1);
    for (let chunk = 1; chunk <= chunks; chunk++) {
      // This release appends to the very list that it was given, so each chunk needs its own.
      const position = { append: chunk > 1, lastChunk: chunk === chunks };
      bus.publish({ kind: "artifact-update", ...ids, artifact: structuredClone(artifact), ...position });
    }
    report(bus, ids, "completed");
  }

  async cancelTask(taskId: string): Promise<void> {
    this.#waiting.get(taskId)?.();
    this.#waiting.delete(taskId);
  }
}

export async function startLegacySdkAgent(binding: Binding): Promise<RunningAgent> {
  const { url, close, app, grpc, addresses } = await startSdkHost();
  const card: AgentCard = {
    ...PEER_CARD,
    protocolVersion: "0.3.0",
    url: addresses[binding],
    preferredTransport: binding,
  };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), new EchoExecutor());
  const served = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/jsonrpc", jsonRpcHandler(served));
  app.use("/rest", restHandler(served));
  grpc.addService(A2AService, grpcService(served));
  return { url, close };
}
