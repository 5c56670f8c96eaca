// How a client's call fails when the peer has given no A2A answer. No message quotes an address or a body.
import { A2AError, hasReason, type Reason } from "../protocol/errors.ts";

/** Whether the peer itself refused or failed the call. Otherwise, unless it is `unsent`, it may have run. */
export function isAnswer(error: A2AError): boolean {
  return !(
    error.unsent ||
    error.rule?.startsWith("transport.") ||
    hasReason(error, "INVALID_AGENT_RESPONSE", "OUTCOME_UNKNOWN")
  );
}

export function connectionLost(cause: unknown, unsent: boolean): A2AError {
  if (cause instanceof A2AError) return cause;
  const code = (cause as NodeJS.ErrnoException | undefined)?.code;
  const message = `The connection to the agent was lost${typeof code === "string" ? ` (${code})` : ""}.`;
  return new A2AError("UNAVAILABLE", message, { rule: "transport.lost", unsent: unsent || undefined, cause });
}

export function transportClosed(unsent: boolean): A2AError {
  return new A2AError("CANCELED", "The client was closed.", {
    rule: "transport.closed",
    unsent: unsent || undefined,
  });
}

export function aborted({ reason }: AbortSignal, unsent: boolean): A2AError {
  const details = { rule: "transport.aborted", unsent: unsent || undefined };
  if (reason instanceof A2AError) return reason.with({ ...details, rule: reason.rule ?? details.rule });
  return reason?.name === "TimeoutError"
    ? new A2AError("DEADLINE_EXCEEDED", "The agent did not answer in time.", details)
    : new A2AError("CANCELED", "The call was canceled.", details);
}

export function unsendable(cause: unknown): A2AError {
  if (cause instanceof A2AError) return cause.with({ unsent: true });
  return new A2AError("INVALID_PARAMS", "The request or its service parameters cannot be put on this wire.", {
    rule: "request.encoding",
    unsent: true,
    cause,
  });
}

export function invalidReply(problem: string): A2AError {
  return new A2AError("INVALID_AGENT_RESPONSE", `The agent's reply ${problem}.`);
}

export function replyTooLarge(limit: number): A2AError {
  return invalidReply(`is larger than ${limit} bytes`).with({ rule: "reply.size" });
}

/** Runs a decoder over a reply. The faults it finds are the agent's, not the caller's. */
export function readingReply<T>(read: () => T): T {
  try {
    return read();
  } catch (cause) {
    if (!(cause instanceof A2AError)) throw invalidReply("could not be read").with({ cause });
    throw malformedReply(cause);
  }
}

export function malformedReply(fault: A2AError): A2AError {
  return fault.with({
    reason: "INVALID_AGENT_RESPONSE",
    message: `The agent's reply is malformed. ${fault.message}`,
    rule: fault.rule?.replace(/^request\./, "reply."),
  });
}

/** Statuses that mean the same whoever sends them, and whatever the body says. */
export const STATUS_REASONS: Readonly<Record<number, Reason>> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  413: "REQUEST_TOO_LARGE",
  429: "RATE_LIMITED",
  503: "UNAVAILABLE",
};

const BARE_STATUS_REASONS: Readonly<Record<number, Reason>> = {
  ...STATUS_REASONS,
  // With no A2A body, this is about the path and not about a task.
  404: "METHOD_NOT_FOUND",
  405: "METHOD_NOT_FOUND",
  408: "DEADLINE_EXCEEDED",
  415: "CONTENT_TYPE_NOT_SUPPORTED",
  431: "REQUEST_TOO_LARGE",
  501: "METHOD_NOT_FOUND",
  502: "UNAVAILABLE",
  504: "DEADLINE_EXCEEDED",
};

/** An HTTP error with no A2A body. From 500 up it may be a proxy's, which says nothing of the outcome. */
export function bareStatus(status: number): A2AError {
  if (status < 400) {
    return invalidReply(`has the HTTP status ${status}`).with({
      hint:
        status >= 300 ? "Redirects are not followed: the Agent Card must name the final address." : undefined,
    });
  }
  const reason = BARE_STATUS_REASONS[status] ?? (status < 500 ? "INVALID_REQUEST" : "INTERNAL");
  return new A2AError(reason, `The agent answered with HTTP status ${status}.`, {
    rule: status >= 500 ? "transport.status" : undefined,
    metadata: { httpStatus: String(status) },
  });
}
