import type { ServerResponse } from "node:http";
import { expect, it, vi } from "vitest";
import type { NegotiationEvent } from "../../src/negotiation/events.ts";
import { at, cardWith, negotiatorFor, site, stopClock, WELL_KNOWN } from "./cards.ts";

async function setUp(headers: Record<string, string> = {}) {
  const pass = stopClock();
  const served = { path: "/a", etag: '"1"' };
  const agent = await site({
    [WELL_KNOWN]: (response: ServerResponse) => {
      const isSame = response.req.headers["if-none-match"] === served.etag;
      response.writeHead(isSame ? 304 : 200, { etag: served.etag, ...headers });
      response.end(isSame ? "" : JSON.stringify(cardWith({ supportedInterfaces: [at(served.path)] })));
    },
  });
  const events: NegotiationEvent[] = [];
  const negotiator = negotiatorFor(agent.url, { onEvent: (event) => events.push(event) });
  /** Asks for a contract some seconds on, and says how many fetches there have been by its end. */
  const fetchesAfter = async (seconds: number) => {
    pass(seconds);
    await negotiator.outcome();
    await negotiator.close();
    return agent.requests.length;
  };
  return { pass, served, agent, events, negotiator, fetchesAfter };
}

it("makes one fetch for concurrent misses, and then answers synchronously", async () => {
  const { negotiator, agent, events } = await setUp();
  const contracts = await Promise.all(Array.from({ length: 50 }, () => negotiator.contract()));
  expect(new Set(contracts).size).toBe(1);
  expect(negotiator.contract()).toBe(contracts[0]);
  expect(agent.requests).toHaveLength(1);
  expect(events).toEqual([
    { type: "card", outcome: "changed" },
    { type: "negotiated", contract: contracts[0], durationMs: expect.any(Number) },
  ]);
});

it("caches contracts and refusals by the job's needs", async () => {
  const { negotiator, events } = await setUp();
  const text = await negotiator.contract({ inputModes: ["text/plain"] });
  expect(negotiator.contract({ inputModes: ["text/plain"] })).toBe(text);
  for (const _ of [1, 2])
    expect(() => negotiator.contract({ inputModes: ["image/png"] })).toThrow("image/png");
  expect(events.map(({ type }) => type)).toEqual(["card", "negotiated", "refused"]);
});

it.each([
  [{}, 60],
  [{ "last-modified": "Mon, 01 Jan 2001 00:00:00 GMT" }, 60],
  [{ "cache-control": "max-age=300" }, 300],
  [{ "cache-control": "max-age=300", age: "200" }, 100],
  [{ "cache-control": "no-store" }, 1],
  [{ "cache-control": "max-age=999999999" }, 86_400],
])("with %j keeps a card for %i s", async (headers, seconds) => {
  const { fetchesAfter } = await setUp(headers);
  expect([await fetchesAfter(0), await fetchesAfter(seconds - 0.5), await fetchesAfter(1)]).toEqual([
    1, 1, 2,
  ]);
});

it("answers from a stale card while it revalidates by ETag, and drops contracts when the card changes", async () => {
  const { negotiator, agent, served, pass } = await setUp({ "cache-control": "max-age=10" });
  const first = await negotiator.contract();
  pass(11);
  await negotiator.refresh();
  expect(agent.requests[1]?.headers["if-none-match"]).toBe('"1"');
  expect(negotiator.contract()).toBe(first);

  Object.assign(served, { path: "/b", etag: '"2"' });
  pass(11);
  expect(negotiator.contract()).toBe(first);
  await vi.waitFor(() => expect(negotiator.contract()).toMatchObject({ url: `${agent.url}/b` }));
  expect(first.url).toBe(`${agent.url}/a`);
  expect(agent.requests).toHaveLength(3);
});

it("caches a failure briefly, and recovers", async () => {
  const { negotiator, agent, fetchesAfter } = await setUp();
  const working = agent.pages[WELL_KNOWN] ?? {};
  agent.pages[WELL_KNOWN] = (response: ServerResponse) => void response.writeHead(503).end();
  await expect(negotiator.contract()).rejects.toMatchObject({
    reason: "NEGOTIATION_FAILED",
    rule: "card.unreachable",
    unsent: true,
  });
  agent.pages[WELL_KNOWN] = working;
  expect([await fetchesAfter(1), await fetchesAfter(2)]).toEqual([1, 2]);
  expect(negotiator.contract()).toMatchObject({ dialect: "1.0" });
});

it("keeps its contract through an outage of the card", async () => {
  const { negotiator, agent, events } = await setUp();
  const contract = await negotiator.contract();
  agent.close();
  await negotiator.refresh();
  expect(negotiator.contract()).toBe(contract);
  expect(events.at(-1)).toEqual({ type: "card", outcome: "failed" });
});

it("passes on what the client reports, and checks the card early after a mismatch", async () => {
  const { negotiator, events, fetchesAfter } = await setUp();
  const mismatch = {
    type: "mismatch",
    route: await negotiator.contract(),
    reason: "VERSION_NOT_SUPPORTED",
  } as const;
  negotiator.report(mismatch);
  expect(events.at(-1)).toBe(mismatch);
  expect([await fetchesAfter(0), await fetchesAfter(3)]).toEqual([1, 2]);
});

it("refuses a misspelt policy or an unreadable key when it is made", () => {
  expect(() => negotiatorFor(cardWith(), { policy: { minVerison: "1.0" } as never })).toThrow(
    'Did you mean "minVersion"?',
  );
  expect(() => negotiatorFor(cardWith(), { policy: { signature: { keys: ["hunter2"] } } })).toThrow(
    "not a usable public key",
  );
  expect(() => negotiatorFor(cardWith(), { policy: { origins: ["agent.example"] } })).toThrow(
    "origins[0] must be a scheme",
  );
});
