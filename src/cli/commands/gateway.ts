import { setTimeout as sleep } from "node:timers/promises";
import { attachConsole } from "../../console/console.ts";
import { type Gateway, type GatewayAgent, type GatewayOptions, startGateway } from "../../gateway/gateway.ts";
import { withoutQuery } from "../../protocol/display.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { Server } from "../../server/serve.ts";
import { agentAt, configIn, type GatewayFlags, gatewayOptionsFrom } from "../gateway-options.ts";
import { drain, endpointRows, printListening, printTrial, stopSignal, withFlagHint } from "../serving.ts";
import { type Cell, printLine, printTable } from "../terminal/output.ts";

/** The banner waits this long to learn how the upstreams are. Calls are served meanwhile. */
const PATIENCE_MS = 1500;

/** The gateway has checked all that it gets, and keeps all that it gives. */
async function startDemo(): Promise<Server> {
  const [{ serve }, { demoAgent, demoCard }] = await Promise.all([
    import("../../server/serve.ts"),
    import("../../demo-agent.ts"),
  ]);
  // It echoes the gateway's links without opening them, wherever they point.
  const parts = { urls: "pass" as const, allow: { ranges: ["0.0.0.0/0", "::/0"], schemes: ["http"] } };
  return serve({ card: demoCard, agent: demoAgent, port: 0, store: "memory", logLevel: "warn", parts });
}

/** Ends the sentence that the agent's name begins. Any further lines say why it cannot be used. */
async function standingOf(agent: GatewayAgent): Promise<[Cell, ...string[]]> {
  const asked = agent.outcome().catch((refusal: A2AError) => ({ refusal, contract: undefined }));
  const outcome = await Promise.race([asked, sleep(PATIENCE_MS, undefined, { ref: false })]);
  if (!outcome) return [["yellow", "has not answered yet"]];
  const { contract, refusal } = outcome;
  if (!contract) return [["red", "cannot be used yet"], refusal.message, refusal.hint ?? "Check its url."];
  return [["green", `is reached over ${contract.interface.protocolBinding} ${contract.dialect}`]];
}

async function printBanner(
  gateway: Gateway,
  { agents, auth }: GatewayOptions,
  isDemo: boolean,
  consoleUrl: string | undefined,
): Promise<void> {
  printListening("Parley gateway", gateway.url);
  const standings = await Promise.all(gateway.agents.map(standingOf));
  for (const [at, agent] of gateway.agents.entries()) {
    const upstream = withoutQuery(agents[agent.name]?.url ?? "");
    const title = isDemo ? "The demo agent" : gateway.agents.length > 1 ? agent.name : "The agent";
    printLine();
    const [standing = "", ...reasons] = standings[at] ?? [];
    printLine(["bold", title], ` at ${upstream} `, standing);
    printTable(reasons.map((reason) => [["yellow", reason]]));
    printTable(endpointRows(agent));
  }
  if (gateway.operatorUrl) {
    printLine();
    if (consoleUrl) printLine(["bold", "Console: "], ["cyan", consoleUrl]);
    printLine(`Metrics and health: ${gateway.operatorUrl}/metrics, /healthz and /readyz`);
  }
  const signIn = auth?.apiKeys ? ["--api-key", "YOUR_KEY"] : auth?.jwt ? ["--bearer", "YOUR_TOKEN"] : [];
  printTrial(gateway.agents[0]?.url ?? gateway.url, ...signIn);
}

/** One reload at a time, so that the last file read is the one left in force. */
function reloadOnHangUp(started: Promise<Gateway>, load: () => Promise<GatewayOptions>): void {
  let last: Promise<unknown> = started;
  const reload = async (): Promise<void> => {
    const gateway = await started;
    try {
      await gateway.update(await load());
      gateway.logger.info({ agents: gateway.agents.map(({ name }) => name) }, "Reloaded the configuration");
    } catch (error) {
      const why = error instanceof A2AError ? { problem: error.message, hint: error.hint } : { err: error };
      gateway.logger.error(why, "The configuration was not reloaded, and the old one stays in force");
    }
  };
  // A failed start is reported by whoever awaits it.
  process.on("SIGHUP", () => {
    last = last.then(reload).catch(() => {});
  });
}

export async function gateway(url: string | undefined, given: GatewayFlags): Promise<void> {
  const flags = { ...given, config: url === undefined ? configIn(given) : given.config };
  const hasFiles = flags.config !== undefined || flags.policy !== undefined;
  const stopped = stopSignal(hasFiles ? ["SIGINT", "SIGTERM"] : ["SIGINT", "SIGTERM", "SIGHUP"]);
  const demo = url === undefined && flags.config === undefined ? await startDemo() : undefined;
  try {
    const demoAgents: GatewayOptions["agents"] = demo
      ? { demo: { url: demo.url, path: "/", partLinks: "link" } }
      : {};
    const load = (): Promise<GatewayOptions> =>
      gatewayOptionsFrom(url === undefined ? demoAgents : agentAt(url), flags);
    const options = await load();
    const started = startGateway(options).catch(withFlagHint);
    if (hasFiles) reloadOnHangUp(started, load);
    const running = await started;
    const webConsole = flags.console ? attachConsole(running) : undefined;
    await printBanner(running, options, demo !== undefined, webConsole?.url);
    await stopped;
    await drain(running);
    webConsole?.close();
  } finally {
    await demo?.close();
  }
}
