import { Follower, type Updates } from "../../client/follower.ts";
import type { Errand } from "../../client/link.ts";
import type { Terms } from "../../negotiation/contract.ts";
import { A2AError, hasReason } from "../../protocol/errors.ts";
import {
  type CancelTaskRequest,
  isSettled,
  isTerminal,
  type Task,
  type TaskState,
} from "../../protocol/model.ts";
import { EXTENSIONS_PARAMETER, extensionsIn } from "../../protocol/parameters.ts";
import type { AdmittedCall, Executor, HeldTask, Turn } from "../../tasks/executor.ts";
import { awayTooLong } from "./errors.ts";
import type { RemoteAgent } from "./remote-agent.ts";
import { asKnownUpstream, checkSameTask, confirmTask, underOwnersId } from "./task-identity.ts";

/** What is stored with each task. It holds no credentials. */
interface Detail {
  readonly address: string;
  readonly terms: Terms;
  /** The agent was shown its caller's credentials, and will want them again. */
  readonly isForwarded?: true;
}

/** A reader gets the stored task rather than wait longer than this for fresher news. */
const REFRESH_TIMEOUT_MS = 3000;

/** Has a remote agent do the work of each turn. */
export class RemoteExecutor implements Executor {
  private readonly agent: RemoteAgent;
  private readonly giveUpAfterMs: number;

  constructor(agent: RemoteAgent, giveUpAfterMs: number) {
    this.agent = agent;
    this.giveUpAfterMs = giveUpAfterMs;
  }

  async run(turn: Turn): Promise<void> {
    const { agent } = this;
    const request = { ...turn.request, message: underOwnersId(turn.request.message, turn.call.caller) };
    if (agent.forwardsCredentials) agent.sentFor.add(turn.call);
    if (turn.task) await confirmTask(agent, turn.task, turn.call);
    try {
      const kept = this.detailOf(turn)?.terms;
      const terms = kept ?? agent.terms();
      const errand = agent.errand(
        terms instanceof Promise ? await terms : terms,
        kept !== undefined,
        turn.call,
        turn.signal,
      );
      const updates = this.follower(turn, errand).send(request, turn.isAwaitedEarly ? "wanted" : "unwanted");
      await this.relay(updates, turn, errand, true);
    } catch (error) {
      throw agent.explain(error);
    }
  }

  async resume(turn: Turn): Promise<void> {
    const { agent } = this;
    const detail = this.detailOf(turn);
    // Credentials are never stored, so the task catches up when its owner next asks.
    if (detail?.isForwarded && agent.credentialsIn(turn.call, detail.terms).length === 0) return;
    try {
      const terms = detail?.terms ?? (await this.termsAfterMove());
      const errand = agent.errand(terms, true, turn.call, turn.signal);
      await this.relay(this.follower(turn, errand).pursue(), turn, errand, false);
    } catch (error) {
      throw agent.explain(error);
    }
  }

  async cancel(held: HeldTask, { metadata }: CancelTaskRequest, call: AdmittedCall): Promise<Task> {
    const kept = this.detailOf(held)?.terms;
    await confirmTask(this.agent, held.task, call);
    return agentsSideOf(await this.agent.ask("cancelTask", { id: held.task.id, metadata }, call, { kept }));
  }

  async refresh(held: HeldTask, call: AdmittedCall): Promise<Task | undefined> {
    const { id, status } = held.task;
    const options = { kept: this.detailOf(held)?.terms, timeoutMs: REFRESH_TIMEOUT_MS };
    try {
      const latest = await this.agent.ask("getTask", { id }, call, options);
      checkSameTask(held.task, latest, call.caller);
      // Only a message moves a task on from waiting for input, so anything but its end is a store that lags.
      const isNews = status.state !== "TASK_STATE_INPUT_REQUIRED" || isTerminal(latest.status.state);
      return isNews ? agentsSideOf(latest) : undefined;
    } catch (error) {
      // A task at work that the agent has forgotten must not stay so. Following it will fail it.
      if (hasReason(error, "TASK_NOT_FOUND") && !isSettled(status.state)) return held.task;
      throw error;
    }
  }

  /** That none can be had just now says nothing of a task. */
  private async termsAfterMove(): Promise<Terms> {
    try {
      return await this.agent.terms();
    } catch (error) {
      throw error instanceof A2AError ? ofUnknownOutcome(error) : error;
    }
  }

  /** An agent that is out of reach may yet finish, so only those who wait on its task hear of the outage. */
  private follower(turn: Turn, errand: Errand): Follower {
    return new Follower(this.agent.link, errand, {
      taskId: turn.task?.id,
      known: turn.task && asKnownUpstream(turn.task, turn.call.caller),
      until: endsTurn,
      patienceMs: errand.timeoutMs,
      onLostContact: (error, lostForMs) => {
        if (turn.isSuperseded) throw ofUnknownOutcome(error);
        if (lostForMs >= this.giveUpAfterMs) throw awayTooLong(error);
        void turn.dismissWaiters(this.agent.explain(ofUnknownOutcome(error)));
      },
    });
  }

  private async relay(updates: Updates, turn: Turn, errand: Errand, isSend: boolean): Promise<void> {
    let isAccepted = !isSend;
    let state = isSend ? undefined : turn.task?.status.state;
    try {
      for await (const batch of updates) {
        for (const { event, isHistory } of batch) {
          // The runtime has the caller's messages, and would take a first message for the whole answer.
          if (isHistory && (!isAccepted || event.message?.role === "ROLE_USER")) continue;
          if (!isAccepted) this.recordTerms(turn, errand);
          isAccepted = true;
          state = (event.task ?? event.statusUpdate)?.status.state ?? state;
          const backlog = turn.emit(event.task ? { task: agentsSideOf(event.task) } : event);
          if (backlog) await backlog;
        }
      }
    } catch (error) {
      // Watching for authorization to arrive is a courtesy. The task goes on waiting without it.
      if (state === "TASK_STATE_AUTH_REQUIRED") return;
      // The work goes on whether or not these credentials may still watch it.
      const isShutOut = isAccepted && hasReason(error, "UNAUTHENTICATED", "PERMISSION_DENIED");
      throw isShutOut ? ofUnknownOutcome(error) : error;
    }
  }

  private recordTerms(turn: Turn, errand: Errand): void {
    const { agent } = this;
    const { call } = turn;
    const terms = agent.slim(errand.terms);
    const { interface: used, encrypted } = errand.route ?? terms;
    const activated = extensionsIn(errand.replyParameters);
    const echoed = activated.filter((uri) => call.extensions.includes(uri));
    if (echoed.length > 0) call.replyParameters[EXTENSIONS_PARAMETER] = echoed.join(",");
    const isForwarded = agent.credentialsIn(call, terms).length > 0 || undefined;
    turn.terms = {
      summary: `${used.protocolBinding} ${used.protocolVersion} ${encrypted ? "TLS" : "plain"} (${terms.id})`,
      extensions: activated.length > 0 ? activated : undefined,
      detail: { address: agent.address, terms, isForwarded } satisfies Detail,
    };
  }

  /** Terms agreed with another address say nothing about the one that the operator has now given. */
  private detailOf({ terms }: Pick<HeldTask, "terms">): Detail | undefined {
    const detail = terms?.detail as Detail | undefined;
    return detail?.address === this.agent.address ? detail : undefined;
  }
}

function ofUnknownOutcome(error: A2AError): A2AError {
  return error.with({ metadata: { ...error.metadata, outcome: "unknown" } });
}

/** After AUTH_REQUIRED an agent may go on with no further message (specification 7.6.1). */
function endsTurn(state: TaskState): boolean {
  return isSettled(state) && state !== "TASK_STATE_AUTH_REQUIRED";
}

/** The upstream's copies of a caller's messages have other ids, and links that were meant for it alone. */
function agentsSideOf(task: Task): Task {
  if (task.history === undefined) return task;
  const history = task.history.filter(({ role }) => role !== "ROLE_USER");
  return { ...task, history: history.length > 0 ? history : undefined };
}
