import { wireCensor } from "../client/secrets.ts";
import type { NegotiationEvent } from "../negotiation/events.ts";
import { A2AError } from "../protocol/errors.ts";
import { type AgentFlags, credentialsIn } from "./agent-flags.ts";
import { remark } from "./terminal/output.ts";

const LONGEST_MESSAGE = 4000;

interface Observers {
  onWire?(direction: "sent" | "received", message: string): void;
  onEvent(event: NegotiationEvent): void;
}

/** Shows a fallback always, since none may be quiet, and the rest with --debug. */
export function debuggerFor(flags: AgentFlags): Observers {
  const censor = wireCensor(credentialsIn(flags), LONGEST_MESSAGE);
  const show = (text: string): void => remark("Debug", `${Math.round(performance.now())}ms ${censor(text)}`);

  return {
    onWire: flags.debug ? (direction, message) => show(`${direction} ${message}`) : undefined,
    onEvent(event): void {
      if (event.type === "fallback" && event.kind === "route") {
        const [from, to] = [event.from, event.to].map((route) => Object.values(route.interface).join(" "));
        remark("Note", `${from} did not work. Trying ${to}.`, "yellow");
      }
      if (!flags.debug) return;
      show(`negotiation: ${event.type}`);
      for (const row of event.type === "negotiated" ? event.contract.matrix : [])
        if (row.chosen) show(`chose ${row.axis} ${row.subject}. ${row.reason}`);
    },
  };
}

/** Throws an error again without the credentials that an agent may have quoted in it. */
export function throwCensored(error: unknown, flags: AgentFlags): never {
  if (!(error instanceof A2AError)) throw error;
  const censor = wireCensor(credentialsIn(flags), Number.POSITIVE_INFINITY);
  throw error.with({ message: censor(error.message) });
}
