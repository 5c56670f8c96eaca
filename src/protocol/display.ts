// How things are put to people, in a terminal and in a browser alike. It may import nothing of Node's.
import type { TaskState } from "./model.ts";

export function stateName(state: TaskState): string {
  return state.replace("TASK_STATE_", "").replace("_", "-").toLowerCase();
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMG"[power - 1]}iB`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The store writes an anonymous caller as the empty text. */
export function principalOf(caller: string | undefined): string | undefined {
  return caller === "anonymous" ? "" : caller;
}

/** An address without its query and fragment, which may hold a secret. */
export function withoutQuery(url: string): string {
  return url.replace(/[?#].*/s, "");
}
