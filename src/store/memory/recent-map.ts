/** A map that forgets its oldest entries to stay within a total weight. */
export class RecentMap<Key, Value> {
  private readonly values = new Map<Key, Value>();
  private readonly capacity: number;
  private readonly weigh: (value: Value, key: Key) => number;
  private weight = 0;

  constructor(capacity: number, weigh: (value: Value, key: Key) => number) {
    this.capacity = capacity;
    this.weigh = weigh;
  }

  get(key: Key): Value | undefined {
    return this.values.get(key);
  }

  /** Oldest first. */
  entries(): Iterable<[Key, Value]> {
    return this.values;
  }

  set(key: Key, value: Value): void {
    this.delete(key);
    if (this.weight > this.capacity) this.forgetOldest();
    this.values.set(key, value);
    this.weight += this.weigh(value, key);
  }

  deleteWhere(test: (value: Value) => boolean): void {
    for (const [key, value] of this.values) if (test(value)) this.delete(key);
  }

  private delete(key: Key): void {
    const value = this.values.get(key);
    if (value === undefined) return;
    this.values.delete(key);
    this.weight -= this.weigh(value, key);
  }

  private forgetOldest(): void {
    for (const key of this.values.keys()) {
      if (this.weight <= this.capacity * LOW_WATER) return;
      this.delete(key);
    }
  }
}

/** Room is made in bulk, since each new walk over a Map first steps over all that was deleted from its front. */
export const LOW_WATER = 0.95;
