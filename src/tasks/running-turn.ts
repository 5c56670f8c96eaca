import type { Content, Inspection, OutputInspector } from "../parts/inspection.ts";
import type { Owner } from "../protocol/caller.ts";
import { toJsonText } from "../protocol/codec/json-writer.ts";
import { timestampNow } from "../protocol/codec/timestamp.ts";
import { type A2AError, disclose } from "../protocol/errors.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import {
  isInterrupted,
  isSettled,
  type Message,
  type Part,
  type SendMessageRequest,
  type StreamResponse,
  type Task,
} from "../protocol/model.ts";
import { TaskAssembly } from "../protocol/task-assembly.ts";
import { eventsBetween } from "../protocol/task-difference.ts";
import type { MaybePromise } from "../protocol/values.ts";
import { eventInContext, messageInContext } from "./contexts.ts";
import type { Core, RuntimeSettings } from "./core.ts";
import type { AdmittedCall, Terms, Turn } from "./executor.ts";
import { newId } from "./ids.ts";
import { inOrder } from "./in-order.ts";
import { auditOf, type PendingSend } from "./pending-send.ts";
import { commitEventually } from "./persistence.ts";
import { reusedId, stoppedEarly, taskBusy, wrongTask } from "./refusals.ts";
import { endingWrite, failedStatus, statusEvent, statusNow } from "./statuses.ts";
import { asHeld, noteOf, type StoredTask, type TaskNote } from "./task-log.ts";
import { TaskWriter, type WriterListener } from "./task-writer.ts";

/** Carries one turn's events from the executor, through the Part pipeline, into the task's log. */
export class RunningTurn implements Turn, Inspection, WriterListener {
  readonly request: SendMessageRequest;
  readonly call: AdmittedCall;
  readonly owner: Owner;
  readonly isAwaitedEarly: boolean;
  readonly acceptedOutputModes: readonly string[] | undefined;
  task: Task | undefined;
  terms: Terms | undefined;
  isOver = false;

  private readonly core: Core;
  private readonly settings: RuntimeSettings;
  /** Undefined for a turn that no message set off: one resumed, or one catching up with a remote agent. */
  private readonly send: PendingSend | undefined;
  private controller: AbortController | undefined;
  private isAborted = false;
  private writer: TaskWriter | undefined;
  private inspector: OutputInspector | undefined;
  /** The task as the executor has told it, to tell the news in a snapshot from what it repeats. */
  private told: TaskAssembly | undefined;
  private agentContextId: string | undefined;
  private hasSpoken = false;

  constructor(core: Core, request: SendMessageRequest, call: AdmittedCall, send?: PendingSend) {
    this.core = core;
    this.settings = core.settings;
    this.request = request;
    this.call = call;
    this.owner = call.caller;
    this.send = send;
    this.isAwaitedEarly = send !== undefined && (send.facts.delivery !== "blocking" || !!send.facts.webhook);
    this.acceptedOutputModes = request.configuration?.acceptedOutputModes;
    core.turns.add(this);
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.isAborted) this.controller.abort();
    return this.controller.signal;
  }

  /** It waits for its caller, so a draining server need not wait for it. */
  get isWaiting(): boolean {
    return this.writer !== undefined && !this.isOver && isInterrupted(this.writer.committed.status.state);
  }

  /** The task, if this turn has it in memory exactly as of that event. */
  committedAt(sequence: number): TaskAssembly | undefined {
    return this.writer?.committedSequence === sequence ? this.writer.committed : undefined;
  }

  /** Makes this a turn of a stored task. */
  continueTask(stored: StoredTask): TaskWriter {
    ({ terms: this.terms, agentContextId: this.agentContextId } = noteOf(stored.head));
    this.task = asHeld(stored).task;
    this.told = new TaskAssembly(stored.task);
    this.writer = new TaskWriter(this.core, this.owner, stored.task, stored.head.sequence, this);
    return this.writer;
  }

  /**
   * Adds the caller's message to the stored task and sets it working, before the agent hears of it. Of two
   * messages that race for a task, one is refused and its turn is over.
   */
  async takeWithMessage(stored: StoredTask, message: Message): Promise<void> {
    const writer = this.continueTask(stored);
    const entry = { message: { ...message, contextId: writer.contextId } };
    this.told?.apply(entry);
    writer.append(entry);
    writer.append(statusEvent(writer, statusNow("TASK_STATE_WORKING")));
    writer.riders = {};
    await writer.idle();
    if (this.isOver) return;
    const task = writer.committed.snapshot();
    this.task = { ...(this.task as Task), history: task.history };
    this.send?.follow(task, writer.committedSequence);
  }

  /** Resolves once the store shows this turn as the holder of its task, or the turn is over. */
  async hold(): Promise<void> {
    await this.writer?.flush();
  }

  /** Runs the work to its end, and sees to it that the task is left in a state that tells the truth. */
  perform(work: (turn: Turn) => Promise<void>): void {
    if (this.isOver) return;
    work(this).then(
      () => this.conclude(),
      (error: unknown) => this.fail(error),
    );
  }

  emit(event: StreamResponse): MaybePromise<void> {
    if (this.isOver) return undefined;
    try {
      const inspecting = this.accept(event);
      if (!inspecting) return this.writer?.backlog();
      return inspecting.then(
        () => this.writer?.backlog(),
        (error: unknown) => this.refuseOutput(error),
      );
    } catch (error) {
      return this.refuseOutput(error);
    }
  }

  open(part: Part): Promise<Content> {
    return this.settings.pipeline.open(part, this);
  }

  async reinspect(): Promise<Message> {
    return (await this.settings.pipeline.inspectMessage(this.request.message, this)).forAgent;
  }

  /** Stops the turn if someone else has written to its task. */
  async checkHold(): Promise<void> {
    const { writer } = this;
    if (!writer) return;
    const head = await this.core.store.readHead(this.owner, writer.id);
    if (head && head.sequence <= writer.committedSequence) return;
    // The head may only be ahead by a commit of our own whose answer is still on its way.
    await writer.idle();
    if (!head || head.sequence > writer.committedSequence) this.lost();
  }

  /** The process is going away. The task stays as it is, for whoever adopts it. */
  interrupt(error: A2AError): void {
    this.stop();
    this.send?.fail(error, true, this.terms);
  }

  note(): string | undefined {
    const note: TaskNote = { terms: this.terms, agentContextId: this.agentContextId };
    return note.terms === undefined && note.agentContextId === undefined ? undefined : JSON.stringify(note);
  }

  committed(writer: TaskWriter): void {
    const { turnsByTask } = this.core;
    if (writer.isFinished) {
      this.leave();
    } else if (turnsByTask.get(writer.key) !== this) {
      turnsByTask.get(writer.key)?.lost();
      turnsByTask.set(writer.key, this);
    }
    this.send?.committed(writer);
  }

  lost(failure?: unknown): void {
    const { core, owner, send, terms } = this;
    const writer = this.writer as TaskWriter;
    const wasHeld = core.turnsByTask.get(writer.key) === this;
    this.stop();
    if (failure === undefined) {
      if (wasHeld) send?.handOver(writer.id, terms);
      else send?.fail(this.hasSpoken ? reusedId() : taskBusy(), this.hasSpoken, terms);
      return;
    }
    const error = disclose(failure, core.logger);
    send?.fail(error, this.hasSpoken, terms);
    if (!wasHeld) return;
    const task = endingWrite(writer.headFor(writer.status, false), failedStatus(writer, error));
    void commitEventually(core, owner, { task }).then(() => core.feeds.nudge(owner, writer.id));
  }

  private accept(event: StreamResponse): MaybePromise<void> {
    if (!this.hasSpoken && this.send) {
      if (event.message) return this.replyDirectly(event, this.send);
      const writer = this.writer ?? this.openTask(event, this.send);
      const issued = this.agentContextId === undefined ? writer.contextId : undefined;
      writer.riders = this.send.acceptance({ kind: "task", taskId: writer.id }, this.terms, issued);
      void writer.flush();
    }
    this.hasSpoken = true;
    if (!event.task) return this.record(event);
    if (event.task.id !== this.writer?.id) throw wrongTask();
    const { status, artifacts, history } = event.task;
    if (status === this.told?.status && !artifacts && !history) return undefined;
    return inOrder(eventsBetween((this.told as TaskAssembly).snapshot(), event.task), (news) =>
      this.record(news),
    );
  }

  /** Logs the task bare. All that the agent put in it follows as updates, to be inspected like any others. */
  private openTask(event: StreamResponse, send: PendingSend): TaskWriter {
    const update = event.statusUpdate ?? event.artifactUpdate;
    const id = (event.task?.id ?? update?.taskId) as string;
    const agentContextId = event.task?.contextId ?? update?.contextId ?? "";
    const contextId = this.callersContext(agentContextId, send);
    if (contextId !== agentContextId) this.agentContextId = agentContextId;
    const given = event.task?.status;
    const isBare = given?.timestamp !== undefined && given.message === undefined && !isSettled(given.state);
    const status = isBare ? given : statusNow("TASK_STATE_SUBMITTED");
    const task: Task = { id, contextId, status, history: [{ ...send.facts.message, taskId: id, contextId }] };
    if (event.task?.metadata) task.metadata = event.task.metadata;
    this.told = new TaskAssembly(task);
    this.writer = new TaskWriter(this.core, this.owner, task, 0, this);
    this.writer.append({ task });
    send.follow(task, 1);
    return this.writer;
  }

  /** The agent's own id for a context stands, unless it is the alias that we gave it. */
  private callersContext(agentContextId: string | undefined, send: PendingSend): string {
    const isOurs = !agentContextId || agentContextId === this.request.message.contextId;
    return (isOurs ? send.facts.message.contextId : undefined) ?? (agentContextId || newId());
  }

  private record(event: StreamResponse): MaybePromise<void> {
    if (this.isOver) return undefined;
    const update = event.artifactUpdate ?? event.statusUpdate;
    if (update && update.taskId !== this.writer?.id) throw wrongTask();
    this.told?.apply(event);
    const passed = this.inspect(event);
    return passed instanceof Promise ? passed.then((events) => this.write(events)) : this.write(passed);
  }

  private inspect(event: StreamResponse): MaybePromise<readonly StreamResponse[]> {
    this.inspector ??= this.settings.pipeline.inspectOutput(this, this.task);
    return this.inspector.inspect(event);
  }

  private write(events: readonly StreamResponse[]): void {
    const writer = this.writer as TaskWriter;
    for (const event of events) {
      if (this.isOver) return;
      const status = event.statusUpdate?.status;
      if (status) status.timestamp ??= timestampNow();
      writer.append(eventInContext(event, writer.contextId));
      // After AUTH_REQUIRED an agent may go on by itself (specification 7.6.1).
      if (status && isSettled(status.state) && status.state !== "TASK_STATE_AUTH_REQUIRED") this.finish();
    }
  }

  private async replyDirectly(event: StreamResponse, send: PendingSend): Promise<void> {
    const given = (await this.inspect(event))[0]?.message as Message;
    if (this.isOver) return;
    const { writer } = this;
    const contextId = writer?.contextId ?? this.callersContext(given.contextId, send);
    const message = messageInContext(given, contextId);
    const outcome = { kind: "message", json: toJsonText(schemas.Message, message) } as const;
    this.isOver = true;
    if (writer) {
      writer.append({ message });
      this.goBackToWaiting(writer);
      await writer.idle();
    }
    try {
      const records = send.acceptance(
        outcome,
        this.terms,
        contextId === given.contextId ? contextId : undefined,
      );
      await this.core.store.commit(this.owner, records);
      send.answerWith(message);
    } catch (error) {
      send.fail(disclose(error, this.core.logger), true, this.terms);
    }
    this.leave();
  }

  private conclude(): void {
    if (this.isOver) return;
    const { writer, told } = this;
    if (writer && (isInterrupted(writer.status.state) || !this.send)) this.finish();
    else if (writer && this.hasSpoken && told && isInterrupted(told.status.state))
      this.goBackToWaiting(writer);
    else this.fail(stoppedEarly(), true);
  }

  private fail(failure: unknown, mayHaveRun = false): void {
    if (this.isOver) return;
    const error = disclose(failure, this.core.logger);
    const { writer, send } = this;
    if (writer && (this.hasSpoken || !send)) {
      writer.append(statusEvent(writer, failedStatus(writer, error)));
      this.finish();
    } else if (writer) {
      this.goBackToWaiting(writer);
      void writer.idle()?.then(() => send?.fail(error, mayHaveRun, this.terms));
    } else {
      this.stop();
      send?.fail(error, mayHaveRun, this.terms);
    }
    this.abort();
  }

  private refuseOutput(failure: unknown): void {
    if (this.isOver) return;
    const error = disclose(failure, this.core.logger);
    const { writer, told, call, terms } = this;
    if (writer && told) {
      const { message } = this.request;
      const facts = this.send?.facts ?? { call, message, delivery: "blocking" };
      void commitEventually(this.core, this.owner, {
        audit: auditOf(facts, "output_refused", writer.id, terms, error),
      });
      // Nobody will read what a remote agent goes on to produce. It may well have finished already.
      this.settings.executor
        .cancel?.({ task: told.snapshot(), terms }, { id: writer.id }, call)
        .catch(() => {});
    }
    this.fail(error, true);
  }

  /** The message has not moved the task on, so it waits for its caller as it did before. */
  private goBackToWaiting(writer: TaskWriter): void {
    const { status } = this.told as TaskAssembly;
    writer.append(
      eventInContext(statusEvent(writer, { ...status, timestamp: timestampNow() }), writer.contextId),
    );
    this.finish();
  }

  private finish(): void {
    this.isOver = true;
    this.writer?.release();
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
