import { expect, it, onTestFinished } from "vitest";
import { connect } from "../../../src/index.ts";
import { startHttpProxy } from "../../check/faulty-proxy.ts";
import { startConsole, startInspecting } from "../../console/support.ts";
import { startAgent, TEST_SETTINGS } from "../../support/agent.ts";
import { EXE } from "../../support/files.ts";
import { startScriptedAgent } from "../../support/scripted-agent.ts";
import { button, open, region, shows, visit } from "./browsing.ts";

it("opens only with the token, and takes it out of the address", async () => {
  const { origin, url, token } = await startConsole((await startAgent()).url);
  const page = await open(origin);
  const main = page.getByRole("main");
  await page.getByLabel("Token").fill("not-the-token");
  await page.keyboard.press("Enter");
  await shows(main, "That token is not this console's.");

  await page.goto(url);
  await shows(main, "Parley demo");
  expect(page.url()).not.toContain(token);
  await page.reload();
  await shows(main, "Parley demo");
});

it("shows each agent's health, card, repairs and matrix, and approves a downgrade", async () => {
  const [upstream, dead] = await Promise.all([
    startScriptedAgent({}, { provider: 5, defaultInputModes: ["text/plain", "image/png"] }),
    startScriptedAgent({}),
  ]);
  await dead.stop();
  const agents = { a: { url: upstream.url }, dead: { url: dead.url } };
  const { gateway, url } = await startConsole(agents);
  const page = await open(url);
  const roster = page.getByRole("navigation", { name: "Agents" });
  await shows(roster, /a\s+up\s+dead\s+(down|refused)/);
  await shows(page.getByRole("main"), "Not signed");
  await shows(region(page, "Repairs and faults"), /repaired\s+provider/);
  await shows(region(page, "Negotiation"), /JSONRPC 1\.0 http\S+\s+\w+.*image\/png/s);

  upstream.card = { defaultInputModes: ["text/plain"] };
  await gateway.update({ ...TEST_SETTINGS, store: "memory", operator: { port: 0 }, agents });
  await button(page, "Refresh").click();
  await shows(region(page, "Blocked downgrade"), "It no longer takes image/png.");
  await button(page, "Approve downgrade").click();
  await region(page, "Blocked downgrade").waitFor({ state: "hidden" });
  await shows(roster, /a\s+up/);

  await roster.getByRole("link", { name: "dead" }).click();
  await shows(page.getByRole("alert"), "card.unreachable");
});

it("searches tasks by keyboard alone", async () => {
  const { gateway, url } = await startConsole((await startAgent()).url);
  const page = await open(url);
  const results = region(page, "Results");
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await shows(page.getByRole("main"), "Parley demo");
  await press("Tab", "Tab", "Tab", "Enter");
  await shows(results, "Nothing here yet");

  const client = await connect(gateway.agents[0].url);
  const older = (await client.send("the older one")).task?.id ?? "";
  await client.send("the newer one");
  // Past the two views to Refresh, and then past the search to the list.
  await press("Tab", "Tab", "Tab", "Enter");
  await shows(results, older);
  await press("Tab", "Tab", "Tab", "Tab", "Tab", "ArrowDown", "Enter");
  await shows(region(page, "Timeline"), "the older one");

  await page.getByLabel("Search for").fill(older);
  await press("Enter");
  await expect.poll(() => results.getByRole("link").allInnerTexts()).toEqual([older]);
  await page.getByLabel("Only this state").selectOption("failed");
  await shows(results, "Nothing matches");
});

it("draws traffic as it comes, and says when the gateway has gone", async () => {
  const parts = { relax: ["part.executable" as const, "part.media_type_mismatch" as const] };
  const { gateway, url } = await startConsole((await startAgent()).url);
  const page = await open(url);
  const main = page.getByRole("main");
  await visit(page, "Traffic");
  await shows(main, "No calls yet");

  const client = await connect(gateway.agents[0].url, { parts });
  await client.send("hello");
  await expect(client.send({ raw: EXE, mediaType: "application/pdf" })).rejects.toThrow();
  await shows(main, /Calls\s+2\s.*Failed or refused\s+1\s+50% of calls/s);
  await shows(region(page, "Rules broken"), /part\.executable\s+1/);
  expect(await main.locator("canvas").count()).toBe(3);

  await gateway.close();
  await shows(page.getByRole("alert"), "The console's server does not answer.");
});

it("checks an inspected agent, and shows where one binding differs", async () => {
  const { url } = await startAgent();
  const proxy = await startHttpProxy(url, { reply: (body) => body.replaceAll('"nothing":null,', "") });
  onTestFinished(proxy.close);
  const { card } = await connect(url);
  const supportedInterfaces = card.supportedInterfaces.map((entry) =>
    entry.protocolBinding === "HTTP+JSON" ? { ...entry, url: entry.url.replace(url, proxy.url) } : entry,
  );
  const front = await startScriptedAgent({}, { ...card, supportedInterfaces });
  const page = await open((await startInspecting(front.url)).url);
  const main = page.getByRole("main");
  await visit(page, "Traffic");
  await shows(main, `parley gateway ${front.url}`);

  await visit(page, "Check");
  await shows(main, "No check has run yet");
  await button(page, "Run check").click();
  await shows(main, "The agent did not pass.");
  await button(page, "One task reads the same everywhere, HTTP+JSON 1.0: failed").click();
  await shows(region(page, "Result"), /data\.nothing.*null\s+HTTP\+JSON 1\.0\s+\(absent\)/s);
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("Enter");
  await shows(region(page, "Result"), /passed.*GRPC 1\.0/s);
});

it("follows the system's theme until another is chosen", async () => {
  const page = await open((await startInspecting((await startAgent()).url)).url);
  const isDark = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
  expect(await isDark()).toBe(false);
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await isDark()).toBe(true);
  await button(page, "Theme: system").click();
  await button(page, "Theme: light").waitFor();
  await page.reload();
  await button(page, "Theme: light").waitFor();
  expect(await isDark()).toBe(false);
});
