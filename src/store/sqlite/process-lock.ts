// A process holds a lock on an empty file for as long as it lives. The operating system drops the lock
// however the process ends, so its death is known at once and for certain.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { DatabaseSync } from "@photostructure/sqlite";

const lockFileOf = (file: string, processId: number): string => `${file}-process-${processId}`;

/** SQLite is what takes the lock, since Node has no call for it. Returns a function that removes the file. */
function lock(path: string): () => void {
  const holder = new DatabaseSync(path);
  try {
    holder.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    holder.close();
    throw error;
  }
  return () => {
    holder.close();
    rmSync(path, { force: true });
  };
}

export function holdProcessLock(file: string, processId: number): () => void {
  const path = lockFileOf(file, processId);
  writeFileSync(path, "", { mode: 0o600, flag: "wx" });
  return lock(path);
}

/** Clears up after a process that has gone. */
export function isProcessGone(file: string, processId: number): boolean {
  const path = lockFileOf(file, processId);
  try {
    if (existsSync(path)) lock(path)();
    return true;
  } catch {
    return false;
  }
}
