import { stat } from "node:fs/promises";
import { extname } from "node:path";
import { extension } from "mime-types";
import { mediaTypeOf } from "../../parts/media-types.ts";
import { FileExtent } from "../../parts/output/file-extent.ts";
import { formatBytes, stateName } from "../../protocol/display.ts";
import { A2AError } from "../../protocol/errors.ts";
import { type Artifact, isTerminal, type Part } from "../../protocol/model.ts";
import type { AgentFlags } from "../agent-flags.ts";
import { usageError } from "../failure.ts";
import { DownloadFolder, plainName } from "../save-file.ts";
import { type Session, withSession } from "../session.ts";
import { printField, printResult, remark } from "../terminal/output.ts";
import { type Advance, withProgress } from "../terminal/progress.ts";

type Chunks = [first: Part, ...rest: Part[]];

/** An artifact's Parts, with the chunks of each file together. */
function filesIn(parts: readonly Part[]): Chunks[] {
  const files: Chunks[] = [];
  let extent: FileExtent | undefined;
  for (const part of parts) {
    if (extent?.extend(part)) {
      files.at(-1)?.push(part);
    } else {
      extent = new FileExtent(part);
      files.push([part]);
    }
  }
  return files;
}

function nameFor(part: Part, artifactName = "artifact"): string {
  if (part.filename) return part.filename;
  const suffix = extension(mediaTypeOf(part) ?? "");
  return suffix && extname(artifactName) === "" ? `${artifactName}.${suffix}` : artifactName;
}

async function* contentOf(
  chunks: Chunks,
  { agent, call }: Session,
  onProgress: Advance,
): AsyncIterable<Uint8Array> {
  for (const part of chunks) {
    if (part.url !== undefined) yield* (await agent.download(part, { ...call, onProgress })).stream();
    else yield part.raw ?? Buffer.from(part.text ?? `${JSON.stringify(part.data, null, 2)}\n`);
  }
}

/** The pipeline knows a download only as "part". */
function aboutFile(error: unknown, name: string): unknown {
  if (!(error instanceof A2AError) || !error.rule?.startsWith("part.")) return error;
  return error.with({
    message: error.message.replace(/^part(?= )/, () => plainName(name)),
    hint: error.hint ?? "`parley task get` shows the link. Save the other files with --artifact.",
  });
}

export function download(
  id: string,
  flags: AgentFlags & { dir: string; artifact?: string[] },
): Promise<void> {
  return withSession(flags, async (session) => {
    const task = await withProgress("Fetching the task", () => session.agent.getTask({ id }, session.call));
    const { artifacts = [], status } = task;
    const isNamed = ({ artifactId, name }: Artifact, wanted: string): boolean =>
      wanted === artifactId || wanted === name;
    const missing = flags.artifact?.find(
      (wanted) => !artifacts.some((artifact) => isNamed(artifact, wanted)),
    );
    if (missing !== undefined) {
      throw usageError(`The task has no artifact "${missing}".`, "See its artifacts with `parley task get`.");
    }
    if (!isTerminal(status.state)) {
      remark("Warning", `The task is ${stateName(status.state)}, so its files may be incomplete.`, "yellow");
    }

    const folder = new DownloadFolder(flags.dir);
    const files: { artifactId: string; path: string; size: number }[] = [];
    for (const artifact of artifacts) {
      if (flags.artifact && !flags.artifact.some((wanted) => isNamed(artifact, wanted))) continue;
      for (const chunks of filesIn(artifact.parts)) {
        const name = nameFor(chunks[0], artifact.name);
        const path = await withProgress(name, (advance) =>
          folder.save(name, contentOf(chunks, session, advance)),
        ).catch((error: unknown) => Promise.reject(aboutFile(error, name)));
        const { size } = await stat(path);
        files.push({ artifactId: artifact.artifactId, path, size });
        if (flags.output === "text") printField("Saved", `${path} (${formatBytes(size)})`);
      }
    }
    printResult(flags, { files }, () => {
      if (files.length === 0) remark("Note", "The task has no artifacts.");
    });
  });
}
