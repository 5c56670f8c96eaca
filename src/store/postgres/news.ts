// What replicas tell each other through NOTIFY.
import type { Job, TaskName } from "../sql/database.ts";

type Payload = [sender: number, principal?: string, tenant?: string, taskId?: string];

/** NOTIFY refuses 8000 bytes. */
const LONGEST_PAYLOAD = 7999;

export function channelOf(agent: string): string {
  return `parley ${agent}`;
}

/** A task whose name is too long goes unnamed, which listeners take to mean any task. */
export function payloadsOf(sender: number, jobs: readonly Job[]): string[] {
  return jobs.flatMap(({ task, isNews }) => {
    if (!task || !isNews) return [];
    const payload = JSON.stringify([
      sender,
      task.owner.principal,
      task.owner.tenant,
      task.taskId,
    ] satisfies Payload);
    return Buffer.byteLength(payload) > LONGEST_PAYLOAD ? JSON.stringify([sender]) : payload;
  });
}

export function readPayload(payload = ""): { sender?: number; task?: TaskName } {
  try {
    const [sender, principal = "", tenant = "", taskId] = JSON.parse(payload) as Payload;
    return { sender, task: taskId === undefined ? undefined : { owner: { principal, tenant }, taskId } };
  } catch {
    // Any user of the database can notify any channel.
    return {};
  }
}
