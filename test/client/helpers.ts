import { type A2AError, type ConnectOptions, connect, type NegotiationEvent, textOf } from "parley-a2a";
import { expect, onTestFinished } from "vitest";

/** A client that closes with the test, polls quickly, and keeps what it observes. */
export async function clientOf({ url }: { url: string }, options: ConnectOptions = {}) {
  const observed: NegotiationEvent[] = [];
  const policy = { ...options.policy, fallbacks: { pollInterval: 10, ...options.policy?.fallbacks } };
  const client = await connect(url, { onEvent: (event) => observed.push(event), ...options, policy });
  onTestFinished(() => client.close());
  return Object.assign(client, { observed });
}

export async function textsOf(stream: AsyncIterable<Parameters<typeof textOf>[0]>) {
  const texts: string[] = [];
  for await (const event of stream) texts.push(textOf(event));
  return texts.filter(Boolean);
}

export function failureOf(call: Promise<unknown>): Promise<A2AError> {
  return call.then(
    () => expect.unreachable("The call succeeded."),
    (error) => error,
  );
}
