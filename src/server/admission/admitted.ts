import type { InboundCall } from "../../bindings/binding.ts";
import type { Verdict } from "../../parts/inspection.ts";
import type { Caller } from "../../protocol/caller.ts";
import type { ServiceParameters } from "../../protocol/operations.ts";
import type { ProtocolVersion } from "../../protocol/parameters.ts";
import type { AdmittedCall } from "../../tasks/executor.ts";

const TRACEPARENT = /^[\da-f]{2}-(?!0{32})([\da-f]{32})-[\da-f]{16}-[\da-f]{2}/;

export function traceIdIn({ traceparent }: ServiceParameters): string | undefined {
  return traceparent === undefined ? undefined : TRACEPARENT.exec(traceparent)?.[1];
}

/** An inbound call, with what admission has established about it. */
export class Admitted implements AdmittedCall {
  readonly caller: Caller;
  readonly parameters: ServiceParameters;
  readonly replyParameters: Record<string, string>;
  readonly binding: string;
  readonly version: ProtocolVersion;
  readonly extensions: readonly string[];
  readonly verdicts: Verdict[] = [];
  readonly traceId: string | undefined;
  readonly deliveryId: string | undefined;
  // Hidden from anything that prints or copies the call.
  readonly #inbound: InboundCall;

  constructor(
    inbound: InboundCall,
    parameters: ServiceParameters,
    caller: Caller,
    extensions: readonly string[],
  ) {
    this.#inbound = inbound;
    this.caller = caller;
    this.parameters = parameters;
    this.replyParameters = inbound.replyParameters;
    this.binding = inbound.binding;
    this.version = inbound.version;
    this.extensions = extensions;
    this.traceId = traceIdIn(parameters);
    this.deliveryId = inbound.deliveryId;
  }

  get signal(): AbortSignal | undefined {
    return this.#inbound.signal;
  }
}
