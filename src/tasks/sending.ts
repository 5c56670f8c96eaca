// SendMessage and SendStreamingMessage: from an admitted request to its answer.
import type { Inspection, Verdict } from "../parts/inspection.ts";
import type { Owner } from "../protocol/caller.ts";
import { fromJson } from "../protocol/codec/json-reader.ts";
import { disclose, hasReason, invalidParams } from "../protocol/errors.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import {
  isInterrupted,
  isSettled,
  isTerminal,
  type Message,
  type SendMessageRequest,
  type SendMessageResponse,
} from "../protocol/model.ts";
import type { EventStream, StreamItem } from "../protocol/operations.ts";
import type { SendOutcome } from "../store/store.ts";
import { contextForAgent } from "./contexts.ts";
import type { Core } from "./core.ts";
import type { AdmittedCall } from "./executor.ts";
import { newId } from "./ids.ts";
import { type Answer, auditOf, type Delivery, PendingSend, type SendFacts } from "./pending-send.ts";
import type { Push } from "./push/push.ts";
import { awaitState, checkHistoryLength, currentHead, followTask } from "./reading.ts";
import { outcomeUnknown, takesNoMessages, taskBusy } from "./refusals.ts";
import { referencesForAgent } from "./renaming.ts";
import { awaitClaim, repeatKeyOf } from "./repeats.ts";
import { RunningTurn } from "./running-turn.ts";
import { asHeld, assemble, readTask, type StoredTask } from "./task-log.ts";

const INLINE_WEBHOOK = "configuration.taskPushNotificationConfig";

export async function sendMessage(
  core: Core,
  push: Push,
  request: SendMessageRequest,
  call: AdmittedCall,
): Promise<SendMessageResponse> {
  const { returnImmediately, historyLength } = request.configuration ?? {};
  const answer = await send(core, push, request, call, returnImmediately ? "immediate" : "blocking");
  if (!("taskId" in answer)) return answer as SendMessageResponse;
  if (!returnImmediately) await awaitState(core, call, answer.taskId, isSettled, call.signal);
  return { task: (await readTask(core, call.caller, answer.taskId, historyLength)).task };
}

export async function sendStreamingMessage(
  core: Core,
  push: Push,
  request: SendMessageRequest,
  call: AdmittedCall,
): Promise<EventStream> {
  const answer = await send(core, push, request, call, "streaming");
  if ("stream" in answer) return answer.stream;
  if (!("taskId" in answer)) return onlyEvent({ event: answer });
  const head = await currentHead(core, call, answer.taskId);
  return followTask(core, call, head, isSettled, request.configuration?.historyLength);
}

async function* onlyEvent(item: StreamItem): EventStream {
  yield [item];
}

/** A message is inspected for as long as its caller waits. */
class MessageInspection implements Inspection {
  readonly owner: Owner;
  readonly verdicts: Verdict[];
  readonly acceptedOutputModes: readonly string[] | undefined;
  private readonly call: AdmittedCall;

  constructor(request: SendMessageRequest, call: AdmittedCall) {
    this.owner = call.caller;
    this.verdicts = call.verdicts;
    this.acceptedOutputModes = request.configuration?.acceptedOutputModes;
    this.call = call;
  }

  get signal(): AbortSignal | undefined {
    return this.call.signal;
  }
}

async function send(
  core: Core,
  push: Push,
  request: SendMessageRequest,
  call: AdmittedCall,
  delivery: Delivery,
): Promise<Answer> {
  const { historyLength, taskPushNotificationConfig: pushConfig } = request.configuration ?? {};
  checkHistoryLength(historyLength, "configuration.historyLength");
  const webhook = pushConfig && push.prepare(pushConfig, call, INLINE_WEBHOOK);
  const { taskId } = request.message;
  if (webhook && taskId !== undefined) await push.checkRoom(call.caller, taskId, webhook, INLINE_WEBHOOK);
  const inspected = core.settings.pipeline.inspectMessage(
    request.message,
    new MessageInspection(request, call),
  );
  const { received: message, forAgent } = inspected instanceof Promise ? await inspected : inspected;

  // No agent should act on a message that cannot be recorded. Making a claim tests that before it does.
  const repeatKey = repeatKeyOf(message, call) ?? (core.isStoreInDoubt ? newId() : undefined);
  const facts: SendFacts = { call, delivery, message, historyLength, repeatKey, webhook };
  if (repeatKey !== undefined) {
    const first = await core.store.claimSend(call.caller, repeatKey).catch((error: unknown) => {
      core.isStoreInDoubt ||= hasReason(error, "UNAVAILABLE");
      throw error;
    });
    const claim = first === "pending" ? await awaitClaim(core, call, repeatKey) : first;
    if (claim !== "claimed") return join(core, push, facts, claim);
  }

  const pending = new PendingSend(core, facts);
  startTurn(core, pending, request, forAgent).catch((error: unknown) => {
    pending.fail(disclose(error, core.logger), false);
  });
  return pending.answer;
}

async function join(core: Core, push: Push, facts: SendFacts, outcome: SendOutcome): Promise<Answer> {
  const taskId = outcome.kind === "task" ? outcome.taskId : undefined;
  await core.store.commit(facts.call.caller, { audit: auditOf(facts, "repeated", taskId) });
  if (outcome.kind === "unknown") throw outcomeUnknown();
  if (taskId && facts.webhook) await push.add(facts.call.caller, taskId, facts.webhook, INLINE_WEBHOOK);
  return outcome.kind === "task" ? outcome : { message: fromJson(schemas.Message, JSON.parse(outcome.json)) };
}

async function startTurn(
  core: Core,
  pending: PendingSend,
  request: SendMessageRequest,
  forAgent: Message,
): Promise<void> {
  const { call, message } = pending.facts;
  const referenceTaskIds = message.referenceTaskIds && (await referencesForAgent(core, call.caller, message));
  const stored =
    message.taskId === undefined ? undefined : await taskToContinue(core, call, message, message.taskId);
  const held = stored && asHeld(stored).task;
  const contextId = held
    ? held.contextId
    : message.contextId && (await contextForAgent(core, call.caller, message.contextId));
  core.closing.throwIfAborted();

  const isAsSent = contextId === forAgent.contextId && !held && !referenceTaskIds;
  const forExecutor: SendMessageRequest = {
    message: isAsSent ? forAgent : { ...forAgent, contextId, taskId: held?.id, referenceTaskIds },
  };
  const acceptedOutputModes = request.configuration?.acceptedOutputModes;
  if (acceptedOutputModes) forExecutor.configuration = { acceptedOutputModes };
  if (request.metadata) forExecutor.metadata = request.metadata;

  const { executor } = core.settings;
  const turn = new RunningTurn(core, forExecutor, call, pending);
  if (stored) await turn.takeWithMessage(stored, message);
  turn.perform((running) => executor.run(running));
}

async function taskToContinue(
  core: Core,
  call: AdmittedCall,
  message: Message,
  taskId: string,
): Promise<StoredTask> {
  const head = await currentHead(core, call, taskId);
  if (message.contextId !== undefined && message.contextId !== head.contextId) {
    throw invalidParams("message.contextId", "is not the context of the task that message.taskId names.");
  }
  if (isTerminal(head.state)) throw takesNoMessages(head.state);
  if (!isInterrupted(head.state)) throw taskBusy();
  return { head, task: await assemble(core, call.caller, head) };
}
