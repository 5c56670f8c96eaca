import type { SendOptions } from "../../client/client.ts";
import { requestFor } from "../../client/messages.ts";
import type { Verdict } from "../../parts/inspection.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { Part, SendMessageResponse, Task } from "../../protocol/model.ts";
import { isRecord, type JsonObject } from "../../protocol/values.ts";
import type { AgentFlags } from "../agent-flags.ts";
import { usageError } from "../failure.ts";
import type { PartFlag } from "../grammar/options.ts";
import { conclude, printResponse, readStream } from "../outcome.ts";
import { aboutFlags, jsonFrom, partsFrom, readStdinText } from "../parts-from-flags.ts";
import { type Session, withSession } from "../session.ts";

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

async function exchange(
  { agent }: Session,
  parts: Part[],
  options: SendOptions,
  flags: SendFlags,
): Promise<Task | undefined> {
  let response: SendMessageResponse;
  if (flags.async) {
    const { message, configuration } = requestFor(parts, options);
    response = await agent.sendMessage(
      { message, configuration: { ...configuration, returnImmediately: true } },
      options,
    );
  } else if (flags.stream || flags.output === "jsonl") {
    return (await readStream(agent.stream(parts, options), flags, true)).task;
  } else if (flags.timeout && agent.contract.features.streaming) {
    // A stream tells the task's id early, so that running out of time does not lose the task.
    response = await readStream(agent.stream(parts, options), flags, false);
  } else {
    response = await agent.send(parts, options);
  }
  printResponse(response, flags);
  return response.task;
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

  return withSession(flags, async (session) => {
    const parts = await partsFrom(partFlags);
    const { taskId, contextId, accept: acceptedOutputModes, history: historyLength } = flags;
    const verdicts: Verdict[] = [];
    const options = {
      ...session.call,
      taskId,
      contextId,
      metadata,
      acceptedOutputModes,
      historyLength,
      verdicts,
    };
    const task = await session
      .waitFor(() => exchange(session, parts, options, flags))
      .catch((error: unknown) => {
        // Otherwise the user looks for this refusal in the gateway's audit trail, and finds none.
        const isRefusedHere =
          error instanceof A2AError && verdicts.slice(0, parts.length).some(({ accepted }) => !accepted);
        throw aboutFlags(
          isRefusedHere ? error.with({ message: `${error.message} Nothing was sent.` }) : error,
          partFlags,
        );
      });
    return conclude(task, flags);
  });
}
