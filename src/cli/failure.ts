import { A2AError, ERROR_CODES, type Reason } from "../protocol/errors.ts";
import { type OutputFlags, printJson, remark } from "./terminal/output.ts";

/** 0 to 5 mean what they do to the official A2A command line. */
export const EXIT = {
  success: 0,
  failure: 1,
  usage: 2,
  unreachable: 3,
  unauthorized: 4,
  timeout: 5,
  taskUnsuccessful: 6,
} as const;

interface Handling {
  /** The name in a JSON error: A2A's own, else the official command line's, else ours. */
  readonly code?: string;
  readonly exit?: number;
  /** What to do next, when the error itself does not say. */
  readonly hint?: string;
}

const SEE_CARD = "See what the agent offers with `parley card get`.";
const SIGN_IN = "Give credentials with --bearer or --api-key, or in PARLEY_BEARER or PARLEY_API_KEY.";
const SEND_A_LINK = "Send a large file as a link: --file https://...";
const WAIT_LONGER =
  "Allow longer with --timeout. A task may still be running: `send --async` gives its id at once.";
const SEE_STAGES = "`parley part check <file>` shows what each stage makes of it.";
const SEE_WIRE = "Run it again with --debug to see what was sent and received.";

const HANDLING: Partial<Record<Reason, Handling>> = {
  INVALID_PARAMS: { code: "InvalidParamsError", hint: "Correct that value and try again." },
  INVALID_REQUEST: { code: "InvalidRequestError" },
  INTERNAL: { code: "InternalError", hint: "The fault is on the agent's side. Its log should say more." },
  PARSE_ERROR: { code: "JSONParseError" },
  METHOD_NOT_FOUND: { code: "MethodNotFoundError", hint: SEE_CARD },
  TASK_NOT_FOUND: {
    code: "TaskNotFoundError",
    hint: "Check the id, and use the credentials that the task was started with.",
  },
  TASK_NOT_CANCELABLE: { code: "TaskNotCancelableError", hint: "See how it ended with `parley task get`." },
  UNSUPPORTED_OPERATION: { code: "UnsupportedOperationError" },
  PUSH_NOTIFICATION_NOT_SUPPORTED: {
    code: "PushNotificationNotSupportedError",
    hint: "Follow the task with `parley task subscribe`, or put `parley gateway` in front of the agent.",
  },
  CONTENT_TYPE_NOT_SUPPORTED: { code: "ContentTypeNotSupportedError", hint: SEE_CARD },
  INVALID_AGENT_RESPONSE: { code: "InvalidAgentResponseError" },
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: {
    code: "ExtendedAgentCardNotConfiguredError",
    hint: "Leave out --extended.",
  },
  EXTENSION_SUPPORT_REQUIRED: { code: "ExtensionSupportRequiredError", hint: "Name it with --extension." },
  VERSION_NOT_SUPPORTED: { code: "VersionNotSupportedError", hint: "Choose another with --a2a-version." },
  UNAUTHENTICATED: {
    code: "A2ACLI_ERR_AUTH_FAILED",
    exit: EXIT.unauthorized,
    hint: SIGN_IN,
  },
  PERMISSION_DENIED: {
    code: "A2ACLI_ERR_AUTH_FAILED",
    exit: EXIT.unauthorized,
    hint: "Use credentials that are allowed to do this.",
  },
  REQUEST_TOO_LARGE: { hint: SEND_A_LINK },
  RATE_LIMITED: { hint: "Wait a little and try again." },
  UNAVAILABLE: {
    code: "A2ACLI_ERR_UNREACHABLE",
    exit: EXIT.unreachable,
    hint: "Check the address, and that the agent is running.",
  },
  DEADLINE_EXCEEDED: { code: "A2ACLI_ERR_TIMEOUT", exit: EXIT.timeout, hint: WAIT_LONGER },
  NEGOTIATION_FAILED: { hint: "See the reasons with `parley negotiate`." },
  OUTCOME_UNKNOWN: { hint: "The agent may have run it. Look with `parley task list` before sending again." },
  INVALID_CONFIGURATION: { code: "A2ACLI_ERR_USAGE", exit: EXIT.usage, hint: "Correct that and try again." },
};

/** These come before the reason's, and their hints before the library's, which speak of options in code. */
const HANDLING_BY_RULE: Readonly<Record<string, Handling>> = {
  "card.unreachable": { code: "A2ACLI_ERR_CARD_NOT_FOUND", exit: EXIT.unreachable },
  "card.invalid": { code: "A2ACLI_ERR_CARD_INVALID" },
  "credentials.missing": { code: "A2ACLI_ERR_CREDENTIALS_MISSING", exit: EXIT.unauthorized, hint: SIGN_IN },
  "client.timeout": { hint: WAIT_LONGER },
  "part.size": { hint: SEND_A_LINK },
};

export function usageError(message: string, hint: string): A2AError {
  return new A2AError("INVALID_CONFIGURATION", message, { hint });
}

function explain(error: unknown): Required<Handling> & { message: string } {
  if (!(error instanceof A2AError)) {
    return {
      code: "A2ACLI_ERR_INTERNAL",
      exit: EXIT.failure,
      message: error instanceof Error ? error.message : String(error),
      hint: "This may be a fault in Parley. Run it again with --debug for the details to report.",
    };
  }
  const byRule = HANDLING_BY_RULE[error.rule ?? ""];
  const isPartRefused = error.reason === "INVALID_PARAMS" && error.rule?.startsWith("part.");
  const handling = { ...HANDLING[error.reason], ...byRule };
  return {
    code: handling.code ?? `PARLEY_ERR_${error.reason}`,
    exit: handling.exit ?? EXIT.failure,
    message: error.message,
    hint: byRule?.hint ?? error.hint ?? (isPartRefused ? SEE_STAGES : handling.hint) ?? SEE_WIRE,
  };
}

/** Says what went wrong and what to do next, and gives the exit code. `evidence` joins a JSON error. */
export function reportFailure(error: unknown, { output, debug }: OutputFlags, evidence?: object): number {
  const { code, exit, message, hint } = explain(error);
  const known = error instanceof A2AError ? error : undefined;
  if (output === "text") {
    remark("Error", message, "red");
    if (known?.rule && exit !== EXIT.usage) remark("Rule", known.rule);
    remark("Hint", hint, "cyan");
  } else {
    const a2aCode = known && code.endsWith("Error") ? ERROR_CODES[known.reason].jsonRpc : null;
    const { reason, rule, field, metadata } = known ?? {};
    printJson(
      { error: { code, message, hint, a2aCode, reason, rule, field, metadata }, ...evidence },
      output,
    );
  }
  const detail = known ? known.cause : error;
  // Not the whole object, whose other members may hold a request's headers.
  if (debug && detail instanceof Error) remark("Debug", detail.stack ?? detail.message);
  return exit;
}
