import type { TLSSocket } from "node:tls";
import { expect, it } from "vitest";
import { get } from "../../src/egress/get.ts";
import type { Credentials } from "../../src/negotiation/credentials/settings.ts";
import { createAuthority } from "../support/certificates.ts";
import { AGENT, at, cardWith, negotiatorFor, requiring, site, WELL_KNOWN, weigh } from "./cards.ts";

const basic = { username: "zoë", password: "a:b" };
const BASIC = "Basic em/DqzphOmI=";

it.each<[string[], Credentials, object]>([
  [["key"], { apiKey: "k", bearer: "t" }, { "x-key": "k" }],
  [["query"], { apiKey: "k" }, { "?apiKey": "k" }],
  [["cookie"], { apiKey: "k", headers: { Cookie: "a=b" } }, { cookie: "a=b; session=k" }],
  [["basic"], { basic }, { authorization: BASIC }],
  [["bearer"], { bearer: "Bearer t\n" }, { authorization: "Bearer t" }],
  [["key+query"], { apiKey: { key: "1", query: "2" } }, { "x-key": "1", "?apiKey": "2" }],
  [["basic", "query", "bearer"], { apiKey: "k", basic, bearer: "t" }, { authorization: "Bearer t" }],
  [["mtls", "query", "key"], { apiKey: "k" }, { "x-key": "k" }],
  [["key"], { headers: { "X-KEY": "k" } }, { "x-key": "k" }],
  [["undefined"], { bearer: "t" }, { authorization: "Bearer t" }],
  [[], { apiKey: "k" }, { "x-key": "k" }],
  [[""], { basic }, { authorization: BASIC }],
  [["", "key"], { apiKey: "k", bearer: "t" }, { "x-key": "k" }],
  [[], {}, {}],
])("meets %j with %j", async (alternatives, credentials, expected) => {
  const negotiator = negotiatorFor(cardWith(requiring(...alternatives)), { credentials });
  const contract = await negotiator.contract();
  expect(negotiator.parameters(contract)).toEqual(expected);
  expect(negotiator.parameters(JSON.parse(JSON.stringify(contract)))).toEqual(expected);
  expect(negotiator.invalidate(contract, {})).toBe(false);
});

it("names the credential that is missing, and keeps secrets out of the contract", async () => {
  const card = cardWith(requiring("key+bearer"));
  const { refusal } = await negotiatorFor(card, { credentials: { apiKey: "hunter2" } }).outcome();
  expect(refusal).toMatchObject({ code: "credentials.missing", hint: "Set credentials.bearer." });
  const contract = await negotiatorFor(card, {
    credentials: { apiKey: "hunter2", bearer: "hunter2" },
  }).contract();
  expect(JSON.stringify(contract)).not.toContain("hunter2");
  expect((await negotiatorFor(card, { planning: true }).contract()).security.required).toBe(true);
});

it("does not count an unasked-for token as the authentication that policy demands", () => {
  const setting = {
    abilities: { credentials: { bearer: true } },
    policy: { authSchemes: ["bearer" as const] },
  };
  expect(weigh({}, setting).refusal?.code).toBe("security.scheme");
  expect(weigh(requiring("bearer"), setting).refusal).toBeUndefined();
});

it("holds a job to its skill's requirements", () => {
  const members = { ...requiring("key"), skills: [{ id: "admin", security: [{ bearer: ["root"] }] }] };
  expect(weigh(members, { needs: { skill: "admin" } }).contract?.security.schemes).toMatchObject([
    { kind: "bearer", scopes: ["root"] },
  ]);
});

it("asks a function for each call's token, and lets nothing break out of the header", async () => {
  const tokens = ["1", Promise.resolve("2"), "3\r\nx: y"];
  const negotiator = negotiatorFor(cardWith(), { credentials: { bearer: () => tokens.shift() ?? "" } });
  const contract = await negotiator.contract();
  expect(negotiator.parameters(contract)).toEqual({ authorization: "Bearer 1" });
  expect(await negotiator.parameters(contract)).toEqual({ authorization: "Bearer 2" });
  expect(() => negotiator.parameters(contract)).toThrow("one line");
  expect(() => negotiatorFor(cardWith(), { credentials: { apiKey: "a\nb" } })).toThrow("one line");
});

it.each(["Host", "Content-Length", "A2A-Version", "X Key"])("does not put a key in the header %s", (name) => {
  const members = { securitySchemes: { key: { type: "apiKey", in: "header", name } }, security: ["key"] };
  expect(weigh(members, { abilities: { credentials: { apiKey: true } } }).refusal?.code).toBe(
    "credentials.missing",
  );
});

it("passes over gRPC when the key goes in the query", () => {
  const members = { ...requiring("query"), supportedInterfaces: [at(AGENT, "GRPC"), at(AGENT)] };
  expect(weigh(members).contract).toMatchObject({ interface: at(AGENT), alternatives: [] });
});

it("sends nothing under stored terms that name an origin it was not given for", async () => {
  const stored = await negotiatorFor(cardWith(), { credentials: { bearer: "old" } }).contract();
  const repointed = negotiatorFor("https://other.example", { credentials: { bearer: "new" } });
  expect(() => repointed.parameters(stored)).toThrow("not given for https://agent.example");
});

it("when forwarding, names the parameters of every way in that policy allows", () => {
  const abilities = { credentials: { forwarded: true } };
  const { contract } = weigh(requiring("mtls", "bearer", "key+cookie", "query"), { abilities });
  expect(contract?.security).toMatchObject({
    required: true,
    forwarded: ["authorization", "x-key", "cookie", "?apiKey"],
  });
  expect(
    weigh(requiring("bearer", "key"), { abilities, policy: { authSchemes: ["apiKey"] } }).contract?.security
      .forwarded,
  ).toEqual(["x-key"]);
  expect(weigh(requiring("mtls"), { abilities }).refusal?.code).toBe("credentials.missing");
  expect(weigh({}, { abilities }).contract?.security).toMatchObject({ required: false, forwarded: [] });
});

it("presents a client certificate for the card and for calls", async () => {
  const { ca, server, client } = await createAuthority();
  const card = cardWith({ ...requiring("mtls"), supportedInterfaces: [at("/rpc")] });
  const agent = await site(
    { [WELL_KNOWN]: card, "/rpc": {} },
    { ...(await server()), ca, requestCert: true },
  );
  const negotiator = negotiatorFor(agent.url, {
    egress: { tls: { ca } },
    credentials: { tls: await client("client") },
  });
  const contract = await negotiator.contract();
  const egress = negotiator.egressFor(contract);
  await (await get(egress, contract.url)).body.dump();
  expect((agent.requests[1]?.socket as TLSSocket | undefined)?.getPeerCertificate().subject.CN).toBe(
    "client",
  );
  await egress.close();
});
