import type { Contract, Terms } from "../negotiation/contract.ts";
import type { Content, Inspection, Pipeline, Verdict } from "../parts/inspection.ts";
import { checkedCopy } from "../protocol/codec/json-reader.ts";
import * as model from "../protocol/model.ts";
import {
  OPERATIONS,
  type Operation,
  type RequestOf,
  type ResultOf,
  type Service,
  serviceFrom,
} from "../protocol/operations.ts";
import { checkSettings } from "../protocol/settings/check.ts";
import { timeoutSetting } from "../protocol/settings/pieces.ts";
import type { MaybePromise } from "../protocol/values.ts";
import { Follower, type Updates } from "./follower.ts";
import type { Errand, Link } from "./link.ts";
import { type Input, type MessageOptions, requestFor } from "./messages.ts";
import { type Reply, replyFrom } from "./reply.ts";
import { duringTask } from "./setbacks.ts";
import { parametersSetting } from "./settings.ts";
import { TaskStream } from "./task-stream.ts";

export interface CallOptions {
  /** Stops the waiting. The agent's work goes on until `cancelTask`. */
  readonly signal?: AbortSignal | undefined;
  /** Replaces the client's timeout: milliseconds, or text such as "30s". */
  readonly timeout?: number | string | undefined;
  /** Service parameters (headers) for this call. */
  readonly parameters?: Readonly<Record<string, string>> | undefined;
  /** Is given the agent's service parameters, such as the extensions that it activated. */
  readonly replyParameters?: Record<string, string> | undefined;
  /** Is given the Part pipeline's verdicts, on what is sent and what comes back. */
  readonly verdicts?: Verdict[] | undefined;
}

export interface SendOptions extends CallOptions, MessageOptions {}

type PipelineFor = (card: model.AgentCard) => Pipeline;

const OWNER = { principal: "", tenant: "" };
const MOST_OPEN_TASKS = 10_000;

/** An agent, reached on negotiated terms. `connect` makes one. */
export class Client implements AsyncDisposable {
  /** The operations as they are on the wire: one request by the first route, with no Part checks and no recovery. */
  readonly raw: Service;
  private readonly link: Link;
  private readonly pipelineFor: PipelineFor;
  /** The terms under which each unfinished task began. */
  private readonly openTasks = new Map<string, Terms>();
  private latest: Contract;
  private checks: { readonly card: model.AgentCard; readonly pipeline: Pipeline } | undefined;

  constructor(link: Link, contract: Contract, pipelineFor: PipelineFor) {
    this.link = link;
    this.latest = contract;
    this.pipelineFor = pipelineFor;
    this.raw = serviceFrom((operation, request, { parameters, replyParameters, signal }) => {
      const errand = { ...this.errandUnder(this.latest, true, { replyParameters }), parameters };
      return this.link.attempt(this.latest, operation, request, errand, signal);
    });
  }

  get card(): model.AgentCard {
    return this.link.negotiator.current?.card as model.AgentCard;
  }

  /** The terms for new tasks, as last negotiated. */
  get contract(): Contract {
    return this.latest;
  }

  /** Sends a message, and waits until its task has ended or asks for something. */
  async send(input: Input, options: SendOptions = {}): Promise<Reply> {
    const response = await this.sendMessage(requestFor(input, options), options);
    const { task } = response;
    if (!task || model.isSettled(task.status.state)) return replyFrom(response);
    // Some agents answer at once, whatever they are asked.
    try {
      return await this.follow(task.id, options).reply();
    } catch (error) {
      throw duringTask(error, task.id);
    }
  }

  /** Sends a message, and gives its events as they happen. */
  stream(input: Input, options: SendOptions = {}): TaskStream {
    return this.sendStreamingMessage(requestFor(input, options), options);
  }

  /** Follows a task until it has ended or asks for something, which it may have done already. */
  follow(taskId: string, options: SendOptions = {}): TaskStream {
    const updates = this.updates(taskId, options, (errand) =>
      new Follower(this.link, errand, { taskId }).pursue(),
    );
    return new TaskStream(updates, this.pipeline.inspectOutput(inspectionOf(options)), options.historyLength);
  }

  /** A Part's checked bytes. A URL is fetched through the address guard, without the agent's credentials. */
  download(part: model.Part, options: Omit<Inspection, "owner"> = {}): Promise<Content> {
    return this.pipeline.open(part, { ...options, owner: OWNER });
  }

  async sendMessage(
    request: model.SendMessageRequest,
    options: CallOptions = {},
  ): Promise<model.SendMessageResponse> {
    const inspection = inspectionOf(options, request.configuration);
    const checked = await this.checkedSend(request, inspection);
    const errand = await this.errandFor(checked.message.taskId, options);
    const response = await this.link.request("sendMessage", checked, errand);
    if (response.task) this.track(response.task.id, response.task.status, errand.terms);
    return this.inspected(response, inspection);
  }

  sendStreamingMessage(request: model.SendMessageRequest, options: CallOptions = {}): TaskStream {
    const { tenant, message, configuration } = request;
    const inspection = inspectionOf(options, configuration);
    const taskId = message?.taskId || undefined;
    const updates = this.updates(taskId, options, async (errand) =>
      new Follower(this.link, errand, { taskId, tenant }).send(
        await this.checkedSend(request, inspection),
        "required",
      ),
    );
    return new TaskStream(updates, this.pipeline.inspectOutput(inspection), configuration?.historyLength);
  }

  /** Follows a task to its end, past any wait for input. */
  subscribeToTask(request: model.SubscribeToTaskRequest, options: CallOptions = {}): TaskStream {
    const updates = this.updates(request.id, options, (errand) => {
      const { id: taskId, tenant } = checkedCopy(OPERATIONS.subscribeToTask.request, request);
      return new Follower(this.link, errand, { taskId, tenant, until: model.isTerminal }).subscribe();
    });
    return new TaskStream(updates, this.pipeline.inspectOutput(inspectionOf(options)));
  }

  getTask(request: model.GetTaskRequest, options: CallOptions = {}): Promise<model.Task> {
    return this.taskFrom("getTask", request, options);
  }

  cancelTask(request: model.CancelTaskRequest, options: CallOptions = {}): Promise<model.Task> {
    return this.taskFrom("cancelTask", request, options);
  }

  async listTasks(
    request: model.ListTasksRequest = {},
    options: CallOptions = {},
  ): Promise<model.ListTasksResponse> {
    const page = await this.call("listTasks", request, undefined, options);
    const tasks: model.Task[] = [];
    for (const task of page.tasks)
      tasks.push((await this.inspected({ task }, inspectionOf(options))).task as model.Task);
    return { ...page, tasks };
  }

  createTaskPushNotificationConfig(
    request: model.TaskPushNotificationConfig,
    options?: CallOptions,
  ): Promise<model.TaskPushNotificationConfig> {
    return this.call("createTaskPushNotificationConfig", request, request.taskId, options);
  }

  getTaskPushNotificationConfig(
    request: model.GetTaskPushNotificationConfigRequest,
    options?: CallOptions,
  ): Promise<model.TaskPushNotificationConfig> {
    return this.call("getTaskPushNotificationConfig", request, request.taskId, options);
  }

  listTaskPushNotificationConfigs(
    request: model.ListTaskPushNotificationConfigsRequest,
    options?: CallOptions,
  ): Promise<model.ListTaskPushNotificationConfigsResponse> {
    return this.call("listTaskPushNotificationConfigs", request, request.taskId, options);
  }

  async deleteTaskPushNotificationConfig(
    request: model.DeleteTaskPushNotificationConfigRequest,
    options?: CallOptions,
  ): Promise<void> {
    await this.call("deleteTaskPushNotificationConfig", request, request.taskId, options);
  }

  getExtendedAgentCard(
    request: model.GetExtendedAgentCardRequest = {},
    options?: CallOptions,
  ): Promise<model.AgentCard> {
    return this.call("getExtendedAgentCard", request, undefined, options);
  }

  /** Ends calls under way. A script need not call it: idle connections do not keep the process alive. */
  close(): Promise<void> {
    return this.link.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private get pipeline(): Pipeline {
    const { card } = this;
    if (this.checks?.card !== card) this.checks = { card, pipeline: this.pipelineFor(card) };
    return this.checks.pipeline;
  }

  private async call<Op extends Operation>(
    operation: Op,
    request: RequestOf<Op>,
    taskId: string | undefined,
    options: CallOptions = {},
  ): Promise<ResultOf<Op>> {
    const checked = checkedCopy<unknown>(OPERATIONS[operation].request, request) as RequestOf<Op>;
    return this.link.request(operation, checked, await this.errandFor(taskId, options));
  }

  private async taskFrom(
    operation: "getTask" | "cancelTask",
    request: { id: string },
    options: CallOptions,
  ): Promise<model.Task> {
    const task = await this.call(operation, request, request.id, options);
    if (model.isTerminal(task.status.state)) this.openTasks.delete(task.id);
    return (await this.inspected({ task }, inspectionOf(options))).task as model.Task;
  }

  private async *updates(
    taskId: string | undefined,
    options: CallOptions,
    start: (errand: Errand) => MaybePromise<Updates>,
  ): Updates {
    const errand = await this.errandFor(taskId, options);
    for await (const batch of await start(errand)) {
      for (const { event } of batch) {
        if (event.task) this.track(event.task.id, event.task.status, errand.terms);
        else if (event.statusUpdate)
          this.track(event.statusUpdate.taskId, event.statusUpdate.status, errand.terms);
      }
      yield batch;
    }
  }

  private async checkedSend(
    request: model.SendMessageRequest,
    inspection: Inspection,
  ): Promise<model.SendMessageRequest> {
    const checked = checkedCopy(OPERATIONS.sendMessage.request, request);
    checked.message = (await this.pipeline.inspectMessage(checked.message, inspection)).forAgent;
    return checked;
  }

  private async inspected(
    response: model.SendMessageResponse,
    inspection: Inspection,
  ): Promise<model.SendMessageResponse> {
    return (await this.pipeline.inspectOutput(inspection).inspect(response))[0] as model.SendMessageResponse;
  }

  private track(taskId: string, { state }: model.TaskStatus, terms: Terms): void {
    const { openTasks } = this;
    if (model.isTerminal(state)) openTasks.delete(taskId);
    else openTasks.set(taskId, terms);
    if (openTasks.size > MOST_OPEN_TASKS) openTasks.delete(openTasks.keys().next().value as string);
  }

  private async errandFor(taskId: string | undefined, options: CallOptions): Promise<Errand> {
    const kept = taskId === undefined ? undefined : this.openTasks.get(taskId);
    if (kept) return this.errandUnder(kept, true, options);
    this.latest = await this.link.negotiator.contract(this.link.options.needs);
    return this.errandUnder(this.latest, false, options);
  }

  private errandUnder(terms: Terms, isBound: boolean, options: CallOptions): Errand {
    const { signal, timeout, parameters, replyParameters = {} } = options;
    return {
      terms,
      isBound,
      signal,
      replyParameters,
      parameters: parameters ? checkSettings(parametersSetting, parameters) : {},
      timeoutMs: timeout === undefined ? this.link.options.timeout : checkSettings(timeoutSetting, timeout),
    };
  }
}

function inspectionOf(
  { signal, verdicts }: CallOptions,
  configuration?: model.SendMessageConfiguration,
): Inspection {
  return { owner: OWNER, signal, verdicts, acceptedOutputModes: configuration?.acceptedOutputModes };
}
