import { randomUUID } from "node:crypto";
import type { Owner } from "../../protocol/caller.ts";
import { A2AError, invalidParams, taskNotFound } from "../../protocol/errors.ts";
import type {
  ListTaskPushNotificationConfigsRequest,
  ListTaskPushNotificationConfigsResponse,
  TaskPushNotificationConfig,
} from "../../protocol/model.ts";
import type { Operation, Service } from "../../protocol/operations.ts";
import { hasRoom, type Outbox, WEBHOOKS_PER_TASK } from "../../store/outbox.ts";
import type { Webhook } from "../../store/store.ts";
import type { AdmittedCall } from "../executor.ts";
import type { CourierOptions } from "./courier.ts";
import { Dispatcher } from "./dispatcher.ts";
import { checkConfig, idFromUrl, withoutSecrets } from "./webhook.ts";

export type { DeliveryReport } from "./courier.ts";

export type PushOptions = CourierOptions;

export type PushService = Pick<
  Service<AdmittedCall>,
  Extract<Operation, `${string}PushNotification${string}`>
>;

/** Push notifications: callers' configs, and their delivery from the store's outbox. */
export class Push {
  readonly service: PushService = {
    createTaskPushNotificationConfig: (config, call) => this.create(config, call),
    getTaskPushNotificationConfig: async ({ taskId, id }, { caller }) => {
      const config = (await this.configsOf(caller, taskId)).find((candidate) => candidate.id === id);
      if (config) return config;
      throw new A2AError("TASK_NOT_FOUND", "The task has no such push config.", {
        field: "id",
        metadata: { taskId },
      });
    },
    listTaskPushNotificationConfigs: (request, { caller }) => this.list(request, caller),
    deleteTaskPushNotificationConfig: async ({ taskId, id }, { caller }) => {
      if (await this.outbox.delete(caller, taskId, id)) return {};
      throw taskNotFound(taskId);
    },
  };

  private readonly outbox: Outbox;
  private readonly options: PushOptions;
  private readonly dispatcher: Dispatcher;

  /** The store and the egress are the caller's to close. `egress` is read at each use, so it may change. */
  constructor(options: PushOptions) {
    this.outbox = options.store.outbox;
    this.options = options;
    this.dispatcher = new Dispatcher(options);
  }

  /** Checks a config that came with a message, at `field`. Names are resolved only at delivery. */
  prepare(config: TaskPushNotificationConfig, call: AdmittedCall, field: string): Webhook {
    checkConfig(config, this.options.egress.guard, field);
    const { id, url, token, authentication } = config;
    return { config: { id: id || idFromUrl(url), url, token, authentication }, version: call.version };
  }

  /** Throws if a task that a message continues has no room for its webhook. */
  async checkRoom(owner: Owner, taskId: string, webhook: Webhook, field: string): Promise<void> {
    if (!hasRoom((await this.outbox.list(owner, taskId)) ?? [], webhook)) throw noRoom(field);
  }

  /** For a repeat that brings a webhook which the first send did not. One that the task has keeps its place. */
  async add(owner: Owner, taskId: string, webhook: Webhook, field: string): Promise<void> {
    const present = await this.outbox.list(owner, taskId);
    if (present?.some(({ config }) => config.id === webhook.config.id)) return;
    if ((await this.outbox.put(owner, taskId, webhook)) === "no_room") throw noRoom(field);
  }

  start(): void {
    this.dispatcher.start();
  }

  close(): Promise<void> {
    return this.dispatcher.close();
  }

  private async create(
    config: TaskPushNotificationConfig,
    call: AdmittedCall,
  ): Promise<TaskPushNotificationConfig> {
    const { taskId } = config;
    if (!taskId) throw invalidParams("taskId", "is required.", { rule: "request.required" });
    const webhook = this.prepare({ ...config, id: config.id || randomUUID() }, call, "");
    const result = await this.outbox.put(call.caller, taskId, webhook);
    if (result === "no_task") throw taskNotFound(taskId);
    if (result === "no_room") throw noRoom("id");
    return withoutSecrets(webhook, taskId, call.caller.tenant);
  }

  private async list(
    { taskId, pageSize, pageToken }: ListTaskPushNotificationConfigsRequest,
    owner: Owner,
  ): Promise<ListTaskPushNotificationConfigsResponse> {
    if (pageSize !== undefined && pageSize < 0) throw invalidParams("pageSize", "must not be negative.");
    // In order of id, a page token is simply the last id given, and stays good if that config is deleted.
    const remaining = (await this.configsOf(owner, taskId))
      .filter(({ id = "" }) => id > (pageToken ?? ""))
      .sort(({ id: a = "" }, { id: b = "" }) => (a < b ? -1 : 1));
    const configs = remaining.slice(0, pageSize || undefined);
    return configs.length < remaining.length ? { configs, nextPageToken: configs.at(-1)?.id } : { configs };
  }

  private async configsOf(owner: Owner, taskId: string): Promise<TaskPushNotificationConfig[]> {
    const webhooks = await this.outbox.list(owner, taskId);
    if (!webhooks) throw taskNotFound(taskId);
    return webhooks.map((webhook) => withoutSecrets(webhook, taskId, owner.tenant));
  }
}

function noRoom(field: string): A2AError {
  return invalidParams(field, `would give the task more than ${WEBHOOKS_PER_TASK} push configs.`, {
    rule: "push.count",
    hint: "Delete one, or give the id of the one to replace.",
  });
}
