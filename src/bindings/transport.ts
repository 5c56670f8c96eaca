import type { A2AError } from "../protocol/errors.ts";
import type { Call, Invoke, Operation } from "../protocol/operations.ts";
import type { Target, Transport } from "./binding.ts";
import { aborted, transportClosed, unsendable } from "./failures.ts";
import { speakingLegacy } from "./legacy/conventions.ts";
import type { PendingCall } from "./pending-call.ts";

/** Starts a call and returns its result. It may throw, as long as nothing has been sent. */
export type Send = (
  operation: Operation,
  request: object,
  call: Call,
  inFlight: Set<PendingCall>,
) => Promise<unknown>;

/** Gives a binding's way of sending the guarantees that `Transport` states. */
export function createTransport(target: Target, send: Send, disconnect?: () => void): Transport {
  const inFlight = new Set<PendingCall>();
  let isClosed = false;
  const refusal = ({ signal }: Call): A2AError | undefined => {
    if (isClosed) return transportClosed(true);
    return signal?.aborted ? aborted(signal, true) : undefined;
  };
  const invoke = ((operation: Operation, request: object, call: Call): Promise<unknown> => {
    try {
      const error = refusal(call);
      return error ? Promise.reject(error) : send(operation, request, call, inFlight);
    } catch (error) {
      return Promise.reject(unsendable(error));
    }
  }) as Invoke;
  return {
    invoke: target.version === "0.3" ? speakingLegacy(invoke) : invoke,
    async close(): Promise<void> {
      isClosed = true;
      for (const pending of inFlight) pending.abandon();
      disconnect?.();
    },
  };
}
