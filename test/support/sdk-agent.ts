// An agent on the official JavaScript SDK. It behaves as test/peers/README.md describes.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentCard, Message, TaskState, type TaskStatus } from "@a2a-js/sdk";
import {
  AgentEvent,
  type AgentExecutor,
  DefaultRequestHandler,
  type ExecutionEventBus,
  InMemoryTaskStore,
  type RequestContext,
  type TaskStore,
} from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import { A2AService, grpcService } from "@a2a-js/sdk/server/grpc";
import { BINDINGS, type Binding, PEER_CARD, type RunningAgent } from "./peer-basics.ts";
import { startSdkHost } from "./sdk-host.ts";

export interface SdkAgentOptions {
  /** In card order. All three by default. */
  readonly bindings?: readonly Binding[];
  /** The HTTP port, to start an agent again where one was. */
  readonly port?: number;
  /** Members, as JSON, that replace those of the usual card. */
  readonly card?: Record<string, unknown>;
  readonly store?: TaskStore;
  /** Sees each turn before it runs. */
  readonly onTurn?: (context: RequestContext) => void;
}

function statusOf(state: TaskState, message?: Message): TaskStatus {
  return { state, message, timestamp: new Date().toISOString() };
}

function agentSays(text: string, ids: { contextId: string; taskId?: string }): Message {
  return Message.fromJSON({ messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text }], ...ids });
}

class EchoExecutor implements AgentExecutor {
  readonly #unfinished = new Map<string, { contextId: string; stop?: () => void }>();
  readonly #onTurn: SdkAgentOptions["onTurn"];

  constructor(onTurn: SdkAgentOptions["onTurn"]) {
    this.#onTurn = onTurn;
  }

  async execute(context: RequestContext, bus: ExecutionEventBus): Promise<void> {
    this.#onTurn?.(context);
    const { taskId, contextId, userMessage } = context;
    const command = userMessage.parts[0]?.content?.value;
    if (command === "reply") return bus.publish(AgentEvent.message(agentSays("A reply", { contextId })));

    const report = (state: TaskState, text?: string): void => {
      const status = statusOf(state, text ? agentSays(text, { contextId, taskId }) : undefined);
      bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status, metadata: undefined }));
    };
    bus.publish(
      AgentEvent.task(
        context.task ?? {
          id: taskId,
          contextId,
          status: statusOf(TaskState.TASK_STATE_SUBMITTED),
          history: [userMessage],
          artifacts: [],
          metadata: undefined,
        },
      ),
    );
    report(TaskState.TASK_STATE_WORKING);
    if (command === "fail") return report(TaskState.TASK_STATE_FAILED, "It failed");
    if (command === "wait") return new Promise((stop) => this.#unfinished.set(taskId, { contextId, stop }));
    if (command === "ask") {
      this.#unfinished.set(taskId, { contextId });
      return report(TaskState.TASK_STATE_INPUT_REQUIRED, "What next?");
    }

    const { chunks = 1, delayMs = 0 } = userMessage.metadata ?? {};
    const artifact = {
      artifactId: randomUUID(),
      name: "",
      description: "",
      parts: userMessage.parts,
      metadata: undefined,
      extensions: [],
    };
    for (let chunk = 1; chunk <= chunks; chunk++) {
      if (delayMs > 0) await sleep(delayMs);
      const position = { append: chunk > 1, lastChunk: chunk === chunks };
      bus.publish(
        AgentEvent.artifactUpdate({ taskId, contextId, artifact, ...position, metadata: undefined }),
      );
    }
    report(TaskState.TASK_STATE_COMPLETED);
  }

  async cancelTask(taskId: string, bus: ExecutionEventBus): Promise<void> {
    const { contextId = "", stop } = this.#unfinished.get(taskId) ?? {};
    const status = statusOf(TaskState.TASK_STATE_CANCELED);
    bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status, metadata: undefined }));
    this.#unfinished.delete(taskId);
    stop?.();
  }
}

export async function startSdkAgent(options: SdkAgentOptions = {}): Promise<RunningAgent> {
  const { bindings = BINDINGS, store = new InMemoryTaskStore() } = options;
  const { url, close, app, grpc, addresses } = await startSdkHost(options.port);
  const card = AgentCard.fromJSON({
    ...PEER_CARD,
    supportedInterfaces: bindings.map((protocolBinding) => ({
      url: addresses[protocolBinding],
      protocolBinding,
      protocolVersion: "1.0",
    })),
    ...options.card,
  });
  const requestHandler = new DefaultRequestHandler(card, store, new EchoExecutor(options.onTurn));
  const served = { requestHandler, userBuilder: UserBuilder.noAuthentication };

  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  if (bindings.includes("JSONRPC")) app.use("/jsonrpc", jsonRpcHandler(served));
  if (bindings.includes("HTTP+JSON")) app.use("/rest", restHandler(served));
  if (bindings.includes("GRPC")) grpc.addService(A2AService, grpcService(served));
  return { url, close };
}
