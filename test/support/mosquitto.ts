import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Credentials } from "./certificates.ts";
import { freePort } from "./free-port.ts";

export interface MosquittoOptions {
  /** Further lines of its configuration. */
  readonly settings?: readonly string[];
  readonly tls?: Credentials | undefined;
  /** Passwords by username. With these, nobody else may connect. */
  readonly users?: Readonly<Record<string, string>>;
  /** The text of an access control list. */
  readonly acl?: string;
}

export interface Mosquitto {
  /** Such as `mqtt://127.0.0.1:1234`. */
  readonly url: string;
  readonly port: number;
  /** Kills it. It keeps nothing, not even retained messages. */
  stop(): Promise<void>;
  /** Starts it again on the same port. */
  start(): Promise<void>;
  close(): Promise<void>;
}

/** A real broker on a loopback port. It needs mosquitto and mosquitto_passwd on the PATH. */
export async function startMosquitto({
  settings = [],
  tls,
  users,
  acl,
}: MosquittoOptions = {}): Promise<Mosquitto> {
  const folder = mkdtempSync(join(tmpdir(), "parley-mosquitto-"));
  // Started as root, it reads its files as another user.
  chmodSync(folder, 0o755);
  const file = (name: string, text: string): string => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const port = await freePort();
  const lines = [
    `listener ${port} 127.0.0.1`,
    `allow_anonymous ${!users}`,
    "set_tcp_nodelay true",
    ...settings,
  ];
  if (tls) lines.push(`certfile ${file("cert", tls.cert)}`, `keyfile ${file("key", tls.key)}`);
  if (acl) lines.push(`acl_file ${file("acl", acl)}`);
  if (users) {
    const entries = Object.entries(users).map(([name, password]) => `${name}:${password}\n`);
    const passwords = file("passwords", entries.join(""));
    await once(spawn("mosquitto_passwd", ["-U", passwords]), "close");
    chmodSync(passwords, 0o644);
    lines.push(`password_file ${passwords}`);
  }
  const configuration = file("mosquitto.conf", `${lines.join("\n")}\n`);

  let running: ChildProcess | undefined;
  const start = (): Promise<void> =>
    new Promise((resolve, reject) => {
      const child = spawn("mosquitto", ["-c", configuration], { stdio: ["ignore", "ignore", "pipe"] });
      running = child;
      let log = "";
      child.stderr.setEncoding("utf8").on("data", (text: string) => {
        log = (log + text).slice(-4096);
        if (/version \S+ running/.test(log)) resolve();
      });
      child.on("error", reject).on("close", () => {
        running = undefined;
        reject(new Error(`mosquitto ended:\n${log}`));
      });
    });
  const stop = async (): Promise<void> => {
    if (running?.kill("SIGKILL")) await once(running, "close");
  };
  await start();
  return {
    url: `${tls ? "mqtts" : "mqtt"}://127.0.0.1:${port}`,
    port,
    stop,
    start,
    async close() {
      await stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
