export const LOOK_EVERY_MS = 250;

/** However slow they are, this many calls at once are no queue worth refusing. */
const ALWAYS_ALLOWED = 256;
/** Long turns have short ones between them, in which the next calls arrive. */
const CALM_LOOKS_TO_END = 6;

/**
 * How many calls may begin between two looks at the event loop. While the loop keeps falling behind, that is as
 * many as it has lately got through in the time allowed, so the server stays busy and only the excess is refused.
 */
export class Pace {
  private begun = 0;
  private calmLooks = 0;
  private allowed = Number.POSITIVE_INFINITY;
  private lastEstimate = Number.POSITIVE_INFINITY;

  get isSpent(): boolean {
    return this.begun >= this.allowed;
  }

  count(): void {
    this.begun++;
  }

  /** `delayMs` is how late this look is. */
  look(delayMs: number, limitMs: number): void {
    // Pacing holds the delay near the limit, so it ends only well below that.
    const isBehind = delayMs > limitMs / 2;
    const { begun } = this;
    this.begun = 0;
    this.calmLooks = isBehind ? 0 : this.calmLooks + 1;
    if (!isBehind && this.calmLooks < CALM_LOOKS_TO_END) return;
    const share = (LOOK_EVERY_MS + limitMs) / (LOOK_EVERY_MS + delayMs);
    const estimate = isBehind ? begun * share : Number.POSITIVE_INFINITY;
    // One late look may be a large request or a pause of the process, so it takes two.
    this.allowed = Math.max(ALWAYS_ALLOWED, estimate, this.lastEstimate);
    this.lastEstimate = estimate;
  }
}
