// An agent's names on a broker, as the "A2A over MQTT" profile lays them out.
import { hash, randomBytes } from "node:crypto";
import { A2AError } from "../../protocol/errors.ts";

const ROOT = "$a2a/v1";
export const REPLY_ROOT = `${ROOT}/reply/`;

/** Brokers close the connection of a client that publishes to a topic too long or too deep for them. */
const MOST = { characters: 512, levels: 16 };

export function isName(text: string): boolean {
  // A URL's path could not hold "." or "..".
  return /^(?!\.\.?$)[\w.-]{1,64}$/.test(text);
}

/** Whether it is safe to publish to. */
export function isPlainTopic(text: string): boolean {
  return (
    text.length <= MOST.characters &&
    /^[ -~]+$/.test(text) &&
    !/[+#]/.test(text) &&
    text.split("/").length <= MOST.levels
  );
}

/** Any text as a name. Where more than spaces had to go, a digest keeps it apart from other names. */
export function nameFor(text: string): string {
  const spaceless = text.replaceAll(" ", "-");
  if (isName(spaceless)) return spaceless;
  const words = spaceless.match(/\w+/g) ?? [];
  return `${words.join("-").slice(0, 48) || "agent"}-${hash("sha256", text).slice(0, 8)}`;
}

export function uniqueSuffix(): string {
  return randomBytes(12).toString("hex");
}

export class Topics {
  readonly discovery: string;
  readonly request: string;
  private readonly space: string;
  private readonly agent: string;

  /** From an interface's address: mqtt://host:port/org/unit/agent. */
  constructor({ pathname }: URL) {
    const names = pathname.replace(/^\/|\/$/g, "").split("/");
    const [org, unit, agent] = names;
    if (agent === undefined || names.length > 3 || !names.every(isName)) {
      throw new A2AError("INVALID_CONFIGURATION", "The MQTT address does not name an agent.", {
        rule: "mqtt.address",
        hint: "Write it like mqtts://broker.example.com/org/unit/agent.",
        unsent: true,
      });
    }
    this.space = `${org}/${unit}`;
    this.agent = agent;
    this.discovery = `${ROOT}/discovery/${this.space}/${agent}`;
    this.request = `${ROOT}/request/${this.space}/${agent}`;
  }

  /** The filter by which replicas divide a topic's messages among them. */
  shared(topic: string): string {
    const group = `a2a.${this.space.replace("/", ".")}.${this.agent}`;
    return `$share/${group.slice(0, 64)}/${topic}`;
  }

  /** Where one replica hears about the calls that it has taken. */
  inbox(suffix: string): string {
    return `${this.request}/${suffix}`;
  }

  reply(caller: string, suffix: string): string {
    return `${REPLY_ROOT}${this.space}/${caller}/${suffix}`;
  }

  /** A broker lets one connection have an id at a time, so each replica and caller adds a suffix. */
  clientId(suffix: string, name = this.agent): string {
    return `${this.space}/${name}-${suffix}`;
  }
}
