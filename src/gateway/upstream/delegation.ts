// A gateway with no authentication of its own has one anonymous owner for every task. If its upstream does
// tell callers apart, the gateway shows nothing that the upstream would not show to the same credentials.
import { hash } from "node:crypto";
import { A2AError, hasReason, taskNotFound } from "../../protocol/errors.ts";
import { startingWith } from "../../protocol/event-streams.ts";
import type {
  ListTasksRequest,
  ListTasksResponse,
  SendMessageRequest,
  SendMessageResponse,
  StreamResponse,
  Task,
} from "../../protocol/model.ts";
import type { EventStream } from "../../protocol/operations.ts";
import { isUniqueId } from "../../protocol/parameters.ts";
import type { AdmittedCall } from "../../tasks/executor.ts";
import type { TaskService } from "../../tasks/runtime.ts";
import type { RemoteAgent } from "./remote-agent.ts";
import { checkSameTask } from "./task-identity.ts";

/** The task runtime's operations, each done only once the upstream has admitted the caller to its task. */
export class Delegation {
  readonly service: TaskService;
  private readonly inner: TaskService;
  private readonly agent: RemoteAgent;

  constructor(inner: TaskService, agent: RemoteAgent) {
    this.inner = inner;
    this.agent = agent;
    this.service = {
      sendMessage: (request, call) => this.sendMessage(request, call),
      sendStreamingMessage: (request, call) => this.sendStreamingMessage(request, call),
      listTasks: (request, call) => this.listTasks(request, call),
      getTask: this.guarded(inner.getTask, ({ id }) => id),
      cancelTask: this.guarded(inner.cancelTask, ({ id }) => id),
      subscribeToTask: this.guarded(inner.subscribeToTask, ({ id }) => id),
      createTaskPushNotificationConfig: this.guarded(
        inner.createTaskPushNotificationConfig,
        ({ taskId }) => taskId,
      ),
      getTaskPushNotificationConfig: this.guarded(
        inner.getTaskPushNotificationConfig,
        ({ taskId }) => taskId,
      ),
      listTaskPushNotificationConfigs: this.guarded(
        inner.listTaskPushNotificationConfigs,
        ({ taskId }) => taskId,
      ),
      deleteTaskPushNotificationConfig: this.guarded(
        inner.deleteTaskPushNotificationConfig,
        ({ taskId }) => taskId,
      ),
    };
  }

  private guarded<Request, Result>(
    operation: (request: Request, call: AdmittedCall) => Promise<Result>,
    taskIdOf: (request: Request) => string | undefined,
  ): (request: Request, call: AdmittedCall) => Promise<Result> {
    return async (request, call) => {
      await this.admit(call);
      await this.checkAccess(taskIdOf(request), call);
      return operation(request, call);
    };
  }

  private async sendMessage(request: SendMessageRequest, call: AdmittedCall): Promise<SendMessageResponse> {
    await this.admitSend(request, call);
    const response = await this.inner.sendMessage(request, call);
    await this.checkRepeat(response, call);
    return response;
  }

  private async sendStreamingMessage(request: SendMessageRequest, call: AdmittedCall): Promise<EventStream> {
    await this.admitSend(request, call);
    const stream = await this.inner.sendStreamingMessage(request, call);
    if (this.agent.sentFor.has(call)) return stream;
    const batches = stream[Symbol.asyncIterator]();
    try {
      const first = await batches.next();
      await this.checkRepeat(first.value?.[0]?.event, call);
      return startingWith(first, batches);
    } catch (error) {
      await batches.return?.();
      throw error;
    }
  }

  /** Gives the upstream's own listing, with each task as the gateway has checked and stored it. */
  private async listTasks(request: ListTasksRequest, call: AdmittedCall): Promise<ListTasksResponse> {
    await this.admit(call);
    const { tenant, historyLength, includeArtifacts, ...filters } = request;
    let page: ListTasksResponse;
    try {
      page = await this.agent.ask("listTasks", { ...filters, historyLength: 0 }, call, {
        signal: call.signal,
      });
    } catch (error) {
      if (!hasReason(error, "UNSUPPORTED_OPERATION")) throw error;
      return this.listOneByOne(request, call);
    }
    const tasks: Task[] = [];
    for (const { id } of page.tasks) {
      const confirmed = isUniqueId(id) ? Promise.resolve() : this.checkAccess(id, call);
      const task = await confirmed
        .then(() => this.inner.getTask({ tenant, id, historyLength }, call))
        .catch(unlessHidden);
      if (task) tasks.push(includeArtifacts ? task : { ...task, artifacts: undefined });
    }
    return {
      ...page,
      tasks,
      totalSize: Math.max(tasks.length, page.totalSize - page.tasks.length + tasks.length),
    };
  }

  /** Reads on until the page is full, so that its token never marks the place of someone else's task. */
  private async listOneByOne(request: ListTasksRequest, call: AdmittedCall): Promise<ListTasksResponse> {
    await this.agent.probe(call);
    let page = await this.inner.listTasks(request, call);
    const { pageSize, totalSize } = page;
    const tasks: Task[] = [];
    let hidden = 0;
    for (;;) {
      let isVisible: boolean | undefined = true;
      for (const task of page.tasks) {
        isVisible = await this.checkAccess(task.id, call).then(() => true, unlessHidden);
        if (isVisible) tasks.push(task);
        else hidden++;
      }
      const { nextPageToken } = page;
      if (nextPageToken === "" || isVisible)
        return { tasks, nextPageToken, pageSize, totalSize: totalSize - hidden };
      page = await this.inner.listTasks(
        { ...request, pageToken: nextPageToken, pageSize: pageSize - tasks.length },
        call,
      );
    }
  }

  private async admit(call: AdmittedCall): Promise<void> {
    const terms = await this.agent.presentTerms();
    const credentials = this.agent.credentialsIn(call, terms);
    if (credentials.length === 0 && terms.security.required) {
      throw new A2AError("UNAUTHENTICATED", "The agent requires credentials.", {
        hint: "Send them as the securitySchemes of its card describe.",
      });
    }
    Object.assign(call, { repeatScope: hash("sha256", credentials.join("\n")) });
  }

  /** The message itself goes upstream with its caller's credentials, which settles the use of its context. */
  private async admitSend({ message }: SendMessageRequest, call: AdmittedCall): Promise<void> {
    await this.admit(call);
    // A stranger must not be able to make the gateway download anything.
    if (message.parts.some(({ url }) => url !== undefined)) await this.agent.probe(call);
    for (const taskId of new Set([message.taskId ?? [], message.referenceTaskIds ?? []].flat())) {
      await this.checkAccess(taskId, call);
    }
  }

  /** A repeat is answered from the store, and the credentials may have been revoked since the first time. */
  private async checkRepeat(answer: StreamResponse | undefined, call: AdmittedCall): Promise<void> {
    if (!this.agent.sentFor.has(call)) await this.checkAccess(answer?.task?.id, call);
  }

  private async checkAccess(id: string | undefined, call: AdmittedCall): Promise<void> {
    if (!id) return this.agent.probe(call);
    const historyLength = isUniqueId(id) ? 0 : undefined;
    const task = await this.agent.ask("getTask", { id, historyLength }, call, { signal: call.signal });
    if (task.id !== id) throw taskNotFound(id);
    await this.checkStoredIs(task, call);
  }

  /** Being admitted to a task must not open an earlier one that the upstream gave the same id. */
  private async checkStoredIs(theirs: Task, call: AdmittedCall): Promise<void> {
    if (isUniqueId(theirs.id)) return;
    checkSameTask(await this.inner.getTask({ id: theirs.id }, call), theirs, call.caller);
  }
}

function unlessHidden(error: unknown): undefined {
  if (!hasReason(error, "TASK_NOT_FOUND", "PERMISSION_DENIED")) throw error;
}
