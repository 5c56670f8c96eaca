import { randomUUID } from "node:crypto";
import {
  isTerminal,
  type Message,
  type Part,
  type SendMessageConfiguration,
  type SendMessageRequest,
  type SendMessageResponse,
} from "../protocol/model.ts";

/** What to say: text, Parts, or a list of either. */
export type Input = string | Part | readonly (string | Part)[];

export interface MessageOptions
  extends Partial<Omit<Message, "role" | "parts">>,
    Omit<SendMessageConfiguration, "returnImmediately"> {
  /** Carries on from an earlier reply: in its task if that waits for input, and otherwise in its context. */
  readonly replyTo?: SendMessageResponse | undefined;
}

export function requestFor(input: Input, options: MessageOptions): SendMessageRequest {
  const { replyTo, metadata, extensions, referenceTaskIds } = options;
  const { acceptedOutputModes, historyLength, taskPushNotificationConfig } = options;
  const { task, message } = replyTo ?? {};
  const pieces = (Array.isArray(input) ? input : [input]) as readonly (string | Part)[];
  return {
    message: {
      messageId: options.messageId ?? randomUUID(),
      contextId: options.contextId ?? (task ?? message)?.contextId,
      taskId: options.taskId ?? (task && !isTerminal(task.status.state) ? task.id : message?.taskId),
      role: "ROLE_USER",
      parts: pieces.map((piece) => (typeof piece === "string" ? { text: piece } : piece)),
      metadata,
      extensions,
      referenceTaskIds,
    },
    configuration:
      acceptedOutputModes || taskPushNotificationConfig || historyLength !== undefined
        ? { acceptedOutputModes, historyLength, taskPushNotificationConfig }
        : undefined,
  };
}
