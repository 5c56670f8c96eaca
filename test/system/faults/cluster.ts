import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { serve } from "../../../src/server/serve.ts";
import { startPostgres } from "../../support/postgres.ts";
import { startSdkAgent } from "../../support/sdk-agent.ts";
import { countingAgent } from "./counting-agent.js";
import { type Entry, Replica } from "./replica.ts";

// The official SDK prints a stack for each subscription that it refuses.
console.error = () => {};

export type StoreKind = "sqlite" | "postgres";
export type Cluster = Awaited<ReturnType<typeof startCluster>>;

/** Keeps the bodies that it is sent, by the path and the number of their event. */
async function startReceiver() {
  const received = new Map<string, string>();
  const server = createServer((request, response) => {
    text(request).then(
      (body) => {
        received.set(`${request.url?.slice(1)} ${request.headers["parley-event-id"]}`, body);
        response.end();
      },
      () => response.destroy(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, received, close: () => server.close().closeAllConnections() };
}

/** One replica on SQLite or two on PostgreSQL, with upstreams and a webhook receiver that outlive them. */
export async function startCluster(kind: StoreKind) {
  const journal: Entry[] = [];
  const report = (entry: Omit<Entry, "at">) => void journal.push({ ...entry, at: Date.now() });
  const folder = mkdtempSync(join(tmpdir(), "parley-faults-"));
  const postgres = kind === "postgres" ? await startPostgres() : undefined;
  const store = (await postgres?.createDatabase()) ?? join(folder, "tasks.db");
  const receiver = await startReceiver();
  const sdk = await startSdkAgent({
    onTurn: ({ userMessage }) => report({ kind: "run", text: String(userMessage.parts[0]?.content?.value) }),
  });
  const parley = await serve({
    card: { name: "upstream", description: "Counts." },
    agent: countingAgent(report),
    port: 0,
    store: "memory",
    logLevel: "silent",
    timeouts: { drain: 1 },
  });
  const upstreams = { "gateway-to-parley": parley.url, "gateway-to-sdk": sdk.url };
  const replicas = Array.from({ length: postgres ? 2 : 1 }, () => new Replica(store, upstreams, journal));
  const close = async () => {
    await Promise.all(replicas.map((replica) => replica.kill()));
    await Promise.all([sdk.close(), parley.close(), receiver.close(), postgres?.close()]);
    rmSync(folder, { recursive: true, force: true });
  };
  await Promise.all(replicas.map((replica) => replica.start())).catch(async (error) => {
    await close();
    throw error;
  });
  const entries = (kind: Entry["kind"], text: string) =>
    journal.filter((entry) => entry.kind === kind && entry.text === text);
  return { store, postgres, replicas, receiver, entries, close };
}
