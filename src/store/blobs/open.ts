import { dirname, join, resolve } from "node:path";
import type { BlobStore } from "../../parts/blobs.ts";
import { sha256Of } from "../../parts/content/bytes.ts";
import { type Logger, SILENT } from "../../protocol/logger.ts";
import { checkSettings } from "../../protocol/settings/check.ts";
import { DiskBlobs } from "./disk.ts";
import { S3Blobs } from "./s3.ts";
import { type BlobLocation, blobLocationSchema } from "./settings.ts";
import { TemporaryBlobs } from "./temporary.ts";

export interface BlobOptions {
  /** Agents that share a location share neither files nor links. */
  readonly agent: string;
  /** Files are deleted this many milliseconds after they were last received. Without it they stay. */
  readonly retention?: number | undefined;
  readonly logger?: Logger | undefined;
}

const SWEEP_INTERVAL_MS = { least: 1000, most: 3_600_000 };

/** Where files go when only the task store has been chosen: beside it, and as lasting as it. */
export function blobLocationFor(store: string | undefined): BlobLocation {
  if (store === "memory") return "memory";
  const isFile = store !== undefined && !/^postgres(ql)?:/i.test(store);
  return join(isFile ? dirname(store) : ".parley", "blobs");
}

/** Touches neither disk nor network until a file is stored or a sweep is due. */
export function openBlobs(
  location: BlobLocation,
  { agent, retention, logger = SILENT }: BlobOptions,
): BlobStore {
  const checked = checkSettings(blobLocationSchema, location);
  const name = `${agent
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 40)}-${sha256Of(agent).slice(0, 12)}`;
  let blobs: BlobStore;
  if (typeof checked !== "string") blobs = new S3Blobs(checked.s3, name);
  else blobs = checked === "memory" ? new TemporaryBlobs() : new DiskBlobs(resolve(checked, name));
  return retention === undefined ? blobs : swept(blobs, retention, logger);
}

function swept(blobs: BlobStore, retention: number, logger: Logger): BlobStore {
  let sweeping: Promise<unknown> | undefined;
  const sweep = (): void => {
    sweeping ??= blobs
      .sweep(Date.now() - retention)
      .catch((err: unknown) => logger.warn({ err }, "Could not delete old files"))
      .finally(() => {
        sweeping = undefined;
      });
  };
  const { least, most } = SWEEP_INTERVAL_MS;
  const timer = setInterval(sweep, Math.min(Math.max(retention / 10, least), most)).unref();
  // A process that never lives for a whole interval must delete too.
  sweep();
  const close = blobs.close.bind(blobs);
  blobs.close = async () => {
    clearInterval(timer);
    await sweeping;
    await close();
  };
  return blobs;
}
