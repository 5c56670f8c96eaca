// How a caller gets onto a broker, to read a card or to make calls.
import { setTimeout as sleep } from "node:timers/promises";
import { A2AError } from "../../protocol/errors.ts";
import type { Target } from "../binding.ts";
import { Broker, loginAt } from "./broker.ts";
import { nameFor, Topics, uniqueSuffix } from "./topics.ts";

/** A broker sends a retained message straight after it grants the subscription, and says nothing if it has none. */
const RETAINED_WAIT_MS = 3000;

export type Destination = Pick<Target, "url" | "egress" | "broker">;

/** The reply topic has the username in it, so that a broker's rules can keep callers' replies apart. */
export async function connectAsCaller(
  destination: Destination,
): Promise<{ broker: Broker; replyTopic: string }> {
  const { url, egress } = destination;
  const topics = new Topics(url);
  const login = loginAt(url, destination.broker);
  const [name, suffix] = [nameFor(login?.username ?? "parley"), uniqueSuffix()];
  const broker = await Broker.connect({ url, egress, login, clientId: topics.clientId(suffix, name) });
  return { broker, replyTopic: topics.reply(name, suffix) };
}

/** The card that is retained for the agent, whether or not the agent is online. */
export async function fetchRetainedCard(destination: Destination, signal: AbortSignal): Promise<Uint8Array> {
  const { discovery } = new Topics(destination.url);
  const { broker } = await connectAsCaller(destination);
  const abort = (): Promise<void> => broker.close();
  signal.addEventListener("abort", abort);
  try {
    const retained = new Promise<Uint8Array>((resolve) => {
      broker.onMessage = ({ payload }) => resolve(payload);
    });
    await broker.subscribe(discovery, { retained: true });
    const card = await Promise.race([retained, sleep(RETAINED_WAIT_MS, undefined, { ref: false })]);
    if (card?.length) return card;
    throw new A2AError("UNAVAILABLE", `The broker shows no card at ${discovery}.`);
  } finally {
    signal.removeEventListener("abort", abort);
    await broker.close();
  }
}
