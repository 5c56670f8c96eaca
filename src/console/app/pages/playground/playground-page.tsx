import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useAction, useRevision } from "../../hooks.ts";
import { useSession } from "../../session.ts";
import { CredentialsButton } from "../../ui/credentials.tsx";
import { Icon } from "../../ui/icon.tsx";
import { PageHeader } from "../../ui/layout.tsx";
import { Empty, ProblemNote } from "../../ui/states.tsx";
import { BLANK, Composer, withFiles } from "./composer.tsx";
import { Conversation } from "./conversation.ts";
import { TurnView } from "./turn-view.tsx";
import { useTail } from "./use-tail.ts";
import { WireLog } from "./wire-log.tsx";

const MOST_EXAMPLES = 3;

function Welcome({ onChoose }: { onChoose(text: string): void }): VNode {
  const skills = useSession().status.value?.report?.card.skills ?? [];
  const examples = skills.flatMap((skill) => skill.examples ?? []).slice(0, MOST_EXAMPLES);
  return (
    <Empty icon="playground" title="Talk to the agent">
      <p>Write text or JSON, or drop files here.</p>
      <div class="row examples">
        {examples.map((example, at) => (
          <button key={at} type="button" onClick={() => onChoose(example)}>
            <span class="clipped">{example}</span>
          </button>
        ))}
      </div>
    </Empty>
  );
}

export function PlaygroundPage(): VNode {
  const { about, status, isGateway } = useSession();
  const [, revise] = useRevision();
  const [conversation, setConversation] = useState(() => new Conversation(revise));
  const [draft, setDraft] = useState(BLANK);
  const [chosen, choose] = useState("");
  const [isDropping, setDropping] = useState(false);
  const canceling = useAction();
  const tail = useTail<HTMLDivElement>(conversation.turns.at(-1));
  useEffect(() => () => conversation.hangUp(), [conversation]);

  const entrances = new Map(status.value?.entrances.map((entrance) => [entrance.label, entrance]));
  const entrance = entrances.get(chosen);
  const reach = { ...about, binding: entrance?.binding, version: entrance?.version };
  const { turns, waiting, open, isReading } = conversation;

  const send = async (): Promise<void> => {
    const cleared = { ...draft, text: "", attachments: [] };
    setDraft(cleared);
    // What was not taken comes back to be put right, unless the person has begun another message.
    if (!(await conversation.send(draft, reach))) setDraft((now) => (now === cleared ? draft : now));
  };
  const hasFiles = (event: DragEvent): boolean => event.dataTransfer?.types.includes("Files") ?? false;

  return (
    <>
      <PageHeader
        title="Playground"
        note={
          isGateway
            ? "Messages go through the gateway, as any caller's do."
            : "Messages go straight to the agent."
        }
      >
        <select aria-label="Binding" value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
          <option value="">Negotiated binding</option>
          {[...entrances.keys()].map((label) => (
            <option key={label}>{label}</option>
          ))}
        </select>
        <CredentialsButton />
        <button
          type="button"
          disabled={turns.length === 0}
          onClick={() => setConversation(new Conversation(revise))}
        >
          <Icon name="plus" />
          New conversation
        </button>
      </PageHeader>
      <div class="split">
        <section
          class={isDropping ? "panel chat dropping" : "panel chat"}
          aria-label="Conversation"
          onDragOver={(event) => setDropping(hasFiles(event))}
          onDragLeave={() => setDropping(false)}
          onDrop={(event) => {
            setDropping(false);
            setDraft(withFiles(draft, event.dataTransfer?.files ?? []));
          }}
        >
          <div class="turns" role="log" {...tail}>
            {turns.length === 0 && (
              <Welcome onChoose={(text) => setDraft({ ...draft, text, isJson: false })} />
            )}
            <ol>
              {turns.map((turn, at) => (
                <TurnView key={at} turn={turn} />
              ))}
            </ol>
            {open && canceling.problem && <ProblemNote problem={canceling.problem} />}
          </div>
          <Composer
            draft={draft}
            placeholder={waiting && !isReading ? "The task is waiting for your answer" : "Write a message"}
            isBusy={isReading}
            onChange={setDraft}
            onSend={send}
          >
            {(open || isReading) && (
              <button
                type="button"
                disabled={canceling.isBusy}
                onClick={() => canceling.run(() => conversation.cancel(reach))}
              >
                {open ? "Cancel task" : "Stop waiting"}
              </button>
            )}
          </Composer>
        </section>
        <WireLog wire={conversation.wire} />
      </div>
    </>
  );
}
