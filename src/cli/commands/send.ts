import { requestFor } from "../../client/messages.ts";
import { inputModesOf } from "../../parts/media-types.ts";
import type { Part } from "../../protocol/model.ts";
import { isRecord, type JsonObject } from "../../protocol/values.ts";
import type { AgentFlags } from "../agent-flags.ts";
import { usageError } from "../failure.ts";
import type { PartFlag } from "../grammar/options.ts";
import { conclude, printResponse, printStream } from "../outcome.ts";
import { jsonFrom, partsFrom, readStdinText } from "../parts-from-flags.ts";
import { withSession } from "../session.ts";
import { withProgress } from "../terminal/progress.ts";
import { formatBytes } from "../terminal/text.ts";

interface SendFlags extends AgentFlags {
  readonly parts: readonly PartFlag[];
  readonly mediaType?: string;
  readonly taskId?: string;
  readonly contextId?: string;
  readonly metadata?: string;
  readonly accept?: string[];
  readonly stream?: boolean;
  readonly async?: boolean;
  readonly history?: number;
}

function metadataIn({ metadata }: SendFlags): JsonObject | undefined {
  const value = metadata === undefined ? undefined : jsonFrom(metadata, "--metadata");
  if (value === undefined || isRecord(value)) return value;
  throw usageError("--metadata must be a JSON object.", `Write it like '{"priority":"high"}'.`);
}

function activity(parts: readonly Part[]): string {
  const bytes = parts.reduce((sum, { raw }) => sum + (raw?.length ?? 0), 0);
  return bytes > 0 ? `Sending ${formatBytes(bytes)} and waiting for the agent` : "Waiting for the agent";
}

export async function send(words: string[], flags: SendFlags): Promise<number> {
  if (words.length === 0 && flags.parts.length === 0) {
    throw usageError("There is nothing to send.", "Give some text, or --text, --file or --data.");
  }
  if (flags.mediaType) {
    throw usageError(
      "--media-type follows no Part.",
      "Put it right after the --text, --file or --data that it is for.",
    );
  }
  // An unset shell variable must not turn an answer into a new task.
  if (flags.taskId === "" || flags.contextId === "") {
    throw usageError("--task-id or --context-id is empty.", "Give the id, or leave the flag out.");
  }
  const metadata = metadataIn(flags);
  const text = words.join(" ") === "-" ? await readStdinText() : words.join(" ");
  const partFlags = words.length > 0 ? [{ kind: "text", value: text } as const, ...flags.parts] : flags.parts;

  return withSession(flags, async ({ agent, call }) => {
    const parts = await partsFrom(partFlags, inputModesOf(agent.card));
    const { taskId, contextId, accept: acceptedOutputModes, history: historyLength } = flags;
    const options = { ...call, taskId, contextId, metadata, acceptedOutputModes, historyLength };

    if (!flags.async && (flags.stream || flags.output === "jsonl")) {
      const stream = agent.stream(parts, options);
      await withProgress(activity(parts), () => printStream(stream, flags));
      return conclude(stream.task, flags);
    }
    const response = await withProgress(activity(parts), () => {
      if (!flags.async) return agent.send(parts, options);
      const { message, configuration } = requestFor(parts, options);
      return agent.sendMessage(
        { message, configuration: { ...configuration, returnImmediately: true } },
        call,
      );
    });
    printResponse(response, flags);
    return conclude(response.task, flags);
  });
}
