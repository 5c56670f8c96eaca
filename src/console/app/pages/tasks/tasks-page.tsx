import type { VNode } from "preact";
import { useRevision } from "../../hooks.ts";
import { goTo, type Query } from "../../route.ts";
import { useSession } from "../../session.ts";
import { CredentialsButton } from "../../ui/credentials.tsx";
import { PageHeader, RefreshButton, Segments } from "../../ui/layout.tsx";
import { AUDIT_SEARCH, AuditList } from "./audit-list.tsx";
import { SearchBar, searchIn } from "./search-bar.tsx";
import { TaskList, taskSearch } from "./task-list.tsx";

const VIEWS = ["Tasks", "Audit trail"] as const;

export function TasksPage({ query }: { query: Query }): VNode {
  const { isGateway } = useSession();
  const [revision, refresh] = useRevision();
  const isAudit = isGateway && query.view === "audit";
  const kind = isAudit ? AUDIT_SEARCH : taskSearch(isGateway);
  const search = searchIn(query, kind);
  const key = JSON.stringify([search, revision]);
  return (
    <>
      <PageHeader
        title="Tasks and audit"
        note={
          isGateway
            ? "Every caller's tasks, and the verdict on each Part."
            : "The tasks that the agent shows to this caller. Only a gateway keeps an audit trail."
        }
      >
        {isGateway ? (
          <Segments
            label="View"
            choices={VIEWS}
            chosen={isAudit ? "Audit trail" : "Tasks"}
            onChoose={(view) =>
              goTo("tasks", { agent: query.agent, view: view === "Tasks" ? undefined : "audit" })
            }
          />
        ) : (
          <CredentialsButton />
        )}
        <RefreshButton onClick={refresh} />
      </PageHeader>
      <SearchBar key={kind.facet} query={query} kind={kind} />
      {isAudit ? (
        <AuditList key={key} search={search} />
      ) : (
        <TaskList key={key} query={query} search={search} />
      )}
    </>
  );
}
