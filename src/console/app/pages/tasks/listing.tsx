import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Answers } from "../../../answers.ts";
import { useAnswer } from "../../hooks.ts";
import type { Query } from "../../route.ts";
import { useSession } from "../../session.ts";
import { Table } from "../../ui/layout.tsx";
import { Await, Empty } from "../../ui/states.tsx";

interface ListingProps<Name extends "tasks" | "audit"> {
  readonly name: Name;
  readonly search: Query;
  readonly heads: readonly string[];
  /** What to say when there is nothing at all. */
  readonly nothing: string;
  rowOf(row: Answers[Name]["rows"][number], at: number): VNode;
  /** What goes beside the list. */
  children(rows: Answers[Name]["rows"]): ComponentChildren;
}

/** One page of a search's results, newest first. Give it a new key for a new search. */
export function Listing<Name extends "tasks" | "audit">(props: ListingProps<Name>): VNode {
  const { name, search, heads, nothing, rowOf, children } = props;
  const { about } = useSession();
  const [cursors, setCursors] = useState<readonly string[]>([]);
  const loaded = useAnswer<Name>(name, { ...about, ...search, cursor: cursors.at(-1) });
  const isSearch = Object.keys(search).length > 0;
  const { rows = [], next } = loaded.value ?? {};
  const beside = children(rows);
  return (
    <div class={beside ? "split even" : undefined}>
      <section class="panel results" aria-label="Results">
        <Await loaded={loaded}>
          {() =>
            rows.length > 0 ? (
              <Table heads={heads}>{rows.map(rowOf)}</Table>
            ) : (
              <Empty
                icon={isSearch ? "search" : "tasks"}
                title={isSearch ? "Nothing matches" : "Nothing here yet"}
              >
                {isSearch ? "A search looks for the whole value, exactly as it is written." : nothing}
              </Empty>
            )
          }
        </Await>
        {(next || cursors.length > 0) && (
          <footer class="row end">
            <button
              type="button"
              disabled={cursors.length === 0}
              onClick={() => setCursors(cursors.slice(0, -1))}
            >
              Newer
            </button>
            <button type="button" disabled={!next} onClick={() => setCursors([...cursors, next as string])}>
              Older
            </button>
          </footer>
        )}
      </section>
      {beside}
    </div>
  );
}
