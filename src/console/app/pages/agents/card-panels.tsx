import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AgentCard } from "../../../../protocol/model.ts";
import type { CardReport, Entrance } from "../../../answers.ts";
import { useSession } from "../../session.ts";
import { Tags } from "../../ui/badges.tsx";
import { Findings } from "../../ui/findings.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Facts, Panel, Segments } from "../../ui/layout.tsx";

const VIEWS = ["Summary", "JSON"] as const;

function Skills({ skills }: Pick<AgentCard, "skills">): VNode {
  return (
    <ul class="list">
      {skills.map(({ id, name, description, tags }, at) => (
        <li key={at} class="skill">
          <div class="row">
            <span class="eyebrow">Skill</span>
            <strong class="grow">{name || id}</strong>
            {tags.length > 0 && <Tags values={tags} />}
          </div>
          <p class="muted">{description}</p>
        </li>
      ))}
    </ul>
  );
}

function CardSummary({ report: { card, url, shape } }: { report: CardReport }): VNode {
  const { extensions = [], ...features } = card.capabilities;
  const schemes = Object.keys(card.securitySchemes ?? {});
  return (
    <>
      <div class="padded stack">
        {card.description && <p class="prose">{card.description}</p>}
        <Facts
          rows={{
            Version: card.version,
            Provider: card.provider?.organization,
            Takes: <Tags values={card.defaultInputModes} />,
            Gives: <Tags values={card.defaultOutputModes} />,
            Features: (
              <Tags values={Object.entries(features).flatMap(([name, isOn]) => (isOn ? name : []))} />
            ),
            Extensions: extensions.length > 0 && <Tags values={extensions.map(({ uri = "" }) => uri)} />,
            Security: schemes.length > 0 && <Tags values={schemes} />,
            "Written for": shape === "hybrid" ? "A2A 1.0 and 0.3" : `A2A ${shape}`,
            "Read from": url,
          }}
        />
      </div>
      <Skills skills={card.skills} />
    </>
  );
}

export function CardPanels({
  report,
  entrances,
}: {
  report: CardReport;
  entrances: readonly Entrance[];
}): VNode {
  const { isGateway, status } = useSession();
  const [view, setView] = useState<(typeof VIEWS)[number]>("Summary");
  const { repairs, faults } = report;
  return (
    <div class="split">
      <Panel
        title={status.value?.blocked ? "Agent Card, as last accepted" : "Agent Card"}
        note={<Segments label="View" choices={VIEWS} chosen={view} onChoose={setView} />}
      >
        {view === "JSON" ? (
          <pre class="padded tall">{JSON.stringify(report.json, undefined, 2)}</pre>
        ) : (
          <CardSummary report={report} />
        )}
      </Panel>
      <div class="stack">
        <Panel title={isGateway ? "Served to callers" : "Interfaces"}>
          <ul class="list">
            {entrances.map(({ label, url }, at) => (
              <li key={at} class="entrance">
                <strong>{label}</strong>
                <code class="muted">{url}</code>
              </li>
            ))}
          </ul>
        </Panel>
        <Panel title="Repairs and faults">
          {repairs.length + faults.length > 0 ? (
            <Findings repairs={repairs} faults={faults} />
          ) : (
            <p class="padded row">
              <span class="good text">
                <Icon name="yes" />
              </span>
              The card was read as it is written.
            </p>
          )}
        </Panel>
      </div>
    </div>
  );
}
