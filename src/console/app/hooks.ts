import { useEffect, useReducer, useState } from "preact/hooks";
import type { Answers, Problem } from "../answers.ts";
import type { Requests } from "../requests.ts";
import { ask, type Endpoint, problemIn } from "./server.ts";

export interface Loaded<Value> {
  readonly value?: Value | undefined;
  readonly problem?: Problem | undefined;
  readonly isLoading: boolean;
  /** Asks again. The value in hand stays meanwhile. */
  reload(): void;
}

/** A number, and a function that changes it and so draws the component again. */
export function useRevision(): [number, () => void] {
  const [revision, dispatch] = useReducer((count: number, _: undefined) => count + 1, 0);
  const [revise] = useState(() => () => dispatch(undefined));
  return [revision, revise];
}

/** The server's answer to a request, asked again whenever the request changes. */
export function useAnswer<Name extends Endpoint>(name: Name, request: Requests[Name]): Loaded<Answers[Name]> {
  const asked = JSON.stringify([name, request]);
  const [revision, reload] = useRevision();
  const [last, setLast] = useState<{
    asked: string;
    revision: number;
    value?: Answers[Name];
    problem?: Problem;
  }>();
  useEffect(() => {
    const left = new AbortController();
    ask(name, request, left.signal).then(
      (value) => setLast({ asked, revision, value }),
      (error: unknown) => left.signal.aborted || setLast({ asked, revision, problem: problemIn(error) }),
    );
    return () => left.abort();
  }, [asked, revision]);
  const current = last?.asked === asked ? last : undefined;
  return {
    value: current?.value,
    problem: current?.problem,
    isLoading: current?.revision !== revision,
    reload,
  };
}

/** Reloads this long after each answer, for as long as the component is there and the tab can be seen. */
export function usePolling({ isLoading, reload }: Loaded<unknown>, pauseMs: number): void {
  useEffect(() => {
    if (isLoading) return;
    const timer = setInterval(() => document.hidden || reload(), pauseMs);
    return () => clearInterval(timer);
  }, [isLoading, pauseMs, reload]);
}

export interface Action {
  readonly isBusy: boolean;
  readonly problem: Problem | undefined;
  run(work: (signal: AbortSignal) => Promise<void>): void;
  stop(): void;
}

/** Work that a person sets off. It is stopped when the component goes. */
export function useAction(): Action {
  const [running, setRunning] = useState<AbortController>();
  const [problem, setProblem] = useState<Problem>();
  useEffect(() => () => running?.abort(), [running]);
  return {
    isBusy: running !== undefined,
    problem,
    run(work): void {
      const started = new AbortController();
      setRunning(started);
      setProblem(undefined);
      work(started.signal)
        .catch((error: unknown) => started.signal.aborted || setProblem(problemIn(error)))
        .finally(() => setRunning((current) => (current === started ? undefined : current)));
    },
    stop: () => running?.abort(),
  };
}
