// A task lasts longer than the links in it, so its owner gets fresh ones on reading it.
import type { Owner } from "../protocol/caller.ts";
import type { Part, Task } from "../protocol/model.ts";
import type { MaybePromise } from "../protocol/values.ts";
import { type BlobStore, scopeOf } from "./blobs.ts";
import { readLink, signLink, tokenIn } from "./links.ts";
import type { Setup } from "./setup.ts";

export function renewLinks(setup: Setup, task: Task, owner: Owner): MaybePromise<Task> {
  const isLink = ({ url }: Part): boolean =>
    url !== undefined && tokenIn(url, setup.linkPrefix) !== undefined;
  const hasLink = (holder?: { parts: Part[] }): boolean => holder?.parts.some(isLink) === true;
  return task.artifacts?.some(hasLink) || hasLink(task.status.message) ? renewed(setup, task, owner) : task;
}

async function renewed(setup: Setup, task: Task, owner: Owner): Promise<Task> {
  const renewIn = async <Holder extends { parts: Part[] }>(holder: Holder): Promise<Holder> => ({
    ...holder,
    parts: await Promise.all(holder.parts.map((part) => renewedPart(setup, part, owner))),
  });
  const { artifacts, status } = task;
  return {
    ...task,
    ...(artifacts && { artifacts: await Promise.all(artifacts.map(renewIn)) }),
    ...(status.message && { status: { ...status, message: await renewIn(status.message) } }),
  };
}

async function renewedPart({ blobs, linkPrefix, policy }: Setup, part: Part, owner: Owner): Promise<Part> {
  const token = tokenIn(part.url, linkPrefix);
  const link = token && (await readLink(blobs as BlobStore, token));
  if (!link || link.scope !== scopeOf(owner)) return part;
  // In steps of half a lifetime, so that a task reads the same from one call to the next.
  const step = Math.ceil(policy.linkLifetime / 2);
  const steps = Math.floor((Date.now() + policy.linkLifetime - link.expiresAt) / step);
  if (steps <= 0) return part;
  const fresh = await signLink(blobs as BlobStore, { ...link, expiresAt: link.expiresAt + steps * step });
  return { ...part, url: linkPrefix + fresh } as Part;
}
