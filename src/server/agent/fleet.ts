import type { PlacedAgent } from "../settings/agent.ts";
import type { Configuration, Shared } from "../shared.ts";
import type { Deployment } from "./deployment.ts";
import { RunningAgent } from "./running-agent.ts";

/** The agents of a host, as updates add, change and remove them. */
export class Fleet {
  agents: readonly RunningAgent[] = [];
  private readonly shared: Shared;
  /** Removed agents that are still finishing their work, by name. */
  private readonly leaving = new Map<string, Promise<void>>();

  constructor(shared: Shared) {
    this.shared = shared;
  }

  /** Does all that can fail, undoing it if any does. The function it gives puts the result in force at once. */
  async prepare(configuration: Configuration, wanted: readonly PlacedAgent[]): Promise<() => Promise<void>> {
    const added: RunningAgent[] = [];
    const staged = new Map<RunningAgent, Deployment>();
    try {
      for (const settings of wanted) {
        let agent = this.agents.find(({ name }) => name === settings.name);
        if (!agent) {
          // Its store can be open only once.
          await this.leaving.get(settings.name);
          agent = await RunningAgent.open(this.shared, settings);
          added.push(agent);
        }
        staged.set(agent, await agent.prepare(configuration, settings));
      }
    } catch (error) {
      await Promise.all([...staged.values()].map((deployment) => deployment.close()));
      await Promise.all(added.map((agent) => agent.stop(0).then(() => agent.close())));
      throw error;
    }

    return async () => {
      for (const agent of this.agents) {
        if (!staged.has(agent)) this.dismiss(agent, configuration.settings.timeouts.drain);
      }
      this.agents = [...staged.keys()];
      await Promise.all([...staged].map(([agent, deployment]) => agent.activate(deployment)));
    };
  }

  async stop(drainMs: number): Promise<void> {
    await Promise.all([...this.agents.map((agent) => agent.stop(drainMs)), ...this.leaving.values()]);
  }

  async close(): Promise<void> {
    await Promise.all(this.agents.map((agent) => agent.close()));
  }

  private dismiss(agent: RunningAgent, drainMs: number): void {
    const gone = agent
      .stop(drainMs)
      .then(() => agent.close())
      .catch((err: unknown) => agent.logger.warn({ err }, "The agent did not close cleanly"))
      .finally(() => this.leaving.delete(agent.name));
    this.leaving.set(agent.name, gone);
  }
}
