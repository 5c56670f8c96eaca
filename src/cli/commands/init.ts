import { writeFile } from "node:fs/promises";
import { dirname, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { DEFAULT_CONFIG } from "../../gateway/config.ts";
import { sourceOf } from "../../negotiation/card/source.ts";
import { fileError } from "../../protocol/settings/text-file.ts";
import { usageError } from "../failure.ts";
import { printField, remark } from "../terminal/output.ts";
import { commandLine } from "../terminal/text.ts";

const SCHEMA = fileURLToPath(new URL("../../../schema/parley.schema.json", import.meta.url));

/** With any of its "# key" lines uncommented it is still valid, which a test holds it to. */
function starter(name: string, url: string, schema: string): string {
  return `# yaml-language-server: $schema=${schema}
## A Parley gateway. Start it with \`parley gateway\`; SIGHUP reloads this file.
## Any value may be \${ENVIRONMENT_VARIABLE} or \${file:./path}, which keeps secrets out of it.

## An address other than loopback needs auth, or anonymous: true.
host: 127.0.0.1
port: 8080
# publicUrl: https://agents.example.com

## \`parley key <name>\` makes a key and prints its entry.
# auth:
#   apiKeys:
#     - name: billing
#       sha256: \${BILLING_KEY_SHA256}
#   jwt:
#     - issuer: https://login.example.com
#       audience: agents

## By default each agent has a SQLite file in ./.parley, and nothing is ever deleted.
# store: postgres://parley:\${DATABASE_PASSWORD}@localhost/parley
# retention: 30d

## A fixed port for the console, metrics, health and readiness.
# operator: { port: 7279 }

agents:
  ## Tasks are stored under the name: keep it when the agent moves, and give another agent another.
  ${name}:
    url: ${JSON.stringify(url)}
    ## Without a path, it is served at /${name}.
    path: /
    # card:
    #   description: What callers are told, in place of the agent's own words.
    # credentials:
    #   bearer: \${AGENT_TOKEN}
    ## On what terms the agent may be reached. \`parley negotiate\` shows their effect.
    # policy:
    #   minVersion: "1.0"
    #   requireTls: true
    ## What Parts may hold. \`parley part check\` shows their effect.
    # parts:
    #   urls: deny
    #   limits: { requestSize: 8MiB }
    ## For each caller.
    # limits:
    #   rate: { requests: 100, per: 1m }
    #   concurrency: 10
`;
}

export async function init(address: string, { config }: { config: string }): Promise<void> {
  const { url, file = "" } = sourceOf(address);
  const folder = resolve(dirname(config));
  const name = (url?.host.match(/[a-z0-9]+/g) ?? ["agent"]).join("-").slice(0, 48);
  const text = starter(name, url ? address : `./${relative(folder, file)}`, relative(folder, SCHEMA));
  await writeFile(config, text, { flag: "wx" }).catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== "EEXIST") throw fileError("write", config, cause);
    throw usageError(`${config} exists already, and was left as it is.`, "Name another file with --config.");
  });
  printField("Written", config);
  remark(
    "Start it",
    commandLine("gateway", ...(config === DEFAULT_CONFIG ? [] : ["--config", config])),
    "cyan",
  );
}
