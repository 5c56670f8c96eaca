// Plain JavaScript on the built package, so that a killed server is back as soon as it can be.
import { setTimeout as sleep } from "node:timers/promises";
import { artifact } from "parley-a2a";

/** Counts to `metadata.chunks`, and tells `report` of each run and abort. Resumed, it goes on where it was. */
export function countingAgent(report) {
  return async function* ({ text, message, task, isResumed, signal }) {
    report({ kind: isResumed ? "resumed" : "run", text });
    signal.addEventListener("abort", () => report({ kind: "aborted", text }));
    const { chunks = 1, delayMs = 0 } = message.metadata ?? {};
    for (let count = task?.artifacts?.[0].parts.length ?? 0; count < chunks; count++) {
      yield artifact(String(count), { artifactId: "count", append: count > 0 });
      await sleep(delayMs, undefined, { signal });
    }
  };
}
