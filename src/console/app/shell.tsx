import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Overview } from "../answers.ts";
import type { GivenCredentials } from "../requests.ts";
import { useAnswer } from "./hooks.ts";
import { AgentsPage } from "./pages/agents/agents-page.tsx";
import { CheckPage } from "./pages/check/check-page.tsx";
import { PlaygroundPage } from "./pages/playground/playground-page.tsx";
import { TasksPage } from "./pages/tasks/tasks-page.tsx";
import { TrafficPage } from "./pages/traffic/traffic-page.tsx";
import { goTo, linkTo, type Query, type Route, useRoute } from "./route.ts";
import { SessionContext } from "./session.ts";
import { Icon, type IconName } from "./ui/icon.tsx";
import { ThemeSwitch } from "./ui/theme-switch.tsx";

interface Page {
  readonly id: IconName;
  readonly title: string;
  readonly View: (props: { query: Query }) => VNode;
  /** Its work goes on, out of sight, while another page is open. */
  readonly isKept?: boolean;
}

const PAGES: readonly [Page, ...Page[]] = [
  { id: "agents", title: "Agents", View: AgentsPage },
  { id: "playground", title: "Playground", View: PlaygroundPage, isKept: true },
  { id: "tasks", title: "Tasks and audit", View: TasksPage },
  { id: "traffic", title: "Traffic", View: TrafficPage },
  { id: "check", title: "Check", View: CheckPage, isKept: true },
];

interface PagesProps {
  readonly overview: Overview;
  readonly agent: Overview["agents"][number];
  readonly open: Page;
  readonly route: Route;
}

/** Made anew for each agent, so that neither credentials nor a conversation pass from one to another. */
function Pages({ overview, agent, open, route }: PagesProps): VNode {
  const [credentials, setCredentials] = useState<GivenCredentials>();
  const about = { agent: agent.name, credentials };
  const status = useAnswer("status", about);
  return (
    <SessionContext.Provider value={{ ...overview, url: agent.url, about, status, setCredentials }}>
      {PAGES.filter((page) => page === open || page.isKept).map(({ id, View }) => (
        <div key={id} class={`page ${id}`} hidden={id !== open.id}>
          <View query={route.query} />
        </div>
      ))}
    </SessionContext.Provider>
  );
}

export function Shell({ overview }: { overview: Overview }): VNode {
  const route = useRoute();
  const { agents, isGateway } = overview;
  const open = PAGES.find(({ id }) => id === route.page) ?? PAGES[0];
  const agent = (agents.find(({ name }) => name === route.query.agent) ?? agents[0]) as PagesProps["agent"];
  const main = useRef<HTMLElement>(null);
  const shown = useRef(open);

  useEffect(() => {
    document.title = `${open.title} · Parley`;
  }, [open]);
  // As a new document would, a new page takes the keyboard to its top.
  useLayoutEffect(() => {
    if (shown.current !== open) main.current?.focus();
    main.current?.scrollTo(0, 0);
    shown.current = open;
  }, [open]);

  return (
    <div class="shell">
      <aside class="sidebar">
        <div class="brand">
          <img src="icon.svg" alt="" width="26" height="26" />
          Parley <span class="muted">{isGateway ? "gateway" : "inspector"}</span>
        </div>
        {agents.length > 1 && (
          <select
            aria-label="Agent"
            value={agent.name}
            onChange={(event) => goTo(open.id, { agent: event.currentTarget.value })}
          >
            {agents.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
        <nav aria-label="Pages">
          {PAGES.map(({ id, title }) => (
            <a
              key={id}
              href={linkTo(id, { agent: agent.name })}
              aria-current={id === open.id ? "page" : undefined}
            >
              <Icon name={id} />
              {title}
            </a>
          ))}
        </nav>
        <footer>
          <ThemeSwitch />
          <a href="licenses.txt" target="_blank" rel="noopener" class="muted small">
            Licences
          </a>
        </footer>
      </aside>
      <main ref={main} tabIndex={-1}>
        <Pages key={agent.name} overview={overview} agent={agent} open={open} route={route} />
      </main>
    </div>
  );
}
