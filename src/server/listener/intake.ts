/** How long connections may queue before requests wait for them. */
const PATIENCE_MS = 100;
const LONGEST_HOLD_MS = 1000;

/**
 * Node accepts one connection in each turn of the event loop. While requests make those turns long, new callers
 * would queue unseen in the kernel until they gave up, neither served nor told when to retry. So once that
 * queue stands, requests are held for a moment, which makes the turns short enough to empty it.
 */
export class Intake<Request> {
  private readonly serve: (request: Request) => void;
  /** When the run of turns that each brought a connection began, or else when the hold did. */
  private since: number | undefined;
  private hasAccepted = false;
  private held: Request[] | undefined;

  constructor(serve: (request: Request) => void) {
    this.serve = serve;
  }

  noteConnection(): void {
    this.hasAccepted = true;
    if (this.since !== undefined) return;
    this.since = performance.now();
    setImmediate(() => this.endTurn());
  }

  pass(request: Request): void {
    if (this.held) this.held.push(request);
    else this.serve(request);
  }

  private endTurn(): void {
    const now = performance.now();
    const isLong = now - (this.since as number) > (this.held ? LONGEST_HOLD_MS : PATIENCE_MS);
    if (!this.hasAccepted || (isLong && this.held)) {
      this.release();
      return;
    }
    if (isLong) {
      this.held = [];
      this.since = now;
    }
    this.hasAccepted = false;
    setImmediate(() => this.endTurn());
  }

  private release(): void {
    const { held = [] } = this;
    this.held = undefined;
    this.since = undefined;
    for (const request of held) this.serve(request);
  }
}
