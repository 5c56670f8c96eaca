import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { type AgentContext, connect, discover, serve } from "parley-a2a";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { RESUMPTION_EXTENSION } from "../../src/protocol/parameters.ts";
import { type CuttingProxy, startCuttingProxy } from "../support/cutting-proxy.ts";
import { BINDINGS } from "../support/peer-basics.ts";
import { startSdkAgent } from "../support/sdk-agent.ts";
import { textsOf } from "./helpers.ts";

const STREAMS = 200;
const AT_ONCE = 20;
const CHUNKS = 10;

/** Runs each stream through a proxy of its own, so that every one is cut at least once, at its own byte. */
async function cutStreams(
  port: number,
  longest: number,
  run: (proxy: CuttingProxy, name: string, index: number) => Promise<void>,
) {
  const fractions = fc.sample(fc.array(fc.noBias(fc.nat(1000)), { minLength: 1, maxLength: 3 }), STREAMS);
  const work = fractions.entries();
  const worker = async () => {
    for (const [index, cuts] of work) {
      const proxy = await startCuttingProxy(port);
      proxy.budget = () => Math.floor(((cuts.shift() ?? Number.POSITIVE_INFINITY) * longest) / 1000);
      await run(proxy, `s${index}`, index).finally(() => proxy.close());
      expect(proxy.cuts).toBeGreaterThan(0);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
}

/** The agent's card with one binding, reached through the proxy. */
function throughProxy(
  card: Awaited<ReturnType<typeof discover>>["card"],
  binding: string,
  { url }: CuttingProxy,
) {
  const offered = card.supportedInterfaces.find(({ protocolBinding }) => protocolBinding === binding);
  const address = offered?.url.replace(/127\.0\.0\.1:\d+/, new URL(url).host);
  return connect(
    { ...card, supportedInterfaces: [{ ...offered, url: address }] },
    { policy: { origins: [url] } },
  );
}

describe(`${STREAMS} streams cut at random points`, { timeout: 120_000 }, () => {
  it.each([
    ["that resumes by event number", true],
    ["that does not declare resumption", false],
  ])("all assemble, once each, from a Parley agent %s", async (_, resumes) => {
    const runs: string[] = [];
    const chunksOf = (name: string) => Array.from({ length: CHUNKS }, (_, n) => `${name}.${n} `);
    async function* agent({ message }: AgentContext) {
      const name = message.parts[0]?.text ?? "";
      runs.push(name);
      for (const chunk of chunksOf(name)) yield await sleep(2, chunk);
    }
    const server = await serve({
      card: { name: "Counter", description: "Counts." },
      agent,
      port: 0,
      store: "memory",
      logLevel: "silent",
    });
    onTestFinished(() => server.close());
    const { card } = await discover(server.url);
    card.capabilities.extensions = card.capabilities.extensions?.filter(
      ({ uri }) => resumes || uri !== RESUMPTION_EXTENSION,
    );

    await cutStreams(Number(new URL(server.url).port), 1800, async (proxy, name, index) => {
      const client = await throughProxy(card, BINDINGS[index % BINDINGS.length] as string, proxy);
      const stream = client.stream(name);
      expect((await textsOf(stream)).join("")).toBe(chunksOf(name).join(""));
      expect((await stream.reply()).parts.map(({ text }) => text)).toEqual(chunksOf(name));
      await client.close();
    });
    expect([runs.length, new Set(runs).size]).toEqual([STREAMS, STREAMS]);
  });

  it("assemble from an SDK agent, but for those cut before it has named the task", async () => {
    const runs: unknown[] = [];
    // The SDK prints every subscription that it refuses.
    const printing = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => printing.mockRestore());
    const sdk = await startSdkAgent({
      onTurn: ({ userMessage }) => runs.push(userMessage.parts[0]?.content?.value),
    });
    onTestFinished(() => sdk.close());
    const { card } = await discover(sdk.url);
    let assembled = 0;

    await cutStreams(Number(new URL(sdk.url).port), 3000, async (proxy, name, index) => {
      const client = await throughProxy(card, BINDINGS[index % 2] as string, proxy);
      const stream = client.stream(name, { metadata: { chunks: CHUNKS, delayMs: 2 } });
      const outcome = await stream.reply().then(
        ({ text }) => text,
        ({ reason }) => reason,
      );
      expect(outcome).toBe(stream.task ? name.repeat(CHUNKS) : "OUTCOME_UNKNOWN");
      if (stream.task) assembled++;
      await client.close();
    });
    expect([runs.length, new Set(runs).size]).toEqual([STREAMS, STREAMS]);
    expect(assembled).toBeGreaterThan(STREAMS / 2);
  });
});
