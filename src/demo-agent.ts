// The agent behind `parley demo`. It uses nothing but the public library.
import { setTimeout as sleep } from "node:timers/promises";
import { A2AError, type AgentContext, type AgentOutput, type JsonObject, type Part } from "./index.ts";

const MOST_CHUNKS = 1_000_000;
const LONGEST_DELAY_MS = 3_600_000;

export const demoCard = {
  name: "Parley demo",
  description: "Echoes the Parts of each message back as an artifact.",
  defaultInputModes: ["*/*"],
  defaultOutputModes: ["*/*"],
  skills: [
    {
      id: "echo",
      name: "Echo",
      description:
        "Returns the message's Parts. Its metadata can ask for them `chunks` times, `delayMs` apart.",
      tags: ["echo", "demo"],
      examples: ["hello"],
    },
  ],
};

export async function* demoAgent(context: AgentContext): AsyncGenerator<AgentOutput, Part[]> {
  const { parts, metadata } = context.message;
  const chunks = wholeNumber(metadata, "chunks", 1, MOST_CHUNKS);
  const delayMs = wholeNumber(metadata, "delayMs", 0, LONGEST_DELAY_MS);
  // A lone chunk has nothing to be apart from, so the delay goes before it.
  if (chunks === 1 && delayMs > 0) await sleep(delayMs, undefined, { signal: context.signal });
  for (let sent = 1; sent < chunks; sent++) {
    yield parts;
    if (delayMs > 0) await sleep(delayMs, undefined, { signal: context.signal });
  }
  return parts;
}

function wholeNumber(metadata: JsonObject | undefined, key: string, least: number, most: number): number {
  const value = metadata?.[key] ?? least;
  if (typeof value === "number" && Number.isInteger(value) && value >= least && value <= most) return value;
  const field = `message.metadata.${key}`;
  throw new A2AError("INVALID_PARAMS", `${field} must be a whole number from ${least} to ${most}.`, {
    field,
  });
}
