// Holds what the card declares against what the agent does.
import { toJson } from "../../protocol/codec/json-writer.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import { EXTENSIONS_PARAMETER, extensionsIn } from "../../protocol/parameters.ts";
import { PASSED, unexpected, unlessEverywhere, untested, warning } from "../observation.ts";
import { expectRefusal } from "../refusal.ts";
import type { Case } from "../session.ts";
import { noTask } from "./reading.ts";
import { NO_SOUND_STREAM } from "./streams.ts";

export const CAPABILITIES: readonly Case[] = [
  {
    id: "capability.streaming",
    title: "Streaming is as the card says",
    section: "3.3.4",
    async probe(lane, session) {
      const { error } = await lane.stream("subscribeToTask", { id: session.missingId }, () => true);
      if (session.card.capabilities.streaming) {
        const refusal = expectRefusal(lane, error, "TASK_NOT_FOUND");
        // An agent that cannot stream gives the same answer, if it looks for the task first.
        return refusal.status !== "passed" || session.on(lane).stream ? refusal : NO_SOUND_STREAM;
      }
      if (error?.reason === "TASK_NOT_FOUND")
        return untested("The agent looks for the task before the capability.");
      return expectRefusal(lane, error, "UNSUPPORTED_OPERATION");
    },
  },
  {
    id: "capability.push",
    title: "Webhooks can be listed as the card says",
    section: "3.3.4",
    // No webhook is made, since that would have the agent call out to some address.
    async probe(lane, session) {
      const taskId = session.subject?.task.id ?? session.missingId;
      const { error } = await lane.ask("listTaskPushNotificationConfigs", { taskId });
      if (error?.reason === "TASK_NOT_FOUND" && session.subject === undefined) return noTask(session);
      if (session.card.capabilities.pushNotifications) return error ? unexpected(error) : PASSED;
      return expectRefusal(lane, error, "PUSH_NOTIFICATION_NOT_SUPPORTED");
    },
  },
  {
    id: "capability.extended-card",
    title: "The extended card is as the card says",
    section: "3.3.4",
    async probe(lane, { card }) {
      const { value, error } = await lane.ask("getExtendedAgentCard", {});
      if (!card.capabilities.extendedAgentCard) {
        if (lane.version === "0.3") return untested("A2A 0.3 has no such rule.");
        return expectRefusal(lane, error, "UNSUPPORTED_OPERATION");
      }
      if (error?.reason === "EXTENDED_AGENT_CARD_NOT_CONFIGURED")
        return unlessEverywhere(warning("The card declares an extended card, but none is configured."));
      if (error) return unexpected(error);
      // Addresses may rightly depend on how the request came in, and the signatures with them.
      return {
        ...PASSED,
        exact: toJson(schemas.AgentCard, { ...value, supportedInterfaces: [], signatures: [] }),
      };
    },
  },
  {
    id: "capability.extensions",
    title: "Extensions are activated alike",
    section: "4.6.1",
    onlyCompares: true,
    async probe(lane, session) {
      const offered = session.card.capabilities.extensions?.flatMap(({ uri }) => uri ?? []) ?? [];
      if (offered.length === 0) return untested("The card offers no extension.");
      if (session.subject === undefined) return noTask(session);
      const asked = { [EXTENSIONS_PARAMETER]: offered.join(",") };
      const { error, replyParameters } = await lane.ask("getTask", { id: session.subject.task.id }, asked);
      if (error) return unexpected(error);
      const active = extensionsIn(replyParameters).sort();
      if (active.length === 0) return unlessEverywhere(untested("The reply names no extension as active."));
      return { ...PASSED, exact: { active }, portable: { active } };
    },
  },
  {
    id: "capability.required-extension",
    title: "A required extension is enforced",
    section: "3.3.4",
    effect: "message",
    isNew: true,
    async probe(lane, session) {
      if (!session.card.capabilities.extensions?.some(({ required }) => required))
        return untested("The card requires no extension.");
      const { error } = await lane.send(session.request(), {
        parameters: { [EXTENSIONS_PARAMETER]: undefined },
      });
      return expectRefusal(lane, error, "EXTENSION_SUPPORT_REQUIRED");
    },
  },
];
