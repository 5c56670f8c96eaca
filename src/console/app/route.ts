// The page and its search are in the fragment, so that Back works and any view can be linked to.
import { useEffect } from "preact/hooks";
import { useRevision } from "./hooks.ts";

export type Query = Readonly<Record<string, string | undefined>>;

export interface Route {
  readonly page: string;
  readonly query: Query;
}

export function linkTo(page: string, query: Query): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `#/${page}?${new URLSearchParams(given)}`;
}

export function goTo(page: string, query: Query): void {
  location.hash = linkTo(page, query);
}

export function useRoute(): Route {
  const [, revise] = useRevision();
  useEffect(() => {
    addEventListener("hashchange", revise);
    // The fragment may have changed between the first drawing and now.
    revise();
    return () => removeEventListener("hashchange", revise);
  }, [revise]);
  const [, page = "", search = ""] = /^#\/(\w*)\??(.*)/.exec(location.hash) ?? [];
  return { page, query: Object.fromEntries(new URLSearchParams(search)) };
}
