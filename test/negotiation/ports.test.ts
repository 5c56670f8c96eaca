// Cards that name this machine at another port than the one they are served at.
import { expect, it } from "vitest";
import { closedNetwork } from "../egress/closed-network.ts";
import { at, cardWith, negotiatorFor, site, WELL_KNOWN } from "./cards.ts";

const ENVELOPE = { jsonrpc: "2.0", id: 1, error: { code: -32001, message: "No such task" } };
const ENDPOINTS = { "/rpc": ENVELOPE, "/rest/message:send": (response) => response.writeHead(400).end() };

/** The card is served at port 9000. `neighbour` is the name in the card at port 8080, if anything is there. */
async function network(interfaces, { isAgent = true, neighbour = "" } = {}) {
  const card = cardWith({ supportedInterfaces: interfaces });
  const server = await site({ [WELL_KNOWN]: card, ...(isAgent && ENDPOINTS) });
  const other = await site({ [WELL_KNOWN]: cardWith({ name: neighbour }) });
  const ports = { 9000: server.port, ...(neighbour && { 8080: other.port }) };
  const resolve = (host) => [host === "localhost" ? "127.0.0.1" : "172.17.0.2"];
  return { server, other, egress: closedNetwork({ ports, resolve }).options };
}

it.each([
  ["box", "0.0.0.0", {}, "box:9000"],
  ["box", "localhost", { neighbour: "Agent" }, "box:9000"],
  ["box", "localhost", { isAgent: false }, "box:8080"],
  ["localhost", "0.0.0.0", { isAgent: false }, "localhost:8080"],
  ["localhost", "127.0.0.1", {}, "localhost:9000"],
  ["localhost", "localhost", { neighbour: "Another" }, "localhost:9000"],
  ["localhost", "localhost", { neighbour: "Agent" }, "localhost:8080"],
  ["localhost", "localhost", { isAgent: false }, "localhost:8080"],
])("a card at %s:9000 that says %s:8080, with %j, leads to %s", async (typed, named, facts, expected) => {
  for (const [path, binding] of Object.entries({ "/rpc": "JSONRPC", "/rest": "HTTP+JSON" })) {
    const { egress } = await network([at(`http://${named}:8080${path}`, binding)], facts);
    const { url } = await negotiatorFor(`http://${typed}:9000`, { egress }).contract();
    expect(url).toBe(`http://${expected}${path}`);
  }
});

it("believes a card that also names the port it is served at, and asks nothing", async () => {
  const { server, egress } = await network([at("http://localhost:8080/rpc"), at("http://localhost:9000/b")]);
  expect((await negotiatorFor("http://box:9000", { egress }).contract()).url).toBe("http://box:8080/rpc");
  expect(server.paths()).toEqual([WELL_KNOWN]);
});

it.each([{ ownPort: 8080 }, { policy: { origins: ["http://localhost:9000"] } }])(
  "with %j never dials the port that the card names",
  async (options) => {
    const { other, egress } = await network([at("http://localhost:8080/rpc")], { neighbour: "Agent" });
    const { url } = await negotiatorFor("http://localhost:9000", { egress, ...options }).contract();
    expect([url, other.requests]).toEqual(["http://localhost:9000/rpc", []]);
  },
);

it("asks without credentials, and keeps to what it found through an outage", async () => {
  const { server, egress } = await network([at("http://localhost:8080/rpc")]);
  const negotiator = negotiatorFor("http://localhost:9000", { egress, credentials: { bearer: "t" } });
  const contract = await negotiator.contract();
  expect(negotiator.parameters(contract)).toEqual({ authorization: "Bearer t" });
  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
  delete server.pages["/rpc"];
  await negotiator.refresh();
  expect(await negotiator.contract()).toBe(contract);
});
