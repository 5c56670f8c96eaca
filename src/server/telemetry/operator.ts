import type { Logger } from "../../protocol/logger.ts";
import { answerJson, LocalPort } from "../listener/local-port.ts";
import type { Metrics } from "./metrics.ts";

export interface Readiness {
  readonly ready: boolean;
  /** For each agent, "ready" or what it lacks. */
  readonly agents: Readonly<Record<string, string>>;
}

/** The port for those who run the server. Callers of the agents are never served on it. */
export class Operator extends LocalPort {
  readonly metrics: Metrics;

  constructor(metrics: Metrics, readiness: () => Promise<Readiness>, logger: Logger) {
    super(logger);
    this.metrics = metrics;
    this.mount("/healthz", (_, response) => answerJson(response, 200, { alive: true }));
    this.mount("/readyz", async (_, response) => {
      const state = await readiness();
      answerJson(response, state.ready ? 200 : 503, state);
    });
    this.mount("/metrics", async (_, response) => {
      const text = await metrics.registry.metrics();
      response.writeHead(200, { "content-type": metrics.registry.contentType }).end(text);
    });
  }
}
