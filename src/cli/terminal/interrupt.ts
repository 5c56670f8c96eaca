/** If Ctrl-C comes during `work`, `tidy` runs first. The process then dies of the signal, as shells expect. */
export async function tidyingOnInterrupt<T>(work: () => Promise<T>, tidy: () => void): Promise<T> {
  const onInterrupt = (): void => {
    tidy();
    // Outer work has yet to tidy, or the command stops in a way of its own.
    if (process.listenerCount("SIGINT") === 0) process.kill(process.pid, "SIGINT");
  };
  process.prependOnceListener("SIGINT", onInterrupt);
  try {
    return await work();
  } finally {
    process.off("SIGINT", onInterrupt);
  }
}
