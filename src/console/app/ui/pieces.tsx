// Content from agents and callers. It is shown as text or as a bitmap, and never as anything that can act.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { isTextual, OCTET_STREAM, parseMediaType } from "../../../parts/media-types.ts";
import { formatBytes, plural } from "../../../protocol/display.ts";
import { useAction } from "../hooks.ts";
import { fetchLink } from "../server.ts";
import { useSession } from "../session.ts";
import type { ArtifactEntry, Piece } from "../transcript.ts";
import { Icon } from "./icon.tsx";
import { ProblemNote } from "./states.tsx";

const BITMAP = /^image\/(png|jpe?g|gif|webp|avif|bmp)$/;
const LONGEST_SHOWN = 100_000;
const MOST_PIECES = 200;
const SAVING_MS = 60_000;

/** The type is never the sender's, so that the address cannot be opened as a page of this origin. */
function save(content: BlobPart[], filename: string): void {
  const href = URL.createObjectURL(new Blob(content, { type: OCTET_STREAM }));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

function SaveButton({ content, filename }: { content: BlobPart[]; filename: string }): VNode {
  return (
    <button
      type="button"
      class="quiet small"
      aria-label={`Download ${filename}`}
      onClick={() => save(content, filename)}
    >
      <Icon name="download" />
      Download
    </button>
  );
}

function Bitmap({ piece, type }: { piece: Piece; type: string }): VNode | null {
  const [source, setSource] = useState<string>();
  useEffect(() => {
    const url = URL.createObjectURL(new Blob(piece.bytes, { type }));
    setSource(url);
    return () => URL.revokeObjectURL(url);
  }, [piece, piece.size, type]);
  if (!source) return null;
  return (
    <img
      src={source}
      alt={`Preview of ${piece.filename ?? "the file"}`}
      onError={() => setSource(undefined)}
    />
  );
}

function Source({ piece }: { piece: Piece }): VNode {
  const [text, setText] = useState("");
  useEffect(() => {
    void new Blob(piece.bytes).slice(0, LONGEST_SHOWN).text().then(setText);
  }, [piece, Math.min(piece.size, LONGEST_SHOWN)]);
  return <pre>{piece.size > LONGEST_SHOWN ? `${text}…` : text}</pre>;
}

function FileView({ piece, isOwn }: { piece: Piece; isOwn?: boolean | undefined }): VNode {
  const { filename = "file", mediaType = "", size, bytes } = piece;
  const essence = parseMediaType(mediaType)?.essence ?? "";
  return (
    <figure class="file">
      <figcaption>
        <Icon name="file" />
        <bdi>{filename}</bdi>
        <span class="muted small grow">{[mediaType, formatBytes(size)].filter(Boolean).join(" · ")}</span>
        {!isOwn && <SaveButton content={bytes} filename={filename} />}
      </figcaption>
      {!isOwn && BITMAP.test(essence) && <Bitmap piece={piece} type={essence} />}
      {!isOwn && isTextual(essence) && size > 0 && <Source piece={piece} />}
    </figure>
  );
}

function LinkView({ piece }: { piece: Piece }): VNode {
  const { text: url, ticket, mediaType, filename } = piece;
  const { about } = useSession();
  const [fetched, setFetched] = useState<Piece>();
  const { run, isBusy, problem } = useAction();
  if (fetched) return <FileView piece={fetched} />;
  const fetchIt = async (): Promise<void> => {
    const blob = await fetchLink({ ...about, url, mediaType, filename, ticket: ticket ?? "" });
    setFetched({ ...piece, kind: "raw", bytes: [blob], size: blob.size });
  };
  return (
    <figure class="file">
      <figcaption>
        <Icon name="link" />
        <bdi>{filename ?? "link"}</bdi>
        <span class="muted small grow">{mediaType}</span>
        {ticket && (
          <button type="button" class="quiet small" disabled={isBusy} onClick={() => run(fetchIt)}>
            {isBusy ? "Fetching…" : "Fetch and check"}
          </button>
        )}
      </figcaption>
      <pre>{url.slice(0, LONGEST_SHOWN)}</pre>
      {problem && <ProblemNote problem={problem} />}
    </figure>
  );
}

function TextView({ piece: { kind, text, filename } }: { piece: Piece }): VNode {
  const isLong = text.length > LONGEST_SHOWN;
  const shown = isLong ? `${text.slice(0, LONGEST_SHOWN)}…` : text;
  const name = filename ?? (kind === "data" ? "data.json" : "text.txt");
  return (
    <div>
      {kind === "data" ? <pre class="data">{shown}</pre> : <p class="prose">{shown}</p>}
      {(isLong || filename) && <SaveButton content={[text]} filename={name} />}
    </div>
  );
}

/** `isOwn`: the person has just sent these, and needs no preview or copy of the files. */
export function Pieces({ pieces, isOwn }: { pieces: readonly Piece[]; isOwn?: boolean }): VNode {
  const [most, setMost] = useState(MOST_PIECES);
  return (
    <div class="pieces">
      {pieces.slice(0, most).map((piece, at) => {
        if (piece.kind === "raw") return <FileView key={at} piece={piece} isOwn={isOwn} />;
        return piece.kind === "url" ? (
          <LinkView key={`${at} ${piece.text}`} piece={piece} />
        ) : (
          <TextView key={at} piece={piece} />
        );
      })}
      {pieces.length > most && (
        <button type="button" onClick={() => setMost(most + MOST_PIECES)}>
          Show more ({pieces.length - most} left)
        </button>
      )}
    </div>
  );
}

export function ArtifactView({ artifact: { name, chunks, pieces } }: { artifact: ArtifactEntry }): VNode {
  const [only] = pieces.length === 1 ? pieces : [];
  const extension = only && !only.filename && { text: "txt", data: "json", raw: "", url: "" }[only.kind];
  return (
    <section class="artifact" aria-label="Artifact">
      <header>
        <span class="eyebrow">Artifact</span>
        {name && <bdi>{name}</bdi>}
        <span class="muted small grow">{chunks > 1 && plural(chunks, "chunk")}</span>
        {extension && <SaveButton content={[only.text]} filename={`${name ?? "artifact"}.${extension}`} />}
      </header>
      <Pieces pieces={pieces} />
    </section>
  );
}
