// A fast wrong answer must not count, so every reply is held to the echo that was asked for.
import { inspect, isDeepStrictEqual } from "node:util";
import { createParser } from "eventsource-parser";
import type { WirePart } from "../workloads.ts";

type Parts = readonly { text?: unknown; data?: unknown; raw?: unknown }[];

interface Status {
  status: { state: string };
}

export interface Reply {
  task?: Status & { artifacts?: { parts: Parts }[] };
  statusUpdate?: Status;
  artifactUpdate?: { artifact: { parts: Parts } };
}

const COMPLETED = "TASK_STATE_COMPLETED";

export function wrongReply(reply: unknown): Error {
  return new Error(`Wrong reply: ${inspect(reply, { depth: 6, maxStringLength: 400, maxArrayLength: 4 })}`);
}

function echoes(parts: Parts | undefined, sent: WirePart): boolean {
  if (parts?.length !== 1) return false;
  if ("data" in sent) return isDeepStrictEqual(parts[0]?.data, sent.data);
  return "text" in sent ? parts[0]?.text === sent.text : parts[0]?.raw === sent.raw;
}

export function checkTask(reply: Reply, sent: WirePart): void {
  const { status, artifacts } = reply.task ?? {};
  if (status?.state !== COMPLETED || artifacts?.length !== 1 || !echoes(artifacts[0]?.parts, sent)) {
    throw wrongReply(reply);
  }
}

/** The result in a JSON-RPC response, or else the whole response, for the check to refuse. */
export function resultOf(json: string): Reply {
  const response = JSON.parse(json);
  return response.result ?? response;
}

export function checkStream(body: string, sent: WirePart, chunks: number): void {
  let echoed = 0;
  let last: Reply = {};
  createParser({
    onEvent({ data }) {
      last = resultOf(data);
      if (echoes(last.artifactUpdate?.artifact.parts, sent)) echoed++;
    },
  }).feed(body);
  if (echoed !== chunks || last.statusUpdate?.status.state !== COMPLETED)
    throw wrongReply({ echoed, last, body });
}
