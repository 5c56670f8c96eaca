import { A2AError } from "../protocol/errors.ts";
import type { Message, TaskState } from "../protocol/model.ts";
import type { MaybePromise } from "../protocol/values.ts";
import { type Agent, type AgentOutput, completed, working } from "./agent.ts";
import { TurnContext } from "./agent-context.ts";
import { AgentEvents, isReply, isStatus } from "./agent-events.ts";
import type { Executor, Turn } from "./executor.ts";
import { inOrder } from "./in-order.ts";

/**
 * The agent's first output decides between a Message and a task. A caller that wants an early answer waits
 * this long for it, and then gets a task.
 */
const FIRST_OUTPUT_GRACE_MS = 100;

export interface LocalOptions {
  /** It is safe to run the agent again on a message that a crash interrupted. */
  readonly resumable?: boolean | undefined;
}

/** Runs a function in this process as an agent. */
export function localExecutor(agent: Agent, { resumable = false }: LocalOptions = {}): Executor {
  const run = (turn: Turn): Promise<void> => new AgentRun(turn, turn.request.message, false).drive(agent);
  const resume = async (turn: Turn): Promise<void> =>
    new AgentRun(turn, await turn.reinspect(), true).drive(agent);
  return resumable ? { run, resume, rerunsRequests: true } : { run };
}

type Steps = AsyncIterator<AgentOutput, unknown> | Iterator<AgentOutput, unknown>;

class AgentRun {
  private readonly turn: Turn;
  private readonly context: TurnContext;
  private readonly events: AgentEvents;
  /** Undefined until there is a task. */
  private state: TaskState | undefined;
  private hasEmitted = false;

  constructor(turn: Turn, message: Message, isResumed: boolean) {
    this.turn = turn;
    this.context = new TurnContext(turn, message, isResumed);
    this.events = new AgentEvents(this.context.taskId, this.context.contextId);
    this.state = turn.task && "TASK_STATE_WORKING";
  }

  async drive(agent: Agent): Promise<void> {
    const grace = this.turn.isAwaitedEarly
      ? setTimeout(() => this.showTask(), FIRST_OUTPUT_GRACE_MS)
      : undefined;
    try {
      const result = agent(this.context);
      const steps = stepsOf(result);
      const ending = (steps ? await this.follow(steps) : await result) as AgentOutput | undefined;
      if (ending !== undefined && !this.turn.isOver) await this.emit(ending, true);
      if (!this.turn.isOver && this.state !== "TASK_STATE_AUTH_REQUIRED") await this.emit(completed(), true);
    } catch (error) {
      const isRefusal = error instanceof A2AError && error.reason !== "INVALID_AGENT_RESPONSE";
      if (!isRefusal) await this.showTask();
      throw error;
    } finally {
      clearTimeout(grace);
    }
  }

  /** Resolves to what the generator returns. A `for await` loop would drop that. */
  private async follow(steps: Steps): Promise<unknown> {
    try {
      while (!this.turn.isOver) {
        const step = await steps.next();
        if (step.done) return step.value;
        const backlog = this.emit(step.value, false);
        if (backlog) await backlog;
      }
    } catch (error) {
      await steps.return?.();
      throw error;
    }
    await steps.return?.();
    return undefined;
  }

  private emit(output: AgentOutput, isLast: boolean): MaybePromise<void> {
    const before = this.state;
    const isDirect = isReply(output) && before === undefined;
    const update = isDirect ? this.events.directReply(output) : this.events.update(output, isLast);
    this.hasEmitted = true;
    if (isDirect) return this.turn.emit(update);
    this.state = update.statusUpdate?.status.state ?? "TASK_STATE_WORKING";
    if (before === "TASK_STATE_WORKING") return this.turn.emit(update);
    const events = before === undefined ? [this.events.opening()] : [];
    if (!isStatus(output) && !isReply(output)) events.push(this.events.update(working(), false));
    return inOrder([...events, update], (event) => this.turn.emit(event));
  }

  private showTask(): MaybePromise<void> {
    return this.hasEmitted || this.turn.isOver ? undefined : this.emit(working(), false);
  }
}

function stepsOf(result: unknown): Steps | undefined {
  if (typeof result !== "object" || result === null) return undefined;
  if (Symbol.asyncIterator in result) return (result as AsyncIterable<AgentOutput>)[Symbol.asyncIterator]();
  return Symbol.iterator in result && "next" in result ? (result as Steps) : undefined;
}
