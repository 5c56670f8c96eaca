// What holds for A2A 0.3 on every binding, apart from how its messages are spelled.
import { A2AError } from "../../protocol/errors.ts";
import { isSettled, type SendMessageRequest, type StreamResponse, type Task } from "../../protocol/model.ts";
import type { Call, Invoke, Operation, ServiceParameters } from "../../protocol/operations.ts";
import type { LegacyFileBytes } from "../binding.ts";
import { cannotCarry } from "../dialect.ts";

const BASE64_CALLER = /\b(?:python|grpc-go|go-http-client)\b/i;
const CONTENT_PATH = /^message\.content(\[\d+\])/;

/** A 0.3 stream ends with the status update that settles its task, and that update says so. */
export function isFinal({ statusUpdate }: StreamResponse): boolean {
  return statusUpdate !== undefined && isSettled(statusUpdate.status.state);
}

/** The Python and Go SDKs put base64 text in the bytes field. Nothing else on the wire tells them apart. */
export function fileBytesOfCaller(parameters: ServiceParameters): LegacyFileBytes {
  return BASE64_CALLER.test(parameters["user-agent"] ?? "") ? "base64" : "raw";
}

/** 0.3's protobuf JSON calls a message's parts `content`. A fault found there is still a Part's. */
export function inPartTerms(error: unknown): unknown {
  if (!(error instanceof A2AError)) return error;
  const index = CONTENT_PATH.exec(error.field ?? "")?.[1];
  return index
    ? error.with({ rule: error.rule?.replace(/^request\./, "part."), field: `message.parts${index}` })
    : error;
}

type AnyRequest = Partial<SendMessageRequest> & { readonly historyLength?: number };

export function speakingLegacy(invoke: Invoke): Invoke {
  return (async (operation: Operation, request: AnyRequest, call: Call): Promise<unknown> => {
    if (request.tenant) throw cannotCarry("a tenant", "tenant").with({ unsent: true });
    const result = (await invoke(operation, request, call)) as Partial<Task> & { task?: Task };
    // A 0.3 agent takes a history length of zero for none given.
    if ((request.configuration ?? request).historyLength === 0) delete (result.task ?? result).history;
    return result;
  }) as Invoke;
}
