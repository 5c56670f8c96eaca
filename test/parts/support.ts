import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import type { Inspection, Verdict } from "../../src/parts/inspection.ts";
import { createPipeline, type PipelineOptions } from "../../src/parts/pipeline.ts";
import type { PartOptions } from "../../src/parts/policy.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import type { Message, Part } from "../../src/protocol/model.ts";
import { openBlobs } from "../../src/store/blobs/open.ts";

export const owner = { principal: "ann", tenant: "" };

export const LOOPBACK = { hosts: ["127.0.0.1"], schemes: ["http"] };

export function file(content: Uint8Array | string, mediaType: string, filename?: string): Part {
  return { raw: Buffer.from(content), mediaType, ...(filename && { filename }) };
}

export function messageOf(parts: Part[]): Message {
  return { messageId: "m", role: "ROLE_USER", parts };
}

/** Anything but an A2AError fails the test. */
export async function inspect(parts: Part[], options?: PipelineOptions, more?: Partial<Inspection>) {
  const verdicts: Verdict[] = [];
  const pipeline = createPipeline(options);
  try {
    const result = await pipeline.inspectMessage(messageOf(parts), { owner, verdicts, ...more });
    return { verdicts, received: result.received.parts, forAgent: result.forAgent.parts, error: undefined };
  } catch (error) {
    if (!(error instanceof A2AError)) throw error;
    return { verdicts, received: [], forAgent: [], error };
  }
}

/** The rule that refuses the Parts, or "accepted". */
export async function outcome(parts: Part | Part[], policy?: PartOptions) {
  const { error } = await inspect([parts].flat(), { policy });
  return error ? error.rule : "accepted";
}

export function temporaryBlobs() {
  const blobs = openBlobs("memory", { agent: "test" });
  onTestFinished(() => blobs.close());
  return blobs;
}

/** Gives the origin of a loopback server that lasts for the test. */
export async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
