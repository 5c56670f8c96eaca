// Some callers make up the ids of their own tasks, which A2A leaves to the agent. Such an id is kept as an
// alias: it belongs to its owner alone, and is stored among the sends, where every replica finds it.
import { hash } from "node:crypto";
import { toJsonText } from "../protocol/codec/json-writer.ts";
import { hasReason } from "../protocol/errors.ts";
import { mapItems, startingWith } from "../protocol/event-streams.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import {
  isSettled,
  type Message,
  type SendMessageRequest,
  type StreamResponse,
  type Task,
} from "../protocol/model.ts";
import {
  type EventStream,
  type Invoke,
  OPERATIONS,
  type Operation,
  type Service,
  serviceFrom,
} from "../protocol/operations.ts";
import { isUniqueId } from "../protocol/parameters.ts";
import type { SendOutcome } from "../store/store.ts";
import type { Core } from "./core.ts";
import type { AdmittedCall } from "./executor.ts";
import { commitEventually } from "./persistence.ts";
import { renamed } from "./renaming.ts";
import { awaitClaim } from "./repeats.ts";

/** The member of each request that names a task. */
const TASK_MEMBER: Partial<Record<Operation, "id" | "taskId">> = {
  getTask: "id",
  cancelTask: "id",
  subscribeToTask: "id",
  createTaskPushNotificationConfig: "taskId",
  getTaskPushNotificationConfig: "taskId",
  listTaskPushNotificationConfigs: "taskId",
  deleteTaskPushNotificationConfig: "taskId",
};

type Perform = (request: object) => Promise<unknown>;

/** The same service, for callers that name their tasks. The tasks' own ids work as well. */
export function withAliases(core: Core, inner: Service<AdmittedCall>): Service<AdmittedCall> {
  const invoke = async (
    operation: Operation,
    request: Record<string, string>,
    call: AdmittedCall,
  ): Promise<unknown> => {
    const perform: Perform = (changed) => inner[operation](changed as never, call);
    const aliases = new Aliases(core, inner, call, OPERATIONS[operation].streams);
    if ("message" in request) return aliases.send(request as unknown as SendMessageRequest, perform);
    const member = TASK_MEMBER[operation];
    const alias = member && request[member];
    const taskId = alias && (await aliases.resolve(alias));
    if (!taskId || taskId === alias) return perform(request);
    return aliases.rename(await perform({ ...request, [member]: taskId }), taskId, alias);
  };
  return serviceFrom(invoke as unknown as Invoke<AdmittedCall>);
}

class Aliases {
  private readonly core: Core;
  private readonly inner: Service<AdmittedCall>;
  private readonly call: AdmittedCall;
  private readonly streams: boolean;

  constructor(core: Core, inner: Service<AdmittedCall>, call: AdmittedCall, streams: boolean) {
    this.core = core;
    this.inner = inner;
    this.call = call;
    this.streams = streams;
  }

  /** The id of the task that goes by this name, if there is one. */
  async resolve(name: string): Promise<string | undefined> {
    if (await this.isOwnId(name)) return name;
    if (!isUniqueId(name)) return undefined;
    const found = await this.claim(name);
    if (found) return found.taskId;
    await this.settle(name, undefined);
    return undefined;
  }

  async send(request: SendMessageRequest, perform: Perform): Promise<unknown> {
    const message = await this.withReferencesResolved(request.message);
    const send = (taskId: string | undefined): Promise<unknown> =>
      perform({ ...request, message: { ...message, taskId } });
    const alias = message.taskId;
    // A mistyped id cannot be told from a new one, but at least an id that was typed by hand is not taken.
    if (alias === undefined || !isUniqueId(alias) || (await this.isOwnId(alias))) return send(alias);

    const opening = hash("sha256", toJsonText(schemas.Message, request.message), "base64url");
    const known = await this.claim(alias);
    if (known) {
      const answer = known.opening === opening ? this.rejoin(known.taskId, request) : send(known.taskId);
      return this.rename(await answer, known.taskId, alias);
    }
    // If the process dies before the alias is stored, a retry still joins the task, whatever its messageId.
    Object.assign(this.call, { deliveryId: alias });
    let taskId: string | undefined;
    try {
      const [first, result] = await this.peek(await send(undefined));
      taskId = first?.task?.id;
      return taskId === undefined ? result : this.rename(result, taskId, alias);
    } finally {
      await this.settle(alias, taskId === undefined ? undefined : { kind: "task", taskId, opening });
    }
  }

  rename(result: unknown, taskId: string, alias: string): unknown {
    const change = (value: unknown): unknown => renamed(value, taskId, alias);
    if (!this.streams) return change(result);
    return mapItems(result as EventStream, ({ event, sequence }) => ({
      event: change(event) as StreamResponse,
      sequence,
    }));
  }

  /** Reads the task. Sending again would start another if the caller's credentials had changed meanwhile. */
  private async rejoin(id: string, { tenant, configuration }: SendMessageRequest): Promise<unknown> {
    const { inner, call } = this;
    const read = (): Promise<Task> =>
      inner.getTask({ tenant, id, historyLength: configuration?.historyLength }, call);
    const task = await read();
    if (!this.streams) return { task };
    if (isSettled(task.status.state)) return streamOf(task);
    return inner.subscribeToTask({ tenant, id }, call).catch(async (error: unknown) => {
      // The task has ended since it was read.
      if (hasReason(error, "UNSUPPORTED_OPERATION")) return streamOf(await read());
      throw error;
    });
  }

  /** It stops at the first that names nothing, which the runtime then refuses. */
  private async withReferencesResolved(message: Message): Promise<Message> {
    if (!message.referenceTaskIds) return message;
    const referenceTaskIds = [...message.referenceTaskIds];
    for (const [at, name] of referenceTaskIds.entries()) {
      const taskId = await this.resolve(name);
      if (taskId === undefined) break;
      referenceTaskIds[at] = taskId;
    }
    return { ...message, referenceTaskIds };
  }

  /** The first event or the only one, and the result with that still in it. */
  private async peek(result: unknown): Promise<[StreamResponse | undefined, unknown]> {
    if (!this.streams) return [result as StreamResponse, result];
    const source = (result as EventStream)[Symbol.asyncIterator]();
    const first = await source.next();
    return [first.value?.[0]?.event, startingWith(first, source)];
  }

  private async isOwnId(name: string): Promise<boolean> {
    return (await this.core.store.readHead(this.call.caller, name)) !== undefined;
  }

  /** Gives what the alias stands for, or else leaves it to be settled. */
  private async claim(alias: string): Promise<Extract<SendOutcome, { kind: "task" }> | undefined> {
    const { core, call } = this;
    const first = await core.store.claimSend(call.caller, keyOf(alias));
    const claim = first === "pending" ? await awaitClaim(core, call, keyOf(alias)) : first;
    return claim !== "claimed" && claim.kind === "task" ? claim : undefined;
  }

  private async settle(alias: string, outcome: SendOutcome | undefined): Promise<void> {
    await commitEventually(this.core, this.call.caller, { send: { key: keyOf(alias), outcome } });
  }
}

async function* streamOf(task: Task): EventStream {
  yield [{ event: { task } }];
}

function keyOf(alias: string): string {
  return `alias ${alias.toLowerCase()}`;
}
