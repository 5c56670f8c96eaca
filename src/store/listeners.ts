export class Listeners<Arguments extends unknown[] = []> {
  private readonly listeners = new Set<(...values: Arguments) => void>();

  /** Returns a function that removes the listener. */
  add(listener: (...values: Arguments) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  notify(...values: Arguments): void {
    for (const listener of this.listeners) listener(...values);
  }
}
