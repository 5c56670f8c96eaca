import type { Content, Inspection, OutgoingFile, OutputInspector } from "../parts/inspection.ts";
import type { Owner } from "../protocol/caller.ts";
import { type A2AError, disclose } from "../protocol/errors.ts";
import {
  isInterrupted,
  isTerminal,
  type Message,
  type Part,
  type SendMessageRequest,
  type StreamResponse,
  type Task,
} from "../protocol/model.ts";
import type { MaybePromise } from "../protocol/values.ts";
import { contextForCaller, messageInContext } from "./contexts.ts";
import type { Core, RuntimeSettings } from "./core.ts";
import type { AdmittedCall, Terms, Turn } from "./executor.ts";
import { newId } from "./ids.ts";
import { auditOf, type PendingSend } from "./pending-send.ts";
import { commitEventually } from "./persistence.ts";
import { reusedId, stoppedEarly, taskBusy } from "./refusals.ts";
import { mayReuseId } from "./renaming.ts";
import { endingWrite, failedStatus, statusEvent } from "./statuses.ts";
import { asHeld, noteOf, type StoredTask, type TaskNote } from "./task-log.ts";
import { type Recorder, TaskRecord } from "./task-record.ts";
import type { TaskWriter } from "./task-writer.ts";
import { bareTask, idsIn } from "./transcript.ts";

/** The life of one turn: however its executor ends, its task is left in a state that tells the truth. */
export class RunningTurn implements Turn, Inspection, Recorder {
  readonly request: SendMessageRequest;
  readonly call: AdmittedCall;
  readonly owner: Owner;
  readonly isAwaitedEarly: boolean;
  readonly acceptedOutputModes: readonly string[] | undefined;
  task: Task | undefined;
  terms: Terms | undefined;
  isOver = false;
  reruns = 0;

  private readonly core: Core;
  private settings: RuntimeSettings;
  /** Undefined for a turn that no message set off: one resumed, or one catching up with a remote agent. */
  private readonly send: PendingSend | undefined;
  /** Undefined until there is a task. */
  private record: TaskRecord | undefined;
  /** Whether the agent has taken the message on, by saying anything about the task. */
  private isAccepted: boolean;
  private controller: AbortController | undefined;
  private isAborted = false;

  constructor(core: Core, request: SendMessageRequest, call: AdmittedCall, send?: PendingSend) {
    this.core = core;
    this.settings = core.settings;
    this.request = request;
    this.call = call;
    this.owner = call.caller;
    this.send = send;
    this.isAccepted = send === undefined;
    this.isAwaitedEarly = send?.isAwaitedEarly ?? false;
    this.acceptedOutputModes = request.configuration?.acceptedOutputModes;
    core.turns.add(this);
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.isAborted) this.controller.abort();
    return this.controller.signal;
  }

  get isSuperseded(): boolean {
    return this.settings.executor !== this.core.settings.executor;
  }

  get writer(): TaskWriter | undefined {
    return this.record?.writer;
  }

  /** Makes this a turn of a stored task. */
  continueTask(stored: StoredTask): TaskRecord {
    const { terms, agentContextId, agentTaskId } = noteOf(stored.head);
    this.terms = terms;
    this.task = asHeld(stored).task;
    const names = { agentContextId, agentTaskId };
    this.record = new TaskRecord(this.core, this, stored.task, stored.head.sequence, names);
    return this.record;
  }

  /**
   * Adds the caller's message to a stored task and sets it working, before the agent hears of it. Of two
   * messages that race for a task, one is refused and its turn is over.
   */
  async takeWithMessage(stored: StoredTask, message: Message): Promise<void> {
    const record = this.continueTask(stored);
    const { writer } = record;
    record.addCallersMessage(message);
    await writer.idle();
    if (this.isOver) return;
    this.task = record.told;
    this.send?.follow(writer.committed.snapshot(), writer.committedSequence);
  }

  perform(work: (turn: Turn) => Promise<void>): void {
    if (this.isOver) return;
    work(this).then(
      () => this.conclude(),
      (error: unknown) => this.fail(error, false),
    );
  }

  emit(event: StreamResponse): MaybePromise<void> {
    return this.record || event.message || !mayReuseId(event)
      ? this.take(event)
      : this.takeUnderFreeId(event);
  }

  async dismissWaiters(failure: unknown): Promise<void> {
    const { core, writer, send } = this;
    await writer?.idle();
    // An outage is reported again and again, and each report would otherwise be logged.
    if (!writer || !(send?.isWaiting || core.feeds.isRead(writer.key))) return;
    const cause = disclose(failure, core.logger);
    const error = cause.with({ metadata: { ...cause.metadata, taskId: writer.id } });
    core.feeds.fail(writer.key, error);
    send?.fail(error, true, this.terms);
  }

  open(part: Part): Promise<Content> {
    return this.settings.pipeline.open(part, this);
  }

  upload(file: OutgoingFile): Promise<string> {
    return this.settings.pipeline.publish(file, this);
  }

  async reinspect(): Promise<Message> {
    return (await this.settings.pipeline.inspectMessage(this.request.message, this)).forAgent;
  }

  /** The process is going away. The task stays as it is, for whoever adopts it. */
  interrupt(error: A2AError): void {
    this.stop();
    this.send?.fail(error, true, this.terms);
  }

  inspector(): OutputInspector {
    return this.settings.pipeline.inspectOutput(this, this.task);
  }

  finish(): void {
    this.isOver = true;
    this.writer?.release();
  }

  note(): string | undefined {
    const { writer, names } = this.record as TaskRecord;
    const { agentContextId, agentTaskId } = names;
    // The detail is for reaching the agent again, which nobody will once the task has ended.
    const hasEnded = isTerminal(writer.status.state);
    const terms = hasEnded && this.terms ? { ...this.terms, detail: undefined } : this.terms;
    if (this.settings.executor.rerunsRequests && !this.isOver) {
      const { configuration, metadata } = this.request;
      const rerun = {
        request: { configuration, metadata },
        extensions: this.call.extensions,
        reruns: this.reruns,
      };
      return JSON.stringify({ terms, agentContextId, agentTaskId, ...rerun } satisfies TaskNote);
    }
    if (terms === undefined && agentContextId === undefined && agentTaskId === undefined) return undefined;
    return JSON.stringify({ terms, agentContextId, agentTaskId } satisfies TaskNote);
  }

  committed(writer: TaskWriter): void {
    const holder = this.core.turnsByTask.get(writer.key);
    if (holder !== this) holder?.lost();
    if (writer.isFinished) this.leave();
    else if (holder !== this) this.core.turnsByTask.set(writer.key, this);
    this.send?.committed(writer);
  }

  lost(failure?: unknown): void {
    const { core, owner, send, terms, isAccepted } = this;
    const writer = this.writer as TaskWriter;
    const wasHeld = core.turnsByTask.get(writer.key) === this;
    this.stop();
    if (failure === undefined) {
      if (wasHeld) send?.handOver(writer.id, terms);
      else send?.fail(isAccepted ? reusedId() : taskBusy(), isAccepted, terms);
      return;
    }
    const error = disclose(failure, core.logger);
    send?.fail(error, isAccepted, terms);
    if (!wasHeld) return;
    const task = endingWrite(writer.headFor(writer.status, false), failedStatus(writer, error));
    void commitEventually(core, owner, { task }).then(() => core.feeds.nudge(owner, writer.id));
  }

  private take(event: StreamResponse, isIdTaken = false): MaybePromise<void> {
    if (this.isOver) return undefined;
    try {
      const inspecting = this.isAccepted ? this.record?.add(event) : this.acceptFirst(event, isIdTaken);
      if (!inspecting) return this.writer?.backlog();
      return inspecting.then(
        () => this.writer?.backlog(),
        (error: unknown) => this.refuseOutput(error),
      );
    } catch (error) {
      return this.refuseOutput(error);
    }
  }

  private async takeUnderFreeId(opening: StreamResponse): Promise<void> {
    const { id } = idsIn(opening);
    // If the store is out of reach, the commit that follows waits for it, and refuses an id that is taken.
    const earlier = await this.core.store.readHead(this.owner, id).catch(() => undefined);
    await this.take(opening, earlier !== undefined);
  }

  private acceptFirst(event: StreamResponse, isIdTaken: boolean): MaybePromise<void> {
    const send = this.send as PendingSend;
    if (event.message) return this.replyDirectly(event, send);
    const record = this.record ?? this.openTask(event, send, isIdTaken);
    const { writer, names } = record;
    const issuedContext = names.agentContextId === undefined ? writer.contextId : undefined;
    writer.carry(send.acceptance({ kind: "task", taskId: writer.id }, this.terms, issuedContext));
    this.isAccepted = true;
    return record.add(event);
  }

  private openTask(event: StreamResponse, send: PendingSend, isIdTaken: boolean): TaskRecord {
    const given = idsIn(event);
    const contextId = contextForCaller(given.contextId, this.request.message, send.facts.message);
    const task = bareTask(event.task, isIdTaken ? newId() : given.id, contextId, send.facts.message);
    this.record = new TaskRecord(this.core, this, task, 0, {
      agentContextId: contextId === given.contextId ? undefined : given.contextId,
      agentTaskId: isIdTaken ? given.id : undefined,
    });
    this.record.writer.append({ task });
    send.follow(task, 1);
    return this.record;
  }

  private async replyDirectly(event: StreamResponse, send: PendingSend): Promise<void> {
    const [inspected] = await this.settings.pipeline.inspectOutput(this).inspect(event);
    if (this.isOver) return;
    const { record } = this;
    const given = inspected?.message as Message;
    const contextId =
      record?.writer.contextId ?? contextForCaller(given.contextId, this.request.message, send.facts.message);
    const message = messageInContext(given, contextId);
    this.isOver = true;
    if (record) {
      record.writer.append({ message });
      await this.backToWaiting(record);
    }
    await send.replyWith(message, this.terms, contextId === given.contextId ? contextId : undefined);
    this.leave();
  }

  /** The executor has returned without ending the turn by a status. */
  private async conclude(): Promise<void> {
    if (this.isOver) return;
    const { record } = this;
    if (record && (isInterrupted(record.writer.status.state) || !this.send)) {
      this.finish();
    } else if (record && this.isAccepted && isInterrupted(record.told.status.state)) {
      // The agent asks the very same thing again, which a snapshot does not show as news.
      await this.emit(record.repeatedStatus());
      if (!this.isOver) this.finish();
    } else {
      this.fail(stoppedEarly(), true);
    }
  }

  private fail(failure: unknown, mayHaveRun: boolean): void {
    if (this.isOver) return;
    const error = disclose(failure, this.core.logger);
    const { record } = this;
    const refuse = (): void => this.send?.fail(error, mayHaveRun, this.terms);
    if (!record) {
      this.stop();
      refuse();
    } else if (this.isAccepted && error.metadata?.outcome === "unknown" && this.settings.executor.refresh) {
      this.loseSight(record, error);
      return;
    } else if (this.isAccepted) {
      record.writer.append(statusEvent(record.writer, failedStatus(record.writer, error)));
      this.finish();
    } else {
      void this.backToWaiting(record).then(refuse);
    }
    this.abort();
  }

  private refuseOutput(failure: unknown): void {
    if (this.isOver) return;
    const error = disclose(failure, this.core.logger);
    const { record, call, terms } = this;
    if (record && this.isAccepted) {
      const { id } = record.writer;
      const facts = this.send?.facts ?? { call, message: this.request.message, delivery: "blocking" };
      void commitEventually(this.core, this.owner, {
        audit: auditOf(facts, "output_refused", id, terms, error),
      });
      // Nobody will read what a remote agent goes on to produce. It may well have finished already.
      const held = { task: record.told, terms };
      this.settings.executor.cancel?.(held, { id }, call).catch(() => {});
    }
    this.fail(error, true);
  }

  /** The task goes on elsewhere. It is followed again under newer settings, or else when its owner next asks. */
  private loseSight(record: TaskRecord, error: A2AError): void {
    const { settings } = this.core;
    const resume = settings.executor.resume?.bind(settings.executor);
    if (this.isSuperseded && resume) {
      this.settings = settings;
      this.task = record.told;
      this.perform(resume);
    } else {
      this.finish();
      this.abort();
      void this.dismissWaiters(error);
    }
  }

  /** The message has not moved the task on, so it waits for its caller as it did before. */
  private async backToWaiting(record: TaskRecord): Promise<void> {
    record.writer.append(record.repeatedStatus());
    this.finish();
    await record.writer.idle();
  }

  private stop(): void {
    this.isOver = true;
    this.writer?.abandon();
    this.leave();
    this.abort();
  }

  private abort(): void {
    this.isAborted = true;
    this.controller?.abort();
  }

  private leave(): void {
    const { turns, turnsByTask } = this.core;
    turns.delete(this);
    if (this.writer && turnsByTask.get(this.writer.key) === this) turnsByTask.delete(this.writer.key);
  }
}
