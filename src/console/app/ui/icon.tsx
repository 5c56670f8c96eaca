import type { VNode } from "preact";

/** Strokes on a grid of 16. */
const PATHS = {
  agents: "M8 1.8l5.5 3.1v6.2L8 14.2l-5.5-3.1V4.9zM2.5 4.9L8 8l5.5-3.1M8 8v6.2",
  playground:
    "M3.5 2.5h9A1.5 1.5 0 0 1 14 4v5.5a1.5 1.5 0 0 1-1.5 1.5H7l-3 2.7V11h-.5A1.5 1.5 0 0 1 2 9.5V4a1.5 1.5 0 0 1 1.5-1.5z",
  tasks: "M6 4h8M6 8h8M6 12h8M2.5 4h.2M2.5 8h.2M2.5 12h.2",
  traffic: "M1.5 8.5h2.8l2-5.5 3.4 10 2-4.5h2.8",
  check: "M8 1.8l5 1.9v4c0 3-2 5.3-5 6.5-3-1.2-5-3.5-5-6.5v-4zM5.8 7.9l1.6 1.6 2.9-3.1",
  yes: "M3.5 8.5l3 3 6-7",
  no: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  dash: "M5 8h6",
  warning: "M8 3.5v5.5M8 12.3v.2",
  key: "M5.2 13.5a2.7 2.7 0 1 1 0-5.4 2.7 2.7 0 0 1 0 5.4zM7.2 8.8l6-6M11 5l2 2",
  file: "M4 1.8h5l3.5 3.5v8.9H4zM9 1.8v3.5h3.5",
  link: "M6.5 9.5l3-3M7.5 4.5l1-1a2.8 2.8 0 0 1 4 4l-1 1M8.5 11.5l-1 1a2.8 2.8 0 0 1-4-4l1-1",
  download: "M8 2.5v8M4.8 7.5L8 10.7l3.2-3.2M3 13.5h10",
  plus: "M8 3.5v9M3.5 8h9",
  refresh: "M13.2 9.3A5.4 5.4 0 1 1 12.5 5M13 2.2v3.2H9.8",
  search: "M7 11.5a4.5 4.5 0 1 1 0-9 4.5 4.5 0 0 1 0 9zM10.3 10.3l3.4 3.4",
  send: "M8 13V3.2M3.8 7.2L8 3l4.2 4.2",
  sent: "M3 8h10M9.2 4.2L13 8l-3.8 3.8",
  received: "M13 8H3M6.8 4.2L3 8l3.8 3.8",
  theme: "M8 13.7A5.7 5.7 0 1 1 8 2.3a5.7 5.7 0 0 1 0 11.4zM8 2.3v11.4M8 6.5l3-3M8 10.5l5-5",
};

export type IconName = keyof typeof PATHS;

/** Without a label it is decoration, and a screen reader skips it. */
export function Icon({ name, label }: { name: IconName; label?: string }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" role="img" aria-label={label} aria-hidden={!label}>
      <path d={PATHS[name]} />
    </svg>
  );
}
