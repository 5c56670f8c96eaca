// What `parley gateway` and `parley demo` share: their flags, their banner and their signals.
import { EXPERIMENTAL_CLIENTS } from "../bindings/experimental.ts";
import { A2AError } from "../protocol/errors.ts";
import type { Host, HostOptions, ServedAgent } from "../server/host.ts";
import { printLine } from "./terminal/output.ts";
import { commandLine } from "./terminal/text.ts";

export interface ServerFlags {
  readonly host?: string;
  readonly port?: number;
  readonly publicUrl?: string;
  readonly store?: string;
  readonly urlParts?: "fetch" | "pass" | "deny";
  readonly websocket?: boolean;
  readonly anonymous?: boolean;
  readonly debug?: boolean;
}

/** npm passes a Ctrl-C on to a process that the terminal has already sent it to. */
const ECHOED_SIGNAL_MS = 500;
const PARENT_CHECK_MS = 200;

/** The settings that flags override. Those that were not given are left out. */
export function hostOverrides({
  host,
  port,
  publicUrl,
  websocket,
  anonymous,
  debug,
}: ServerFlags): Omit<HostOptions, "agents"> {
  const given = { host, port, publicUrl, websocket, anonymous, logLevel: debug ? "debug" : undefined };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

/** Resolves at the first of these signals. A later one ends the process without waiting for its tasks. */
export function stopSignal(signals: readonly NodeJS.Signals[]): Promise<void> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    whenNpmStartEnds(resolve);
    for (const signal of signals) {
      process.on(signal, () => {
        firstAt ??= Date.now();
        if (Date.now() - firstAt > ECHOED_SIGNAL_MS) process.exit(1);
        resolve();
      });
    }
  });
}

/** npm hands a signal to the shell that it runs this project's start script in, and that shell keeps it. */
function whenNpmStartEnds(listener: () => void): void {
  const { env, ppid: shell } = process;
  if (env.npm_lifecycle_event !== "start" || env.npm_package_name !== "parley-a2a") return;
  setInterval(() => process.ppid === shell || listener(), PARENT_CHECK_MS).unref();
}

/** The library's hints speak of settings, and these two mistakes are usually made with flags. */
export function withFlagHint(error: unknown): never {
  if (!(error instanceof A2AError)) throw error;
  if (error.field === "host") {
    throw error.with({ hint: "Set auth in a configuration file, or add --anonymous if anyone may call." });
  }
  const isTaken = error.field === "port" && (error.cause as NodeJS.ErrnoException)?.code === "EADDRINUSE";
  throw isTaken
    ? error.with({ hint: "Choose another with --port, or stop the program that has it." })
    : error;
}

export function printListening(title: string, url: string): void {
  printLine(["bold", title], " listening on ", ["cyan", url]);
}

export function endpointRows(agent: ServedAgent): string[][] {
  const rows = new Map<string, string[]>();
  for (const { protocolBinding, protocolVersion, url, tenant } of agent.interfaces()) {
    const address = tenant ? `${url}, tenant ${tenant}` : url;
    const key = `${protocolBinding} ${address}`;
    const versions = rows.get(key)?.[2];
    rows.set(key, [
      EXPERIMENTAL_CLIENTS.find(({ name }) => name === protocolBinding)?.shortName ?? protocolBinding,
      address,
      versions ? `${versions}, ${protocolVersion}` : `A2A ${protocolVersion}`,
    ]);
  }
  return [["Card", `${agent.url}/.well-known/agent-card.json`], ...rows.values()];
}

export function printTrial(url: string, ...flags: readonly string[]): void {
  printLine();
  printLine("Try it, in another terminal:");
  printLine("  ", ["bold", commandLine("send", "-a", url, ...flags, "hello")]);
}

export async function drain(server: Pick<Host, "logger" | "close">): Promise<void> {
  server.logger.info({}, "Letting running tasks finish. Signal again to stop at once");
  await server.close();
}
