import type { Client } from "../client/client.ts";
import { type ConnectOptions, connect } from "../client/connect.ts";
import type { Gateway, GatewayAgent } from "../gateway/gateway.ts";
import { Upstream, type UpstreamStatus } from "../gateway/upstream/upstream.ts";
import type { Credentials } from "../negotiation/credentials/settings.ts";
import { A2AError } from "../protocol/errors.ts";
import type { Requests } from "./requests.ts";

/** How `parley inspect` was told to reach its agent. */
export type Reach = Pick<ConnectOptions, "policy" | "credentials" | "parts" | "extensions">;

/** An agent that the console shows. */
export interface Subject {
  readonly name: string;
  /** Where its callers reach it. The console calls it there too, and so gets no more than they do. */
  readonly url: string;
  readonly reach: Reach;
  /** Present if this process is its gateway. */
  readonly fronted?: GatewayAgent;
}

export function frontedBy(gateway: Gateway): Subject[] {
  return gateway.agents.map((fronted) => ({ name: fronted.name, url: fronted.url, reach: {}, fronted }));
}

export function needsGateway(): A2AError {
  return new A2AError("UNSUPPORTED_OPERATION", "Only a gateway knows this.", {
    hint: "Put one in front of the agent with `parley gateway <url>`.",
  });
}

export function frontedOf({ fronted }: Subject): GatewayAgent {
  if (fronted) return fronted;
  throw needsGateway();
}

/** What the browser gives wins over what the command line gave. */
export function credentialsFor({ reach }: Subject, given: Credentials | undefined): Credentials | undefined {
  return given ? { ...reach.credentials, ...given } : reach.credentials;
}

/** Each request connects anew, so that no credential outlives it. */
export function connectTo(
  subject: Subject,
  { credentials, binding, version }: Omit<Requests["cancel"], "taskId">,
  options: ConnectOptions,
): Promise<Client> {
  const chosen = { credentials: credentialsFor(subject, credentials), binding, version };
  return connect(subject.url, { ...subject.reach, ...chosen, ...options }).catch((error: unknown) => {
    const isLacking = error instanceof A2AError && error.rule === "credentials.missing";
    throw isLacking ? error.with({ hint: "Give them under Credentials, at the top of this page." }) : error;
  });
}

/** Asks the agent now. */
export async function probe(subject: Subject, given: Credentials | undefined): Promise<UpstreamStatus> {
  if (subject.fronted) return subject.fronted.status();
  const { url, reach } = subject;
  const options = { url, policy: reach.policy, credentials: credentialsFor(subject, given) };
  const upstream = new Upstream(options, { authenticates: true });
  return upstream.status().finally(() => upstream.close());
}
