import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Client } from "../../../src/client/client.ts";
import { connect } from "../../../src/client/connect.ts";
import { A2AError } from "../../../src/protocol/errors.ts";
import type { Service } from "../../../src/protocol/operations.ts";

/** Two agents under `serve`, and a gateway's two upstreams: one on Parley, one on the official SDK. */
export const SUBJECTS = ["plain", "resumable", "gateway-to-parley", "gateway-to-sdk"] as const;
export type Subject = (typeof SUBJECTS)[number];

/** What an agent has said of itself. `text` is that of the message. */
export interface Entry {
  readonly kind: "run" | "resumed" | "aborted";
  readonly text: string;
  readonly at: number;
}

interface Addresses {
  readonly urls: Record<Subject, string>;
  readonly operatorUrl: string;
}

const PROGRAM = fileURLToPath(new URL("replica-process.js", import.meta.url));
const API_KEY = "a key for tests";
const KEPT_LOG = 16_384;

/** A server process that can be killed and started again. Each life has new ports. */
export class Replica {
  addresses: Addresses | undefined;
  log = "";
  private readonly settings: string;
  private readonly journal: Entry[];
  private readonly clients = new Map<string, Promise<Client>>();
  private child: ChildProcessWithoutNullStreams | undefined;
  private ended: Promise<unknown> | undefined;

  constructor(store: string, upstreams: Record<string, string>, journal: Entry[]) {
    this.settings = JSON.stringify({ store, upstreams, apiKey: API_KEY });
    this.journal = journal;
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  async start(): Promise<void> {
    const child = spawn(process.execPath, [PROGRAM, this.settings]);
    this.child = child;
    this.ended = once(child, "close");
    child.stderr.on("data", (text) => {
      this.log = (this.log + text).slice(-KEPT_LOG);
    });
    this.addresses = await new Promise((resolve, reject) => {
      child.on("close", () => reject(new Error(`The replica did not start:\n${this.log}`)));
      createInterface(child.stdout).on("line", (line) => {
        const said = JSON.parse(line);
        if (said.urls) resolve(said);
        else this.journal.push(said);
      });
    });
  }

  signal(name: NodeJS.Signals): void {
    this.child?.kill(name);
  }

  /** Resolves to whether it was this that ended the process. */
  async kill(): Promise<boolean> {
    this.addresses = undefined;
    this.signal("SIGKILL");
    await this.ended;
    const clients = [...this.clients.values()];
    this.clients.clear();
    await Promise.allSettled(clients.map(async (client) => (await client).close()));
    return this.child?.signalCode === "SIGKILL";
  }

  /** The operations as they are on the wire, so that no client's healing can hide a loss. */
  async service(subject: Subject, binding = "JSONRPC"): Promise<Service> {
    if (!this.addresses) throw new A2AError("UNAVAILABLE", "The replica is down.");
    const key = `${subject} ${binding}`;
    const client =
      this.clients.get(key) ??
      connect(this.addresses.urls[subject], { binding, credentials: { apiKey: API_KEY } }).catch((cause) => {
        this.clients.delete(key);
        throw new A2AError("UNAVAILABLE", "The card could not be read.", { cause });
      });
    this.clients.set(key, client);
    return (await client).raw;
  }
}
