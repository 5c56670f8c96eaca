import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatBytes } from "../../../../protocol/display.ts";
import { MiB } from "../../../../protocol/limits.ts";
import { isRecord } from "../../../../protocol/values.ts";
import { Icon } from "../../ui/icon.tsx";
import { Segments } from "../../ui/layout.tsx";
import type { Attachment, Draft } from "./conversation.ts";

/** Its base64 just fits a request. */
const MOST_BYTES = 23 * MiB;
const FORMATS = ["Text", "JSON"] as const;

export const BLANK: Draft = { text: "", isJson: false, attachments: [], metadata: "" };

export function withFiles(draft: Draft, files: Iterable<File>): Draft {
  const added = [...files].map((file) => ({ file, mediaType: file.type }));
  return { ...draft, attachments: [...draft.attachments, ...added] };
}

function faultIn({ text, isJson, attachments, metadata }: Draft): string | undefined {
  if (attachments.reduce((sum, { file }) => sum + file.size, 0) > MOST_BYTES)
    return `The files of one message may have ${formatBytes(MOST_BYTES)} in all.`;
  let field = "message";
  try {
    if (isJson && text) JSON.parse(text);
    field = "metadata";
    return metadata.trim() && !isRecord(JSON.parse(metadata))
      ? "The metadata must be a JSON object."
      : undefined;
  } catch (error) {
    return `The ${field} is not JSON. ${(error as Error).message}`;
  }
}

interface AttachedProps {
  readonly attachment: Attachment;
  onChange(changed: Attachment[]): void;
}

function Attached({ attachment: { file, mediaType }, onChange }: AttachedProps): VNode {
  return (
    <li class="attached">
      <Icon name="file" />
      <bdi>{file.name}</bdi>
      <span class="muted small grow">{formatBytes(file.size)}</span>
      <input
        class="mono"
        aria-label={`Media type of ${file.name}`}
        placeholder="infer the type"
        value={mediaType}
        onInput={(event) => onChange([{ file, mediaType: event.currentTarget.value }])}
      />
      <button type="button" class="quiet small" onClick={() => onChange([])}>
        <Icon name="no" label={`Remove ${file.name}`} />
      </button>
    </li>
  );
}

interface ComposerProps {
  readonly draft: Draft;
  readonly placeholder: string;
  readonly isBusy: boolean;
  /** More buttons, beside Send. */
  readonly children: ComponentChildren;
  onChange(draft: Draft): void;
  onSend(): void;
}

export function Composer({ draft, placeholder, isBusy, children, onChange, onSend }: ComposerProps): VNode {
  const { text, isJson, attachments, metadata } = draft;
  const picker = useRef<HTMLInputElement>(null);
  const [hasMetadata, setHasMetadata] = useState(false);
  const [fault, setFault] = useState<string>();
  const canSend = !isBusy && (text !== "" || attachments.length > 0);
  const change = (changes: Partial<Draft>): void => {
    setFault(undefined);
    onChange({ ...draft, ...changes });
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!canSend) return;
    const found = faultIn(draft);
    setFault(found);
    if (!found) onSend();
  };
  const sendOnEnter = (event: KeyboardEvent): void => {
    const isMeant = event.ctrlKey || event.metaKey || !(isJson || event.shiftKey);
    if (event.key === "Enter" && isMeant && !event.isComposing) submit(event);
  };

  return (
    <form class="composer" onSubmit={submit}>
      <textarea
        aria-label="Message"
        class={isJson ? "mono" : undefined}
        rows={2}
        spellcheck={!isJson}
        placeholder={isJson ? "Any JSON value. Ctrl+Enter sends it." : placeholder}
        value={text}
        onInput={(event) => change({ text: event.currentTarget.value })}
        onKeyDown={sendOnEnter}
      />
      {hasMetadata && (
        <input
          class="mono metadata"
          aria-label="Metadata as JSON"
          placeholder={'The message\'s metadata, such as {"chunks": 20, "delayMs": 200}'}
          value={metadata}
          onInput={(event) => change({ metadata: event.currentTarget.value })}
        />
      )}
      <ul>
        {attachments.map((attachment, at) => (
          <Attached
            key={at}
            attachment={attachment}
            onChange={(changed) => change({ attachments: attachments.toSpliced(at, 1, ...changed) })}
          />
        ))}
      </ul>
      {fault && (
        <p class="bad text small fault" role="alert">
          {fault}
        </p>
      )}
      <div class="row tools">
        <Segments
          label="Format"
          choices={FORMATS}
          chosen={isJson ? "JSON" : "Text"}
          onChoose={(format) => change({ isJson: format === "JSON" })}
        />
        <button type="button" class="quiet small" onClick={() => picker.current?.click()}>
          <Icon name="plus" />
          Files
        </button>
        <button
          type="button"
          class="quiet small"
          aria-expanded={hasMetadata}
          onClick={() => {
            setHasMetadata(!hasMetadata);
            change({ metadata: "" });
          }}
        >
          <Icon name={hasMetadata ? "dash" : "plus"} />
          Metadata
        </button>
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            change(withFiles(draft, currentTarget.files ?? []));
            currentTarget.value = "";
          }}
        />
        <span class="grow" />
        {children}
        <button type="submit" class="primary" aria-disabled={!canSend}>
          <Icon name="send" />
          Send
        </button>
      </div>
    </form>
  );
}
