import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Loss } from "../../../../negotiation/downgrade.ts";
import type { AgentStatus, CardReport } from "../../../answers.ts";
import { type Loaded, useAction, useAnswer, usePolling } from "../../hooks.ts";
import { linkTo } from "../../route.ts";
import { ask } from "../../server.ts";
import { useSession } from "../../session.ts";
import { Badge } from "../../ui/badges.tsx";
import { CredentialsButton } from "../../ui/credentials.tsx";
import { PageHeader, RefreshButton, Stat } from "../../ui/layout.tsx";
import { Await, ProblemNote } from "../../ui/states.tsx";
import { CardPanels } from "./card-panels.tsx";
import { Matrix } from "./matrix.tsx";

const PROBE_EVERY_MS = 10_000;
/** A gateway looks for an approval every two seconds. */
const AFTER_APPROVAL_MS = 2500;

const HEALTH_TONES = { up: "good", down: "bad", refused: "warn" } as const;

const SIGNATURES = {
  none: ["Not signed", "The card has no signature"],
  unverified: ["Not verified", "Signed, but policy names no key"],
  verified: ["Verified", "By a key that policy trusts"],
} as const;

function HealthBadge({ status: { value, problem } }: { status: Loaded<AgentStatus> }): VNode {
  if (!value) return <Badge tone="plain">{problem ? "unknown" : "checking"}</Badge>;
  return <Badge tone={HEALTH_TONES[value.health]}>{value.health}</Badge>;
}

function OtherHealth({ agent }: { agent: string }): VNode {
  const status = useAnswer("status", { agent });
  usePolling(status, PROBE_EVERY_MS);
  return <HealthBadge status={status} />;
}

function Roster(): VNode {
  const { agents, about, status } = useSession();
  return (
    <nav class="roster" aria-label="Agents">
      {agents.map(({ name }) => (
        <a
          key={name}
          class="panel"
          href={linkTo("agents", { agent: name })}
          aria-current={name === about.agent}
        >
          <span class="grow">{name}</span>
          {name === about.agent ? <HealthBadge status={status} /> : <OtherHealth agent={name} />}
        </a>
      ))}
    </nav>
  );
}

function Downgrade({ losses }: { losses: readonly Loss[] }): VNode {
  const { about, status } = useSession();
  const { run, isBusy, problem } = useAction();
  const [isApproved, setApproved] = useState(false);
  const approve = async (): Promise<void> => {
    await ask("approve", { ...about, losses });
    setApproved(true);
    setTimeout(status.reload, AFTER_APPROVAL_MS);
  };
  return (
    <>
      <section class="note warn" aria-label="Blocked downgrade">
        <div>
          <strong>The agent's card has become weaker, so its new tasks are blocked.</strong>
          <ul>
            {losses.map(({ message }) => (
              <li key={message}>{message}</li>
            ))}
          </ul>
          <p role="status">
            {isApproved
              ? "Approved. The gateway follows within seconds."
              : "An approval covers exactly this, once."}
          </p>
        </div>
        <button type="button" disabled={isBusy || isApproved} onClick={() => run(approve)}>
          Approve downgrade
        </button>
      </section>
      {problem && <ProblemNote problem={problem} />}
    </>
  );
}

function Summary({ terms, report }: { terms: AgentStatus["terms"]; report: CardReport }): VNode {
  const [signature, meaning] = SIGNATURES[report.signature];
  return (
    <div class="stats">
      <Stat title="Reached over" note={terms?.url ?? "No terms are agreed"}>
        {terms?.label ?? "–"}
      </Stat>
      <Stat
        title="Encryption"
        note={terms && (terms.encrypted ? "The hop is encrypted" : "The hop is in plain text")}
      >
        {terms ? (terms.encrypted ? "TLS" : "None") : "–"}
      </Stat>
      <Stat title="Authentication" note={terms && "To the agent"}>
        {terms?.security ?? "–"}
      </Stat>
      <Stat title="Signature" note={meaning}>
        {signature}
      </Stat>
    </div>
  );
}

export function AgentsPage(): VNode {
  const { agents, about, url, isGateway, status } = useSession();
  usePolling(status, PROBE_EVERY_MS);
  const title = (
    <>
      <bdi>{status.value?.report?.card.name || about.agent}</bdi> <HealthBadge status={status} />
    </>
  );
  return (
    <>
      {agents.length > 1 && <Roster />}
      <PageHeader title={title} note={`${isGateway ? "Served at" : "At"} ${url}`}>
        {!isGateway && <CredentialsButton />}
        <RefreshButton onClick={status.reload} />
      </PageHeader>
      <Await loaded={status}>
        {(known) => (
          <>
            {known.blocked ? (
              <Downgrade key={JSON.stringify(known.blocked)} losses={known.blocked} />
            ) : (
              known.problem && <ProblemNote problem={known.problem} />
            )}
            {known.report && <Summary terms={known.terms} report={known.report} />}
            {known.report && <CardPanels report={known.report} entrances={known.entrances} />}
            {known.matrix.length > 0 && <Matrix rows={known.matrix} />}
          </>
        )}
      </Await>
    </>
  );
}
