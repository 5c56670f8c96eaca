import { buffer } from "node:stream/consumers";
import { A2AError } from "../protocol/errors.ts";
import type { Part } from "../protocol/model.ts";
import { Batch, Candidate } from "./candidate.ts";
import { Deadline } from "./deadline.ts";
import { Examination, recordRefusal } from "./examination.ts";
import { inspectMessage } from "./input.ts";
import type { Content, Inspection, OutgoingFile, Pipeline } from "./inspection.ts";
import { Inspector } from "./output/inspector.ts";
import { renewLinks } from "./renewal.ts";
import { type PipelineOptions, type Setup, setUp } from "./setup.ts";
import { checkCredentials, storedFileOf, take } from "./stages/acquire.ts";
import { linkTo, put } from "./stages/store.ts";
import { checkStructure } from "./stages/structure.ts";

export type { PipelineOptions };

/** Throws INVALID_CONFIGURATION for a policy that is wrong. The pipeline holds nothing that needs closing. */
export function createPipeline(options: PipelineOptions = {}): Pipeline {
  const setup = setUp(options);
  return {
    inspectMessage: (message, inspection) => inspectMessage(setup, message, inspection),
    inspectOutput: (inspection, task) => new Inspector(setup, inspection, task),
    open: (part, inspection) => open(setup, part, inspection),
    publish: (file, inspection) => publish(setup, file, inspection),
    renewLinks: (task, owner) => renewLinks(setup, task, owner),
  };
}

async function open(setup: Setup, part: Part, inspection: Inspection): Promise<Content> {
  // On the sending side, what is downloaded came from the agent.
  const batch = new Batch(setup, inspection, setup.isSender ? "output" : "input");
  const candidate = new Candidate(batch, part, "part");
  if (part.url === undefined) return candidate.content as Content;
  const examination = new Examination(batch);
  try {
    const stored = await storedFileOf(candidate);
    if (stored) {
      const { link, blob } = stored;
      const stream = (): AsyncIterable<Uint8Array> => blob.stream();
      return {
        size: blob.size,
        sha256: link.sha256,
        mediaType: link.mediaType,
        stream,
        bytes: () => buffer(stream()),
      };
    }
    checkStructure(candidate);
    checkCredentials(candidate, part.url);
    candidate.awaitsDownload = true;
    await examination.fetch([candidate]);
    await examination.inspect([candidate]);
  } catch (error) {
    await examination.release();
    throw recordRefusal(batch, [candidate], error);
  }
  inspection.verdicts?.push(candidate.verdict());
  return candidate.content as Content;
}

async function publish(setup: Setup, file: OutgoingFile, inspection: Inspection): Promise<string> {
  const { blobs, linkPrefix, limits } = setup;
  if (blobs === undefined || linkPrefix === undefined) {
    throw new A2AError("INVALID_CONFIGURATION", "A link needs a blob store and a public URL.");
  }
  const batch = new Batch(setup, inspection, "output");
  const { mediaType, filename } = file;
  const candidate = new Candidate(batch, { url: "", mediaType, filename }, "file");
  try {
    checkStructure(candidate);
    const overdue = (): A2AError => candidate.refusal("part.url_time", "takes too long to read");
    const spool = await new Deadline(limits.downloadTime, inspection.signal, overdue).run((signal) =>
      take(candidate, file, limits.downloadSize, signal),
    );
    try {
      await new Examination(batch).inspect([candidate]);
      await put(candidate, blobs);
    } finally {
      await spool.release();
    }
  } catch (error) {
    throw recordRefusal(batch, [candidate], error);
  }
  inspection.verdicts?.push(candidate.verdict());
  return linkTo(candidate);
}
