import { expect, it, vi } from "vitest";
import type { Baseline } from "../../src/negotiation/downgrade.ts";
import type { NegotiationEvent } from "../../src/negotiation/events.ts";
import { at, cardWith, negotiatorFor, requiring, site, stopClock, WELL_KNOWN } from "./cards.ts";

const credentials = { apiKey: "k", bearer: "t", origins: ["https://agent.example"] };
const STRONG = {
  ...requiring("bearer"),
  defaultInputModes: ["text/plain", "application/pdf"],
  signatures: [{ protected: "e30", signature: "AA" }],
};
const OLDER = { supportedInterfaces: [at("https://agent.example", "JSONRPC", "0.3")] };

async function setUp() {
  const agent = await site({ [WELL_KNOWN]: cardWith(STRONG) });
  let stored: string | undefined;
  const baselines = {
    load: async () => stored && JSON.parse(stored),
    save: async (baseline: Baseline) => {
      stored = JSON.stringify(baseline);
    },
  };
  const start = (options = {}) => negotiatorFor(agent.url, { credentials, baselines, ...options });
  const change = (members: object) => {
    agent.pages[WELL_KNOWN] = cardWith({ ...STRONG, ...members });
  };
  return { start, change, baselines };
}

it.each([
  ["tls", { supportedInterfaces: [at("/rpc")] }],
  ["version", OLDER],
  ["authentication", requiring("key")],
  ["authentication", requiring()],
  ["authentication", requiring("bearer", "")],
  ["authentication", { skills: [{ id: "do", security: [{ key: [] }] }] }],
  ["authentication", { ...requiring(), supportedInterfaces: [] }],
  ["signature", { signatures: [] }],
  ["media-type", { defaultInputModes: ["text/plain"] }],
  ["media-type", { defaultOutputModes: ["text/html"] }],
])("blocks a loss of %s: %j", async (kind, members) => {
  const { start, change } = await setUp();
  const events: NegotiationEvent[] = [];
  const negotiator = start({
    baselines: undefined,
    onEvent: (event: NegotiationEvent) => events.push(event),
  });
  await negotiator.contract();
  const accepted = negotiator.current;
  change(members);
  await negotiator.refresh();
  expect((await negotiator.outcome()).refusal?.code).toBe("card.downgraded");
  expect(events).toContainEqual({
    type: "downgrade",
    approved: false,
    losses: [{ kind, message: expect.any(String) }],
  });
  expect(negotiator.current).toBe(accepted);

  change({});
  await negotiator.refresh();
  expect((await negotiator.outcome()).refusal).toBeUndefined();
});

it.each([
  { description: "Reworded", skills: [] },
  { supportedInterfaces: [at("/plain", "JSONRPC", "0.3"), at("https://agent.example/new", "GRPC")] },
  { defaultInputModes: ["*/*"] },
  requiring("key+bearer"),
])("takes a change that loses nothing: %j", async (members) => {
  const { start, change } = await setUp();
  await start().contract();
  change(members);
  expect((await start().outcome()).refusal).toBeUndefined();
});

it("holds across a restart, until another process approves", async () => {
  const pass = stopClock();
  const { start, change } = await setUp();
  await start().contract();
  change(OLDER);
  const restarted = start({ approve: () => false });
  await expect(restarted.contract()).rejects.toThrow("Its version falls from 1.0 to 0.3.");

  const approve = vi.fn(async () => true);
  await start({ approve }).contract();
  expect(approve).toHaveBeenCalledExactlyOnceWith({
    losses: [expect.objectContaining({ kind: "version" })],
    card: expect.any(Object),
  });
  pass(3);
  expect((await restarted.contract()).dialect).toBe("0.3");
});

it("cannot be walked down by way of a card that leads nowhere", async () => {
  const { start, change } = await setUp();
  await start().contract();
  change({ supportedInterfaces: [] });
  expect((await start().outcome()).refusal?.code).toBe("interface.none");
  change(OLDER);
  expect((await start().outcome()).refusal?.code).toBe("card.downgraded");
});

it("rises with a stronger card, and does not mistake a new policy for a new card", async () => {
  const { start, change } = await setUp();
  change(OLDER);
  await start().contract();
  change({ supportedInterfaces: [...OLDER.supportedInterfaces, at("https://agent.example", "GRPC")] });
  expect((await start().contract()).dialect).toBe("1.0");
  expect((await start({ policy: { bindings: { forbid: ["GRPC"] } } }).contract()).dialect).toBe("0.3");
  change(OLDER);
  expect((await start().outcome()).refusal?.code).toBe("card.downgraded");
});

it("accepts nothing when the approver or the store fails", async () => {
  const { start, change, baselines } = await setUp();
  await start().contract();
  change(OLDER);
  const fail = () => Promise.reject(new Error("down"));
  await expect(start({ approve: fail }).contract()).rejects.toMatchObject({ reason: "INTERNAL" });
  await expect(start({ baselines: { ...baselines, load: fail } }).contract()).rejects.toMatchObject({
    reason: "INTERNAL",
  });
});
