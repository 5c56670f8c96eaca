import type { RequestListener } from "node:http";
import { Socket } from "node:net";
import { Readable } from "node:stream";
import { describe, expect, it, onTestFinished } from "vitest";
import { Egress, type EgressOptions } from "../../src/egress/egress.ts";
import { get, readBounded } from "../../src/egress/get.ts";
import { createAuthority } from "../support/certificates.ts";
import { closedNetwork, listen, PUBLIC_ADDRESS } from "./closed-network.ts";

const { ca, server, client } = await createAuthority();
const identity = await server("a.example", "b.example");

const answer: RequestListener = (request, response) => {
  const location = new URL(request.url ?? "", "http://any").searchParams.get("to");
  if (request.url === "/loop") response.writeHead(302, { location: "/loop" }).end();
  else if (location) response.writeHead(307, { location }).end();
  else response.end("hello");
};

async function setUp(
  wiring: Partial<Parameters<typeof closedNetwork>[0]> = {},
  options: EgressOptions = {},
  serverTls = {},
) {
  const secure = await listen(answer, { ...identity, ...serverTls });
  const plain = await listen(answer);
  const network = closedNetwork({ ports: { 443: secure.port, 80: plain.port }, ...wiring });
  const egress = new Egress({ tls: { ca }, ...network.options, ...options });
  onTestFinished(() => egress.close());
  const text = async (url: string, getOptions = {}) => (await get(egress, url, getOptions)).body.text();
  return { egress, text, secure, plain, dialled: network.dialled };
}

describe("names", () => {
  it("are dialled at the address that was checked", async () => {
    const { text, dialled } = await setUp();
    expect(await text("https://a.example/")).toBe("hello");
    expect(dialled).toEqual([PUBLIC_ADDRESS]);
  });

  it.each([
    [["10.0.0.1"]],
    [[PUBLIC_ADDRESS, "127.0.0.1"]],
    [["::ffff:169.254.169.254"]],
    [["fe80::1%eth0"]],
  ])("that resolve to %j are never dialled", async (addresses) => {
    const { text, dialled } = await setUp({ resolve: () => addresses });
    const error = await text("https://a.example/").catch((caught) => caught);
    expect(error).toMatchObject({ rule: "egress.address", unsent: true });
    expect(error.message).toBe("The URL must be a public address.");
    expect(dialled).toEqual([]);
  });

  it("are checked again on each connection, so rebinding gains nothing", async () => {
    const answers = [[PUBLIC_ADDRESS], ["127.0.0.1"]];
    const { egress, dialled } = await setUp({ resolve: () => answers.shift() ?? [] });
    (await egress.connect(new URL("https://a.example"))).destroy();
    await expect(egress.connect(new URL("https://a.example"))).rejects.toMatchObject({
      rule: "egress.address",
    });
    expect(dialled).toEqual([PUBLIC_ADDRESS]);
  });

  it("are refused if the socket lands somewhere private after all", async () => {
    const { text, secure } = await setUp({ landsAt: "10.0.0.1" });
    await expect(text("https://a.example/")).rejects.toMatchObject({ rule: "egress.address" });
    expect(secure.requests).toEqual([]);
  });

  it("may be private where an allowance says so", async () => {
    const { text } = await setUp({ resolve: () => ["10.0.0.1"] }, { allow: { hosts: ["a.example"] } });
    expect(await text("https://a.example/")).toBe("hello");
    await expect(text("https://b.example/")).rejects.toMatchObject({ rule: "egress.address" });
  });
});

describe("a failure to connect is unsent", () => {
  const unreachable = { reason: "UNAVAILABLE", rule: "egress.unreachable", unsent: true };

  it("when the port is closed, or the name has no address", async () => {
    await expect((await setUp()).text("https://a.example:444/")).rejects.toMatchObject(unreachable);
    await expect((await setUp({ resolve: () => [] })).text("https://a.example/")).rejects.toMatchObject(
      unreachable,
    );
  });

  it("when nothing answers in time", async () => {
    const { text } = await setUp({}, { dial: () => new Socket(), connectTimeoutMs: 5 });
    await expect(text("https://a.example/")).rejects.toMatchObject({
      ...unreachable,
      message: "Could not connect (ETIMEDOUT).",
    });
  });

  it("when the certificate is another host's, or an unknown authority's", async () => {
    await expect((await setUp()).text("https://c.example/")).rejects.toThrow("ERR_TLS_CERT_ALTNAME_INVALID");
    await expect((await setUp()).text(`https://${PUBLIC_ADDRESS}/`)).rejects.toThrow(
      "ERR_TLS_CERT_ALTNAME_INVALID",
    );
    await expect((await setUp({}, { tls: {} })).text("https://a.example/")).rejects.toMatchObject(
      unreachable,
    );
  });
});

it("presents a derived client certificate, and keeps the authorities", async () => {
  const { egress, text, secure } = await setUp({}, {}, { ca, requestCert: true });
  await expect(text("https://a.example/")).rejects.toThrow();
  const derived = egress.derive({ tls: await client("client") });
  onTestFinished(() => derived.close());
  expect(await (await get(derived, "https://a.example/")).body.text()).toBe("hello");
  expect(secure.requests).toHaveLength(1);
});

describe("redirects", () => {
  it.each([
    ["https://127.0.0.1/", "egress.address"],
    ["//169.254.169.254/", "egress.address"],
    ["https://private.example/", "egress.address"],
    ["http://b.example/", "egress.scheme"],
    ["file:///etc/hosts", "egress.scheme"],
    ["https://user:secret@b.example/", "egress.credentials"],
  ])("to %s are refused, even where plain text is allowed", async (to, rule) => {
    const resolve = (host: string) => [host === "private.example" ? "10.0.0.1" : PUBLIC_ADDRESS];
    const { text, dialled } = await setUp({ resolve }, { allow: { schemes: ["http"] } });
    await expect(text(`https://a.example/?to=${to}`)).rejects.toMatchObject({ rule });
    expect(dialled).toEqual([PUBLIC_ADDRESS]);
  });

  it("carry credentials within the first origin only", async () => {
    const { text, secure } = await setUp();
    await text("https://a.example/?to=/?to=https://b.example/", { credentials: { authorization: "secret" } });
    expect(secure.requests.map(({ headers }) => [headers.host, headers.authorization])).toEqual([
      ["a.example", "secret"],
      ["a.example", "secret"],
      ["b.example", undefined],
    ]);
  });

  it("stop after five", async () => {
    const { text, secure } = await setUp();
    await expect(text("https://a.example/loop")).rejects.toMatchObject({ rule: "egress.redirects" });
    expect(secure.requests).toHaveLength(6);
  });
});

it("stops reading an endless body at the limit", async () => {
  const endless = Readable.from(
    (function* () {
      for (;;) yield Buffer.alloc(1024);
    })(),
  );
  await expect(readBounded(endless, 4096)).rejects.toMatchObject({ rule: "egress.size" });
  expect(await readBounded(Readable.from([Buffer.alloc(4096)]), 4096)).toHaveLength(4096);
});
