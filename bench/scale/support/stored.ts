// A store full of completed echo tasks, ten to a context, one in a hundred of which failed.
import { demoCard } from "../../../src/demo-agent.ts";
import { openStore } from "../../../src/store/open.ts";
import type { Store, TaskHead } from "../../../src/store/store.ts";

export const OWNER = { principal: "key:scale", tenant: "" };
export const TASKS_IN_CONTEXT = 10;
export const FAILED_ONE_IN = 100;

const TOGETHER = 1000;
const parts = [{ text: "x".repeat(200) }];

export function headOf(index: number): TaskHead {
  return {
    id: String(index).padStart(36, "0"),
    contextId: String(Math.floor(index / TASKS_IN_CONTEXT)).padStart(36, "0"),
    state: index % FAILED_ONE_IN === 0 ? "TASK_STATE_FAILED" : "TASK_STATE_COMPLETED",
    statusAt: index,
    sequence: 3,
    running: false,
  };
}

function eventsOf({ id: taskId, contextId, state, statusAt }: TaskHead): string[] {
  const history = [{ messageId: taskId, role: "ROLE_USER", parts }];
  return [
    { task: { id: taskId, contextId, status: { state: "TASK_STATE_WORKING" }, history } },
    { artifactUpdate: { taskId, contextId, artifact: { artifactId: taskId, parts } } },
    { statusUpdate: { taskId, contextId, status: { state, timestamp: new Date(statusAt) } } },
  ].map((event) => JSON.stringify(event));
}

export async function openFilled(location: string, count: number): Promise<Store> {
  const store = await openStore(location, { agent: demoCard.name });
  let stored = (await store.listHeads(OWNER, { limit: 1 })).total;
  while (stored < count) {
    const heads = Array.from({ length: Math.min(TOGETHER, count - stored) }, () => headOf(stored++));
    await Promise.all(
      heads.map((head) => store.commit(OWNER, { task: { mode: "create", head, events: eventsOf(head) } })),
    );
  }
  return store;
}
