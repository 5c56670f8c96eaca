// Holds a task, a claim and a delivery in the store that its argument names, and appends until it is stopped.
// It prints the number of each event once that is durable, and "fenced" if an append is turned down.
import { openStore } from "../../src/store/open.ts";
import type { Change } from "../../src/store/store.ts";

const [location, leaseMs = "10000"] = process.argv.slice(2);
const owner = { principal: "ann", tenant: "acme" };
const store = await openStore(location, { agent: "agent", leaseMs: Number(leaseMs) });

function change(sequence: number): Change {
  const head = {
    id: "t",
    contextId: "c",
    state: "TASK_STATE_WORKING",
    statusAt: 1,
    sequence,
    running: true,
  } as const;
  const events = [String(sequence).padEnd(2000)];
  if (sequence > 1) return { task: { mode: "append", head, events } };
  const webhook = { config: { id: "w", url: "https://hooks.example/" }, version: "1.0" } as const;
  return { task: { mode: "create", head, events, webhook } };
}

await store.claimSend(owner, "key");
await store.commit(owner, change(1));
await store.outbox.lease(1, []);
for (let sequence = 2; sequence < 20_000; await new Promise((resolve) => setTimeout(resolve, 2))) {
  try {
    if (!(await store.commit(owner, change(sequence)))) break;
    console.log(sequence++);
  } catch (error) {
    console.log((error as { reason: string }).reason);
  }
}
console.log("fenced");
await store.close();
