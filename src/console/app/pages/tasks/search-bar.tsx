import type { VNode } from "preact";
import { goTo, type Query } from "../../route.ts";
import { Icon } from "../../ui/icon.tsx";

export interface SearchKind {
  /** The members of the request that text can be looked for in, and what to call each. */
  readonly fields: Readonly<Record<string, string>>;
  /** What the list can be narrowed by, and each value with what to call it. */
  readonly facet: string;
  readonly values: Readonly<Record<string, string>>;
}

/** The members that the address's search adds to a request. */
export function searchIn(query: Query, { fields, facet }: SearchKind): Query {
  const { by = "taskId", for: text, only } = query;
  return { ...(text && Object.hasOwn(fields, by) && { [by]: text }), ...(only && { [facet]: only }) };
}

export function SearchBar({
  query,
  kind: { fields, facet, values },
}: {
  query: Query;
  kind: SearchKind;
}): VNode {
  const search = (form: HTMLFormElement | null): void => {
    const given = [...new FormData(form ?? undefined)].map(([name, value]) => [name, String(value).trim()]);
    goTo("tasks", { agent: query.agent, view: query.view, ...Object.fromEntries(given) });
  };
  const options = (names: Query, chosen: string | undefined): VNode[] =>
    Object.entries(names).map(([value, name]) => (
      <option key={value} value={value} selected={value === chosen}>
        {name}
      </option>
    ));
  return (
    <form
      class="row search"
      onSubmit={(event) => {
        event.preventDefault();
        search(event.currentTarget);
      }}
    >
      <select name="by" aria-label="Search by">
        {options(fields, query.by)}
      </select>
      <input
        key={query.for}
        name="for"
        type="search"
        class="grow"
        aria-label="Search for"
        placeholder="Exact value"
        defaultValue={query.for}
      />
      <select
        name="only"
        aria-label={`Only this ${facet}`}
        onChange={(event) => search(event.currentTarget.form)}
      >
        {options({ "": `Any ${facet}`, ...values }, query.only)}
      </select>
      <button type="submit">
        <Icon name="search" />
        Search
      </button>
    </form>
  );
}
