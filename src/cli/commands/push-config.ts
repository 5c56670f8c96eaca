import { toJson } from "../../protocol/codec/json-writer.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AuthenticationInfo, TaskPushNotificationConfig } from "../../protocol/model.ts";
import type { AgentFlags } from "../agent-flags.ts";
import { usageError } from "../failure.ts";
import { withSession } from "../session.ts";
import { printField, printResult, printTable, remark } from "../terminal/output.ts";

interface CreateFlags extends AgentFlags {
  readonly url: string;
  readonly id?: string;
  readonly webhookToken?: string;
  readonly webhookAuth?: string;
}

function printConfig(config: TaskPushNotificationConfig, flags: AgentFlags): void {
  printResult(flags, toJson(schemas.TaskPushNotificationConfig, config), () => {
    printField("Task", config.taskId);
    printField("Config", config.id);
    printField("URL", config.url);
    printField("Authentication", config.authentication?.scheme);
  });
}

function authenticationIn(header: string): AuthenticationInfo {
  const [, scheme, credentials] = /^(\S+)\s+(.+)$/.exec(header.trim()) ?? [];
  if (scheme) return { scheme, credentials };
  throw usageError("--webhook-auth must be a scheme and its credentials.", 'Write it like "Bearer abc".');
}

export function create(taskId: string, flags: CreateFlags): Promise<void> {
  const { url, id, webhookToken: token, webhookAuth } = flags;
  const config = {
    taskId,
    url,
    id,
    token,
    authentication: webhookAuth ? authenticationIn(webhookAuth) : undefined,
  };
  return withSession(flags, async ({ agent, call }) =>
    printConfig(await agent.createTaskPushNotificationConfig(config, call), flags),
  );
}

export function get(taskId: string, id: string, flags: AgentFlags): Promise<void> {
  return withSession(flags, async ({ agent, call }) =>
    printConfig(await agent.getTaskPushNotificationConfig({ taskId, id }, call), flags),
  );
}

export function list(taskId: string, flags: AgentFlags): Promise<void> {
  return withSession(flags, async ({ agent, call }) => {
    const configs: TaskPushNotificationConfig[] = [];
    let pageToken: string | undefined;
    do {
      const page = await agent.listTaskPushNotificationConfigs({ taskId, pageToken }, call);
      configs.push(...(page.configs ?? []));
      pageToken = page.nextPageToken === pageToken ? undefined : page.nextPageToken;
    } while (pageToken);
    printResult(flags, toJson(schemas.ListTaskPushNotificationConfigsResponse, { configs }), () => {
      if (configs.length === 0) return remark("Note", "The task has no webhooks.");
      printTable(
        configs.map(({ id = "", url }) => [id, url]),
        ["CONFIG", "URL"],
      );
    });
  });
}

export function remove(taskId: string, id: string, flags: AgentFlags): Promise<void> {
  return withSession(flags, async ({ agent, call }) => {
    await agent.deleteTaskPushNotificationConfig({ taskId, id }, call);
    printResult(flags, {}, () => printField("Deleted", id));
  });
}
