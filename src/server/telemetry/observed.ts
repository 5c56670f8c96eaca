// Wrappers that watch the steps behind admission, so that those steps know nothing of telemetry.
import type { Inspection, Pipeline } from "../../parts/inspection.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import type { Executor, Turn } from "../../tasks/executor.ts";
import type { Shared } from "../shared.ts";
import { type Failure, failureOf } from "./failure.ts";
import type { Tracing } from "./tracing.ts";

/** Runs `work` and then `after`, with no promise unless `work` makes one. */
function observe<T>(work: () => MaybePromise<T>, after: (failure?: Failure) => void): MaybePromise<T> {
  const succeed = (value: T): T => {
    after();
    return value;
  };
  const fail = (error: unknown): never => {
    after(failureOf(error));
    throw error;
  };
  let result: MaybePromise<T>;
  try {
    result = work();
  } catch (error) {
    return fail(error);
  }
  return result instanceof Promise ? result.then(succeed, fail) : succeed(result);
}

export function observedPipeline(pipeline: Pipeline, agent: string, { metrics, tracing }: Shared): Pipeline {
  if (!metrics && !tracing) return pipeline;

  /** Each time it is called, the result counts the verdicts that are new. */
  const counter = (direction: "in" | "out", { verdicts = [] }: Inspection): (() => void) => {
    let counted = verdicts.length;
    return () => {
      if (verdicts.length > counted) metrics?.countVerdicts(agent, direction, verdicts.slice(counted));
      counted = verdicts.length;
    };
  };

  return {
    inspectMessage(message, inspection) {
      const span = tracing?.startStep("Part pipeline", {}, { "parley.parts": message.parts.length });
      const count = counter("in", inspection);
      return observe(
        () => pipeline.inspectMessage(message, inspection),
        (failure) => {
          count();
          span?.end(failure);
        },
      );
    },
    inspectOutput(inspection, task) {
      const inspector = pipeline.inspectOutput(inspection, task);
      const count = counter("out", inspection);
      return { inspect: (event) => observe(() => inspector.inspect(event), count) };
    },
    open: (part, inspection) => pipeline.open(part, inspection),
    publish: (file, inspection) => pipeline.publish(file, inspection),
    renewLinks: (task, owner) => pipeline.renewLinks(task, owner),
  };
}

/** Holds `owner` open for as long as each turn runs, and gives the turn a span. */
export function observedExecutor(
  executor: Executor,
  owner: { hold(): void; release(): void },
  agent: string,
  tracing: Tracing | undefined,
): Executor {
  const watch =
    (step: (turn: Turn) => Promise<void>) =>
    (turn: Turn): Promise<void> => {
      const { parameters } = turn.call;
      const span = tracing?.startStep("Agent turn", parameters, { "parley.agent": agent });
      // Admission made these parameters for this call alone, and the executor passes them upstream.
      if (parameters.traceparent) span?.inject(parameters);
      owner.hold();
      const done = observe(
        () => (span ? span.run(() => step(turn)) : step(turn)),
        (failure) => {
          owner.release();
          span?.end(failure);
        },
      );
      return done as Promise<void>;
    };
  return {
    rerunsRequests: executor.rerunsRequests,
    run: watch(executor.run.bind(executor)),
    resume: executor.resume && watch(executor.resume.bind(executor)),
    cancel: executor.cancel?.bind(executor),
    refresh: executor.refresh?.bind(executor),
  };
}
