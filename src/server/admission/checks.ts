// The checks on a call that need nothing but the call and the card.
import type { InboundCall } from "../../bindings/binding.ts";
import { A2AError, invalidParams } from "../../protocol/errors.ts";
import { KiB } from "../../protocol/limits.ts";
import type { AgentCapabilities, AgentExtension } from "../../protocol/model.ts";
import type { Operation, ServiceParameters } from "../../protocol/operations.ts";
import {
  extensionsIn,
  majorMinor,
  type ProtocolVersion,
  VERSION_PARAMETER,
} from "../../protocol/parameters.ts";

const MAX_PARAMETER_BYTES = 32 * KiB;
export const TENANT = /^\P{Cc}{1,256}$/u;

type Capability = Exclude<keyof AgentCapabilities, "extensions">;

const CAPABILITY_FOR: Partial<Record<Operation, Capability>> = {
  sendStreamingMessage: "streaming",
  subscribeToTask: "streaming",
  createTaskPushNotificationConfig: "pushNotifications",
  getTaskPushNotificationConfig: "pushNotifications",
  listTaskPushNotificationConfigs: "pushNotifications",
  deleteTaskPushNotificationConfig: "pushNotifications",
  getExtendedAgentCard: "extendedAgentCard",
};

export function checkParameterSize(parameters: ServiceParameters): void {
  let size = 0;
  for (const name in parameters) size += name.length + (parameters[name]?.length ?? 0);
  if (size > MAX_PARAMETER_BYTES) {
    throw new A2AError("REQUEST_TOO_LARGE", `The service parameters pass ${MAX_PARAMETER_BYTES} bytes.`, {
      rule: "parameters.size",
      hint: "Move large values out of the headers and into the request's metadata.",
    });
  }
}

/** The version that a call claims must be served, and be the one it is written in (specification 3.6). */
export function checkVersion({ parameters, version }: InboundCall, served: readonly ProtocolVersion[]): void {
  const stated = parameters[VERSION_PARAMETER];
  const claimed = stated === version ? version : stated ? majorMinor(stated) : "0.3";
  const isServed = served.includes(version);
  if (claimed === version && isServed) return;

  const claim = stated
    ? `is for A2A ${claimed ?? "of an unknown version"}`
    : "names no version, which means A2A 0.3";
  const conflict = served.some((one) => one === claimed)
    ? `it is written in ${version}`
    : `this agent speaks ${served.join(" and ")}`;
  throw new A2AError("VERSION_NOT_SUPPORTED", `The request ${claim}, but ${conflict}.`, {
    rule: "version.unsupported",
    hint: isServed
      ? `Send the header A2A-Version: ${version}.`
      : `Use a client for A2A ${served[0]}, and send the header A2A-Version: ${served[0]}.`,
    metadata: { supportedVersions: served.join(",") },
  });
}

export function checkOperation(operation: Operation, capabilities: AgentCapabilities): void {
  const capability = CAPABILITY_FOR[operation];
  if (capability) checkCapability(capability, capabilities);
}

export function checkCapability(capability: Capability, capabilities: AgentCapabilities): void {
  if (capabilities[capability]) return;
  throw new A2AError(
    capability === "pushNotifications" ? "PUSH_NOTIFICATION_NOT_SUPPORTED" : "UNSUPPORTED_OPERATION",
    `This agent's card does not offer capabilities.${capability}.`,
    { rule: "capability.missing" },
  );
}

/** Those that the caller asks for and the card offers. Unknown ones are ignored, as the specification asks. */
export function activateExtensions(
  parameters: ServiceParameters,
  offered: readonly AgentExtension[],
): string[] {
  const asked = extensionsIn(parameters);
  for (const { uri = "", required } of offered) {
    if (required && !asked.includes(uri)) {
      throw new A2AError("EXTENSION_SUPPORT_REQUIRED", `This agent requires the extension ${uri}.`, {
        rule: "extension.required",
        hint: "If your client supports it, list it in the A2A-Extensions header.",
        metadata: { extension: uri },
      });
    }
  }
  const last = asked.at(-1);
  if (last === undefined) return asked;
  const active = asked.filter((wanted) => offered.some(({ uri }) => uri === wanted));
  // A name that ends in a digit may be another version, as v1 is beside v1.1.
  if (active.at(-1) !== last && !/\d$/.test(last) && offered.some(({ uri }) => uri?.startsWith(last))) {
    throw new A2AError("INVALID_REQUEST", "A2A-Extensions ends in the middle of an extension's URI.", {
      rule: "parameters.truncated",
      hint: "Something on the way may limit the length of headers.",
    });
  }
  return active;
}

export function checkTenant(tenant: string): void {
  if (!TENANT.test(tenant)) {
    throw invalidParams("tenant", "must be at most 256 printable characters.", { rule: "tenant.form" });
  }
}
