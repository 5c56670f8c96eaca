import { type BlobStore, scopeOf } from "../../parts/blobs.ts";
import type { Owner } from "../../protocol/caller.ts";
import { plural, principalOf } from "../../protocol/display.ts";
import { taskNotFound } from "../../protocol/errors.ts";
import { blobLocationFor, openBlobs } from "../../store/blobs/open.ts";
import type { AuditEntry, AuditQuery, Page, Search } from "../../store/search.ts";
import type { Store } from "../../store/store.ts";
import { EXIT, usageError } from "../failure.ts";
import { type StoreFlags, withStoredAgents } from "../stored-agents.ts";
import { confirm } from "../terminal/confirm.ts";
import { printField, printResult } from "../terminal/output.ts";
import { formatTime } from "../terminal/text.ts";
import { momentOf } from "../values.ts";

interface DeleteFlags extends StoreFlags {
  readonly taskId?: string;
  readonly caller?: string;
  readonly before?: string;
  readonly yes?: boolean;
}

interface Counts {
  tasks: number;
  files: number;
}

interface Deletion {
  /** Ends the question "Delete ...?" */
  readonly subject: string;
  run(store: Store, blobs: BlobStore, counts: Counts): Promise<void>;
}

const PAGE_SIZE = 1000;

async function* everyItem<T>(search: (page: Search) => Promise<Page<T>>): AsyncGenerator<T> {
  let cursor: number | undefined;
  do {
    const page = await search({ cursor, limit: PAGE_SIZE });
    yield* page.items;
    cursor = page.next;
  } while (cursor !== undefined);
}

/** A principal has an owner for each tenant that it has used, and two owners may share a task's id. */
async function ownersMatching(store: Store, filter: Pick<Search, "principal" | "taskId">): Promise<Owner[]> {
  const owners = new Map<string, Owner>();
  for (const search of ["searchTasks", "searchAudit"] as const) {
    for await (const { owner } of everyItem<{ owner: Owner }>((page) =>
      store[search]({ ...filter, ...page }),
    )) {
      owners.set(JSON.stringify([owner.principal, owner.tenant]), owner);
    }
  }
  return [...owners.values()];
}

/** Deletes the files that were sent to a task and to no other of its owner's, and counts them. */
async function deleteFilesOf(store: Store, blobs: BlobStore, owner: Owner, taskId: string): Promise<number> {
  const audit = (query: Partial<AuditQuery>): AsyncGenerator<AuditEntry> =>
    everyItem((page) => store.searchAudit({ ...owner, ...query, ...page }));
  const isShared = async (sha256: string): Promise<boolean> => {
    for await (const { record, taskState } of audit({ sha256 })) {
      if (taskState && record.taskId !== taskId) return true;
    }
    return false;
  };
  let deleted = 0;
  for await (const { record } of audit({ taskId })) {
    for (const verdict of record.verdicts) {
      if (!verdict.sha256 || !(verdict.stored || verdict.derived) || (await isShared(verdict.sha256)))
        continue;
      for (const { sha256 } of [{ sha256: verdict.sha256 }, ...(verdict.derived ?? [])]) {
        const key = { scope: scopeOf(owner), sha256 };
        if (await blobs.get(key)) deleted++;
        await blobs.delete(key);
      }
    }
  }
  return deleted;
}

function deletionIn({ taskId, caller, before }: DeleteFlags): Deletion {
  const filter = { taskId, principal: principalOf(caller) };
  if (before && taskId === undefined && caller === undefined) {
    const time = momentOf("--before", before);
    return {
      subject: `everything last used before ${formatTime(time)}`,
      async run(store, blobs, counts): Promise<void> {
        counts.tasks += await store.sweep(time);
        counts.files += await blobs.sweep(time);
      },
    };
  }
  // An unset shell variable must not widen a deletion.
  if (before !== undefined || taskId === "" || caller === "" || !(taskId ?? caller)) {
    throw usageError("Say what to delete.", "Give --task-id, --caller or both, or else --before alone.");
  }
  return {
    subject: taskId ? `the task ${taskId}` : `everything that belongs to ${caller}`,
    async run(store, blobs, counts): Promise<void> {
      for (const owner of await ownersMatching(store, filter)) {
        // Files first: it is the records that lead a second attempt to them.
        counts.files += await (taskId
          ? deleteFilesOf(store, blobs, owner, taskId)
          : blobs.deleteOwner(owner));
        counts.tasks += taskId
          ? Number(await store.deleteTask(owner, taskId))
          : await store.deleteOwner(owner);
      }
    },
  };
}

export function erase(wanted: string | undefined, flags: DeleteFlags): Promise<number> {
  const deletion = deletionIn(flags);
  return withStoredAgents(wanted, flags, async (agents) => {
    const names = agents.map(({ name }) => name).join(", ");
    if (!(await confirm(`Delete ${deletion.subject} from ${names}? It cannot be undone.`, flags)))
      return EXIT.failure;
    const counts = { tasks: 0, files: 0 };
    for (const { name, store, location, blobs: blobLocation } of agents) {
      const blobs = openBlobs(blobLocation ?? blobLocationFor(location), { agent: name });
      await deletion.run(store, blobs, counts).finally(() => blobs.close());
    }
    if (flags.taskId && counts.tasks === 0)
      throw taskNotFound(flags.taskId).with({ hint: "Check the id and the agent." });
    printResult(flags, { deleted: counts }, () =>
      printField("Deleted", `${plural(counts.tasks, "task")} and ${plural(counts.files, "file")}`),
    );
    return EXIT.success;
  });
}
