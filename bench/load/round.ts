/** Makes one call and checks its reply. */
export type Caller = () => Promise<void>;

export interface RoundPlan {
  readonly seconds: number;
  readonly inFlight: number;
  /** The round goes on past its time until it has made so many calls. */
  readonly leastCalls?: number;
}

export interface Round {
  readonly elapsedMs: number;
  readonly latenciesMs: readonly number[];
}

/** Keeps calls in flight until the time is up, then waits for the last of them. */
export async function runRound(newCaller: () => Caller, plan: RoundPlan): Promise<Round> {
  const { seconds, inFlight, leastCalls = 0 } = plan;
  const callers = Array.from({ length: inFlight }, newCaller);
  const latenciesMs: number[] = [];
  const started = performance.now();
  await Promise.all(
    callers.map(async (call) => {
      do {
        const sent = performance.now();
        await call();
        latenciesMs.push(performance.now() - sent);
      } while (performance.now() - started < seconds * 1000 || latenciesMs.length < leastCalls);
    }),
  );
  return { elapsedMs: performance.now() - started, latenciesMs };
}
