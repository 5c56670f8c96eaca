import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { stateName } from "../../../../protocol/display.ts";
import type { TaskState } from "../../../../protocol/model.ts";
import type { WireMessage } from "../../../answers.ts";
import { formatDuration } from "../../format.ts";
import { Icon } from "../../ui/icon.tsx";
import { Panel } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";
import type { Conversation } from "./conversation.ts";
import { useTail } from "./use-tail.ts";

const METHOD = /"method":"([^"]+)"/;
const KIND = /\{"(statusUpdate|artifactUpdate|task|message)":\{|"kind":"([\w-]+-update)"|"(error)":\{/;
const STATE = /"state":"([\w-]+)"/;

/** A request's method or first line, or what an answer holds. */
function headline({ direction, text }: WireMessage): string {
  const [first = ""] = text.split("\n", 1);
  if (direction === "sent") return METHOD.exec(text)?.[1] ?? first;
  const httpStatus = /^\d+$/.exec(first)?.[0];
  const kind = KIND.exec(text)?.findLast(Boolean);
  const state = STATE.exec(text)?.[1] as TaskState | undefined;
  return [httpStatus, kind, state && stateName(state)].filter(Boolean).join(" · ") || first;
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
