import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it, onTestFinished } from "vitest";
import { discover } from "../../src/negotiation/card/discover.ts";
import { sourceOf } from "../../src/negotiation/card/source.ts";
import { at, cardWith, negotiatorFor, site, WELL_KNOWN } from "./cards.ts";

const status =
  (code: number, headers = {}) =>
  (response: ServerResponse) =>
    void response.writeHead(code, headers).end();

it.each([
  ["agent.example", "https://agent.example/"],
  [" agent.example:8443/a/card.json ", "https://agent.example:8443/a/card.json"],
  ["localhost:8080", "http://localhost:8080/"],
  ["[::1]:8080/a", "http://[::1]:8080/a"],
  ["HTTP://Agent:80", "http://agent/"],
  ["card.JSON", resolve("card.JSON")],
  ["cards/mine", resolve("cards/mine")],
  ["../a@b.json", resolve("../a@b.json")],
])("takes %j for %s", (text, expected) => {
  const { url, file } = sourceOf(text);
  expect(url?.href ?? file).toBe(expected);
});

it.each(["", "ftp://agent.example", "https://me:hunter2@agent.example", "me:hunter2@agent.example"])(
  "refuses %j without repeating it",
  (text) => {
    expect(() => sourceOf(text)).toThrow(
      /^The agent's address is not a host, an http\(s\) [a-z() ]*URL,? or a file\.$/,
    );
  },
);

it.each([
  ["", WELL_KNOWN],
  ["/", "/.well-known/agent.json"],
  ["/a/b", `/a/b${WELL_KNOWN}`],
  ["/a/b/", "/a/b/.well-known/agent.json"],
  ["/rpc", WELL_KNOWN],
  ["/cards/7", "/cards/7"],
])("from %j finds a card at %s", async (typed, path) => {
  const { url } = await site({ "/rpc": { error: "POST only" }, [path]: cardWith() });
  expect(await discover(url + typed)).toMatchObject({ url: url + path, card: { name: "Agent" } });
});

it("fetches a card's own URL unchanged, asking for 1.0", async () => {
  const { url, paths, requests } = await site({ [WELL_KNOWN]: cardWith() });
  await expect(discover(`${url}/mine.json?v=1`)).rejects.toMatchObject({ rule: "card.unreachable" });
  expect(paths()).toEqual(["/mine.json?v=1"]);
  expect(requests[0]?.headers["a2a-version"]).toBe("1.0");
});

it("looks past a site that answers every path with a page", async () => {
  const page = (response: ServerResponse) => void response.end("<html>");
  const { url, pages } = await site({ [WELL_KNOWN]: page, "/.well-known/agent.json": page });
  await expect(discover(url)).rejects.toMatchObject({ rule: "card.invalid" });
  pages["/.well-known/agent.json"] = cardWith();
  expect((await discover(url)).card.name).toBe("Agent");
});

it("never takes the origin's card for an agent below it that is down or gone", async () => {
  const { url, pages } = await site({
    [WELL_KNOWN]: cardWith({ name: "Other" }),
    [`/a${WELL_KNOWN}`]: status(503),
  });
  await expect(discover(`${url}/a`)).rejects.toThrow("HTTP 503");

  pages[`/a${WELL_KNOWN}`] = cardWith();
  const negotiator = negotiatorFor(`${url}/a`);
  await negotiator.contract();
  delete pages[`/a${WELL_KNOWN}`];
  await negotiator.refresh();
  expect(negotiator.current?.card.name).toBe("Agent");
});

it("shows credentials only to a card that asks for them", async () => {
  const guarded = (response: ServerResponse) =>
    response.req.headers.authorization === "Bearer t"
      ? response.end(JSON.stringify(cardWith()))
      : status(401)(response);
  const { url, requests } = await site({ [WELL_KNOWN]: guarded });
  expect((await discover(url, { credentials: { bearer: "t" } })).card.name).toBe("Agent");
  expect(requests.map(({ headers }) => headers.authorization)).toEqual([undefined, "Bearer t"]);
  await expect(discover(url)).rejects.toMatchObject({ hint: expect.stringContaining("credentials") });
});

it("follows no redirect to a private address that was not typed", async () => {
  const other = await site({ [WELL_KNOWN]: cardWith() });
  const { url } = await site({ [WELL_KNOWN]: status(302, { location: other.url + WELL_KNOWN }) });
  await expect(discover(url)).rejects.toMatchObject({ rule: "card.unreachable" });
  expect(other.requests).toEqual([]);
});

it("refuses a card past the size limit", async () => {
  const { url } = await site({ [WELL_KNOWN]: cardWith({ description: "x".repeat(2 ** 20) }) });
  await expect(discover(url)).rejects.toMatchObject({ rule: "card.invalid" });
});

it.each([
  ["/a2a/jsonrpc", true],
  ["/a2a/jsonrpc/", true],
  ["/a2a", true],
  ["/typo", false],
  ["/a2", false],
  ["/a2a/typo", false],
])("takes the origin's card for %s only if it names that path: %s", async (typed, isTaken) => {
  const card = cardWith({ supportedInterfaces: [at("/"), at("/a2a/jsonrpc")] });
  const { url } = await site({ [WELL_KNOWN]: card });
  const found = discover(url + typed);
  if (isTaken) expect((await found).url).toBe(url + WELL_KNOWN);
  else
    await expect(found).rejects.toMatchObject({
      rule: "card.unreachable",
      hint: expect.stringContaining(url),
    });
});

it("reads a file, and names one that is missing", async () => {
  const folder = mkdtempSync(join(tmpdir(), "cards-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "my card");
  writeFileSync(file, `\ufeff${JSON.stringify(cardWith())}\r\n`);
  for (const source of [file, pathToFileURL(file)]) expect((await discover(source)).card.name).toBe("Agent");
  await expect(discover(`${file}.json`)).rejects.toThrow(/my card\.json: no such file/);
  await expect(discover(`${file}/card.json`)).rejects.toMatchObject({ rule: "file.unusable" });
});
