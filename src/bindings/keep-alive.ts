// One timer for each interval in use, however many streams are open.

export interface QuietWatch {
  /** Notes that something has been sent. */
  touch(): void;
  stop(): void;
}

interface Watcher {
  wasQuiet: boolean;
  readonly showLife: () => void;
}

const clocks = new Map<number, { readonly timer: NodeJS.Timeout; readonly watchers: Set<Watcher> }>();

/** Calls `showLife` often enough that no silence lasts longer than `intervalMs`. */
export function watchForQuiet(intervalMs: number, showLife: () => void): QuietWatch {
  const { timer, watchers } = clocks.get(intervalMs) ?? startClock(intervalMs);
  const watcher = { wasQuiet: false, showLife };
  watchers.add(watcher);
  return {
    touch() {
      watcher.wasQuiet = false;
    },
    stop() {
      if (!watchers.delete(watcher) || watchers.size > 0) return;
      clearInterval(timer);
      clocks.delete(intervalMs);
    },
  };
}

function startClock(intervalMs: number): { timer: NodeJS.Timeout; watchers: Set<Watcher> } {
  const watchers = new Set<Watcher>();
  const tick = (): void => {
    for (const watcher of watchers) {
      if (watcher.wasQuiet) watcher.showLife();
      watcher.wasQuiet = !watcher.wasQuiet;
    }
  };
  const clock = { timer: setInterval(tick, intervalMs / 2).unref(), watchers };
  clocks.set(intervalMs, clock);
  return clock;
}
