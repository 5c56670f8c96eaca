import { toJsonText } from "../protocol/codec/json-writer.ts";
import { type A2AError, disclose, hasReason, isInDoubt } from "../protocol/errors.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import { isSettled, type Message, type Task } from "../protocol/model.ts";
import { TaskAssembly } from "../protocol/task-assembly.ts";
import type { AuditRecord, SendOutcome, Webhook } from "../store/store.ts";
import { isolatesContexts } from "./contexts.ts";
import type { Core } from "./core.ts";
import type { AdmittedCall, Terms } from "./executor.ts";
import { CALLERS_PATIENCE_MS, commitEventually, commitPatiently } from "./persistence.ts";
import type { TaskReader } from "./task-reader.ts";
import type { Riders, TaskWriter } from "./task-writer.ts";

/** When the caller wants its answer: once the task has settled, once it exists, or event by event. */
export type Delivery = "blocking" | "immediate" | "streaming";

export type Answer =
  | { readonly message: Message }
  | { readonly task: Task }
  | { readonly stream: TaskReader }
  /** The task goes on without this turn, so the answer has to come from its log. */
  | { readonly taskId: string };

export interface SendFacts {
  readonly call: AdmittedCall;
  readonly delivery: Delivery;
  /** As it goes into the history. */
  readonly message: Message;
  readonly historyLength: number | undefined;
  /** Set when the message is one that a repeat can join. */
  readonly repeatKey: string | undefined;
  readonly webhook: Webhook | undefined;
}

export function auditOf(
  { call, delivery, message }: Pick<SendFacts, "call" | "delivery" | "message">,
  outcome: AuditRecord["outcome"],
  taskId: string | undefined,
  terms?: Terms,
  error?: A2AError,
): AuditRecord {
  return {
    at: Date.now(),
    operation: delivery === "streaming" ? "sendStreamingMessage" : "sendMessage",
    binding: call.binding,
    version: call.version,
    messageId: message.messageId,
    taskId,
    traceId: call.traceId,
    contract: terms?.summary,
    extensions: terms?.extensions ?? (call.extensions.length > 0 ? call.extensions : undefined),
    verdicts: call.verdicts,
    outcome,
    reason: error?.reason,
    rule: error?.rule,
  };
}

/** A caller waiting on the turn that its message set off. It is answered once, and only from durable facts. */
export class PendingSend {
  readonly facts: SendFacts;
  readonly answer: Promise<Answer>;
  private readonly core: Core;
  private resolve!: (answer: Answer) => void;
  private reject!: (error: A2AError) => void;
  private reader: TaskReader | undefined;
  /** `recording`: the agent has taken the message, and the record of that is on its way to the store. */
  private stage: "waiting" | "recording" | "recorded" | "answered" = "waiting";

  constructor(core: Core, facts: SendFacts) {
    this.core = core;
    this.facts = facts;
    this.answer = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }

  get isWaiting(): boolean {
    return this.stage !== "answered";
  }

  get isAwaitedEarly(): boolean {
    return this.facts.delivery !== "blocking" || this.facts.webhook !== undefined;
  }

  /** Starts a streaming caller's reader, before any event after `task` can be published. */
  follow(task: Task, sequence: number): void {
    const { call, delivery, historyLength } = this.facts;
    if (delivery !== "streaming") return;
    const shown = historyLength === undefined ? task : new TaskAssembly(task).snapshot(historyLength);
    this.reader = this.core.feeds.open({
      owner: call.caller,
      taskId: task.id,
      after: sequence,
      first: { event: { task: shown }, sequence },
      until: isSettled,
      signal: call.signal,
    });
  }

  /** The records of an accepted message. `issuedContext` is one that the agent and the caller name alike. */
  acceptance(outcome: SendOutcome, terms: Terms | undefined, issuedContext: string | undefined): Riders {
    const { call, repeatKey, webhook } = this.facts;
    this.stage = "recording";
    return {
      send: repeatKey === undefined ? undefined : { key: repeatKey, outcome },
      issuedContext: isolatesContexts(this.core, call.caller) ? issuedContext : undefined,
      audit: auditOf(this.facts, "accepted", outcome.kind === "task" ? outcome.taskId : undefined, terms),
      webhook,
    };
  }

  committed(writer: TaskWriter): void {
    if (this.stage === "recording" && !writer.isCarrying) this.stage = "recorded";
    if (this.stage !== "recorded") return;
    if (this.reader) this.settle({ stream: this.reader });
    else if (this.facts.delivery === "immediate" || isSettled(writer.committed.status.state)) {
      this.settle({ task: writer.committed.snapshot(this.facts.historyLength) });
    }
  }

  /** Answers with a Message, once that is on record for any repeat. */
  async replyWith(
    message: Message,
    terms: Terms | undefined,
    issuedContext: string | undefined,
  ): Promise<void> {
    const outcome = { kind: "message", json: toJsonText(schemas.Message, message) } as const;
    try {
      const records = this.acceptance(outcome, terms, issuedContext);
      await commitPatiently(this.core, this.facts.call.caller, records, CALLERS_PATIENCE_MS);
      void this.reader?.return();
      this.settle({ message });
    } catch (error) {
      this.fail(disclose(error, this.core.logger), true, terms);
    }
  }

  /** Someone else has ended or taken the task. */
  handOver(taskId: string, terms: Terms | undefined): void {
    if (this.stage === "answered") return;
    const records =
      this.stage === "recorded" ? {} : this.acceptance({ kind: "task", taskId }, terms, undefined);
    this.stage = "answered";
    void commitEventually(this.core, this.facts.call.caller, records).then(() => {
      this.resolve(this.reader ? { stream: this.reader } : { taskId });
    });
  }

  /** `mayHaveRun` keeps a repeat of the message from running the agent again. */
  fail(error: A2AError, mayHaveRun: boolean, terms?: Terms): void {
    const { stage, facts } = this;
    if (stage === "answered") return;
    this.stage = "answered";
    void this.reader?.return();
    if (stage === "recorded") {
      this.reject(error);
      return;
    }
    const isUnknown = mayHaveRun || isInDoubt(error);
    const stored = commitEventually(this.core, facts.call.caller, {
      send: facts.repeatKey
        ? { key: facts.repeatKey, outcome: isUnknown ? { kind: "unknown" } : undefined }
        : undefined,
      audit: auditOf(facts, "failed", facts.message.taskId, terms, error),
    });
    // An unavailable store must not keep the caller from hearing so. A repeat waits on the claim meanwhile.
    if (hasReason(error, "UNAVAILABLE")) this.reject(error);
    else void stored.then(() => this.reject(error));
  }

  private settle(answer: Answer): void {
    this.stage = "answered";
    this.resolve(answer);
  }
}
