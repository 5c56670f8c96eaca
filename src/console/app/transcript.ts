// Folds a task's steps into what a person reads: each message once, and each artifact whole.
import type { ShownMessage, ShownPart, ShownStatus, Step } from "../answers.ts";

/** One text, value, link or file, however many Parts it came in. */
export interface Piece extends Omit<ShownPart, "content" | "continues"> {
  text: string;
  readonly bytes: BlobPart[];
  size: number;
}

export interface ArtifactEntry {
  readonly type: "artifact";
  name: string | undefined;
  readonly pieces: Piece[];
  chunks: number;
  /** The earlier artifact of the same id. */
  readonly replaces: Entry | undefined;
}

export type Entry =
  | ArtifactEntry
  | { readonly type: "message"; readonly role: ShownMessage["role"]; readonly pieces: Piece[] }
  | { readonly type: "status"; readonly status: ShownStatus };

function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

export function addParts(pieces: Piece[], parts: readonly ShownPart[]): Piece[] {
  for (const { content, continues, ...labels } of parts) {
    if (!continues || pieces.length === 0) pieces.push({ ...labels, text: "", bytes: [], size: 0 });
    const piece = pieces.at(-1) as Piece;
    if (piece.kind === "raw") {
      const bytes = bytesOf(content);
      piece.bytes.push(bytes);
      piece.size += bytes.length;
    } else {
      piece.text += content;
    }
  }
  return pieces;
}

export class Transcript {
  private readonly messageIds = new Set<string>();
  private readonly artifacts = new Map<string, ArtifactEntry>();

  /** Gives the entry that the step begins. A step that adds to an earlier entry, or repeats one, gives none. */
  add({ message, artifact, status }: Step): Entry | undefined {
    if (status) return { type: "status", status };
    if (message) {
      if (this.messageIds.has(message.messageId)) return undefined;
      this.messageIds.add(message.messageId);
      return { type: "message", role: message.role, pieces: addParts([], message.parts) };
    }
    const { artifactId, name, append, parts } = artifact;
    const earlier = this.artifacts.get(artifactId);
    if (earlier && append) {
      addParts(earlier.pieces, parts);
      earlier.name = name ?? earlier.name;
      earlier.chunks++;
      return undefined;
    }
    const entry: ArtifactEntry = {
      type: "artifact",
      name,
      pieces: addParts([], parts),
      chunks: 1,
      replaces: earlier,
    };
    this.artifacts.set(artifactId, entry);
    return entry;
  }
}
