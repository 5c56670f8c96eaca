import { hash } from "node:crypto";
import type { AddressGuard } from "../../egress/guard.ts";
import { A2AError, invalidParams } from "../../protocol/errors.ts";
import type { TaskPushNotificationConfig } from "../../protocol/model.ts";
import type { Webhook } from "../../store/store.ts";

/** Common servers refuse a longer request line or header. */
const LONGEST_TEXT = 8000;
const LONGEST_ID = 1024;

/** RFC 9110, 5.6.2 and 5.5, without the bytes that have no agreed meaning. */
const TOKEN = /^[!#$%&'*+.^_`|~\w-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e]*$/;

/** Checks all that can be known without the network. `field` is where the config sits in its request. */
export function checkConfig(config: TaskPushNotificationConfig, guard: AddressGuard, field: string): void {
  const { id, url, token, authentication } = config;
  const check = (name: string, text: string | undefined, longest: number, form?: RegExp): void => {
    if (text === undefined) return;
    if (text.length > longest) {
      throw invalidParams(within(field, name), `is longer than ${longest} characters.`, {
        rule: "push.length",
      });
    }
    if (form?.test(text) === false) {
      throw invalidParams(within(field, name), "cannot be sent in an HTTP header.", { rule: "push.header" });
    }
  };
  check("id", id, LONGEST_ID);
  check("url", url, LONGEST_TEXT);
  check("token", token, LONGEST_TEXT, HEADER_VALUE);
  check("authentication.scheme", authentication?.scheme, LONGEST_ID, TOKEN);
  check("authentication.credentials", authentication?.credentials, LONGEST_TEXT, HEADER_VALUE);
  try {
    guard.checkUrl(url);
  } catch (error) {
    throw error instanceof A2AError ? error.with({ field: within(field, "url"), unsent: undefined }) : error;
  }
}

/** A caller that repeats its config with each message means one webhook, not one more each time. */
export function idFromUrl(url: string): string {
  return hash("sha256", url).slice(0, 32);
}

/** The config as a caller may see it. */
export function withoutSecrets(
  { config }: Webhook,
  taskId: string,
  tenant: string,
): TaskPushNotificationConfig {
  const { id, url, authentication } = config;
  return {
    ...(tenant && { tenant }),
    id,
    taskId,
    url,
    ...(authentication && { authentication: { scheme: authentication.scheme } }),
  };
}

/** Receivers in use know the token under one name or the other. */
export function proofHeaders({ token, authentication }: TaskPushNotificationConfig): Record<string, string> {
  return {
    ...(authentication?.credentials && {
      authorization: `${authentication.scheme} ${authentication.credentials}`,
    }),
    ...(token && { "x-a2a-notification-token": token, "a2a-notification-token": token }),
  };
}

function within(field: string, name: string): string {
  return field ? `${field}.${name}` : name;
}
