// Mixed traffic through a gateway on SQLite, at a fixed rate. Its argument is the number of minutes.
import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer, type Server } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, connect, generateApiKey, hashApiKey } from "../../src/index.ts";
import { MiB } from "../../src/protocol/limits.ts";
import { quantile } from "../measure.ts";
import { figure } from "../report.ts";
import { startTable } from "./support/findings.ts";
import { listen, relayTo } from "./support/loopback.ts";
import { type Subject, startAgent, startGateway } from "./support/servers.ts";
import { SCENES, type Stage } from "./support/soak-scenes.ts";

const BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC", "websocket"];
const SCENES_PER_SECOND = 5;
const SAMPLES = 12;
const LONGEST_SCENE_MS = 30_000;
/** How far each figure may rise, from the second quarter of the run to the last, and count as flat. */
const SLACK = { "held MiB": 2, "RSS MiB": 16, sockets: 8, timers: 8, files: 2 };

type Sample = Record<keyof typeof SLACK, number>;

async function sample(subject: Subject): Promise<Sample> {
  const { held, rss } = await subject.ask("memory");
  const open = subject.descriptors();
  const sockets = open.filter((target) => target.startsWith("socket:")).length;
  const timers = await subject.ask("timers");
  return { "held MiB": held / MiB, "RSS MiB": rss / MiB, sockets, timers, files: open.length - sockets };
}

function judge(name: string, samples: readonly Sample[]): void {
  const note = startTable(`The ${name}'s median`, ["second quarter", "last quarter"]);
  for (const [measure, slack] of Object.entries(SLACK)) {
    const values = samples.map((one) => one[measure as keyof Sample]);
    const early = quantile(values.slice(SAMPLES / 4, SAMPLES / 2), 0.5);
    const late = quantile(values.slice(-SAMPLES / 4), 0.5);
    note(measure, [early, late], late - early <= slack);
  }
}

/** Serves a file, now and then one large enough to be spooled, and turns away some notifications. */
function site(notifications: EventEmitter): Server {
  let requests = 0;
  return createServer(async (request, response) => {
    const isTenth = ++requests % 10 === 0;
    if (request.url === "/file") {
      response.end(Buffer.concat([Buffer.alloc(requests % 50 === 0 ? 5 * MiB : 64), randomBytes(20_000)]));
      return;
    }
    const isLast = (await text(request)).includes("TASK_STATE_COMPLETED");
    response.writeHead(isTenth ? 503 : 204).end();
    if (isLast && !isTenth) notifications.emit(request.url as string);
  });
}

async function overdue(): Promise<never> {
  await sleep(LONGEST_SCENE_MS, undefined, { ref: false });
  throw new Error("It did not end");
}

const minutes = Number(process.argv[3] ?? 20);
const apiKey = generateApiKey();
const notifications = new EventEmitter();
const allow = { ranges: ["127.0.0.1/32"], schemes: ["http" as const] };
const common = { retention: "2m", logLevel: "silent" } as const;

using web = await listen(site(notifications));
await using agent = await startAgent(common);
using upstreamNetwork = await relayTo(agent.url);
await using gateway = await startGateway({
  ...common,
  websocket: true,
  auth: { apiKeys: [{ name: "soak", sha256: hashApiKey(apiKey) }] },
  agents: { echo: { url: upstreamNetwork.url, path: "/", parts: { allow }, webhooks: { allow } } },
});

const stages = await Promise.all(
  BINDINGS.map(async (binding): Promise<Stage> => {
    const reach = (url: string, key = apiKey): Promise<Client> =>
      connect(url, { binding, credentials: { apiKey: key } });
    return {
      client: await reach(gateway.url),
      connect: reach,
      gatewayUrl: gateway.url,
      siteUrl: web.url,
      notified: (path) => once(notifications, path),
    };
  }),
);

const scenes = Object.entries(SCENES).flatMap(([name, play]) =>
  stages.map((stage, index) => ({ name: `${name} on ${BINDINGS[index]}`, play: () => play(stage) })),
);
const subjects = Object.entries({ gateway, agent }).map(([name, subject]) => ({
  name,
  subject,
  samples: [] as Sample[],
}));
let played = 0;
let failed = 0;

for (let round = 1; round <= SAMPLES; round++) {
  const playing: Promise<void>[] = [];
  const count = (minutes * 60 * SCENES_PER_SECOND) / SAMPLES;
  const started = performance.now();
  while (playing.length < count) {
    const { name, play } = scenes[played++ % scenes.length] as (typeof scenes)[number];
    playing.push(
      Promise.race([play(), overdue()]).catch((error) => {
        failed++;
        console.error(`${name}:`, error);
      }),
    );
    if (playing.length === Math.floor(count / 2)) upstreamNetwork.cut();
    await sleep(Math.max(0, started + (playing.length * 1000) / SCENES_PER_SECOND - performance.now()));
  }
  await Promise.all(playing);
  for (const { name, subject, samples } of subjects) {
    const latest = await sample(subject);
    samples.push(latest);
    const figures = Object.entries(latest).map(([measure, value]) => `${figure(value)} ${measure}`);
    console.log(`${round}/${SAMPLES} ${name}: ${figures.join(", ")}`);
  }
}
for (const { client } of stages) await client.close();

for (const { name, samples } of subjects) judge(name, samples);
startTable("Scenes", ["played", "failed"])("all", [played, failed], failed === 0);
