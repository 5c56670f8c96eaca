import type { NegotiationEvent } from "../negotiation/events.ts";
import { type AgentFlags, credentialsIn } from "./agent-flags.ts";
import { remark } from "./terminal/output.ts";

const LONGEST_MESSAGE = 4000;
/** A webhook's secrets travel in the body. */
const SECRET_MEMBER = /("(?:token|credentials)"\s*:\s*)"(?:[^"\\]|\\.)*"/g;

interface Observers {
  onWire?(direction: "sent" | "received", message: string): void;
  onEvent(event: NegotiationEvent): void;
}

/** Shows a fallback always, since none may be quiet, and the rest with --debug. */
export function debuggerFor(flags: AgentFlags): Observers {
  const { bearer, apiKey, headers = {} } = credentialsIn(flags) ?? {};
  const secrets = [
    bearer,
    apiKey,
    ...Object.values(headers).map((value) => value.replace(/^(bearer|basic) /i, "")),
  ];

  const show = (text: string): void => {
    let shown = text.replace(SECRET_MEMBER, '$1"[hidden]"');
    // The wire messages come without credentials, but an agent may quote one back.
    for (const secret of secrets)
      if (typeof secret === "string") shown = shown.replaceAll(secret, "[hidden]");
    const cut = shown.length > LONGEST_MESSAGE ? `${shown.slice(0, LONGEST_MESSAGE)}…` : shown;
    remark("Debug", `${Math.round(performance.now())}ms ${cut}`);
  };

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
