// One process that holds every subject, so that each fault strikes them all. It prints lines of JSON.
import { writeSync } from "node:fs";
import { hashApiKey, serve, startGateway } from "parley-a2a";
import { countingAgent } from "./counting-agent.js";

const { store, upstreams, apiKey } = JSON.parse(process.argv[2]);
// Unbuffered, so that a kill cannot hide a run.
const print = (value) => writeSync(1, `${JSON.stringify(value)}\n`);
const agent = countingAgent((entry) => print({ ...entry, at: Date.now() }));
const webhooks = { allow: { ranges: ["127.0.0.1/32"], schemes: ["http"] } };
const auth = { apiKeys: [{ name: "caller", sha256: hashApiKey(apiKey) }] };
const shared = { port: 0, store, auth, operator: { port: 0 }, logLevel: "warn" };

const local = (name, resumable) =>
  serve({ ...shared, card: { name, description: "Counts." }, agent, resumable, webhooks });
const plain = await local("plain", false);
const resumable = await local("resumable", true);
const gateway = await startGateway({
  ...shared,
  agents: Object.fromEntries(Object.entries(upstreams).map(([name, url]) => [name, { url, webhooks }])),
});

const fronted = Object.fromEntries(gateway.agents.map(({ name, url }) => [name, url]));
print({ urls: { plain: plain.url, resumable: resumable.url, ...fronted }, operatorUrl: plain.operatorUrl });
// It must not outlive a test run that is itself killed.
process.stdin.on("end", () => process.exit()).resume();
