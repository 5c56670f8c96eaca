import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { WireMessage } from "../../../answers.ts";
import { formatDuration } from "../../format.ts";
import { Icon } from "../../ui/icon.tsx";
import { Panel } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";
import type { Conversation } from "./conversation.ts";
import { useTail } from "./use-tail.ts";

const KIND = /"(statusUpdate|artifactUpdate|task|message|error|status-update|artifact-update)"/;

/** A request's first line, or what an answer holds. */
function headline({ direction, text }: WireMessage): string {
  const [first = ""] = text.split("\n", 1);
  const line = first.startsWith("{") ? undefined : first;
  const kind = (direction === "sent" ? /"method":"([^"]+)"/ : KIND).exec(text)?.[1];
  return [line, kind].filter(Boolean).join(" · ") || first;
}

function indented(line: string): string {
  try {
    return line.startsWith("{") ? JSON.stringify(JSON.parse(line), undefined, 2) : line;
  } catch {
    // A long message is cut short, and is then no longer JSON.
    return line;
  }
}

function WireRow({ message }: { message: WireMessage }): VNode {
  const { direction, text, ms } = message;
  const [isOpen, setOpen] = useState(false);
  return (
    <li>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <span class={direction === "sent" ? "info text" : "muted"}>
            <Icon name={direction} label={direction} />
          </span>
          <code class="grow clipped">{headline(message)}</code>
          <span class="muted small">{formatDuration(Math.round(ms))}</span>
        </summary>
        {isOpen && <pre>{text.split("\n").map(indented).join("\n")}</pre>}
      </details>
    </li>
  );
}

export function WireLog({ wire }: Pick<Conversation, "wire">): VNode {
  const tail = useTail<HTMLOListElement>();
  const dropped = (wire[0]?.serial ?? 1) - 1;
  return (
    <Panel
      title="Wire"
      note={dropped > 0 ? `The latest ${wire.length}, without credentials` : "Without credentials"}
    >
      {wire.length === 0 && (
        <Empty icon="sent" title="Nothing sent yet">
          Each request and event shows here as it travels.
        </Empty>
      )}
      <ol class="wire" {...tail}>
        {wire.map((message) => (
          <WireRow key={message.serial} message={message} />
        ))}
      </ol>
    </Panel>
  );
}
