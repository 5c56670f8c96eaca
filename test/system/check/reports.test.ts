import { expect, onTestFinished, test } from "vitest";
import { checkAgent, toHtml, toJUnit } from "../../../src/index.ts";
import { startHostileAgent } from "../../check/hostile-agent.ts";
import { launchBrowser } from "../../support/browser.ts";

test("a browser shows an agent's text as text, fetches nothing, and parses the JUnit report", async () => {
  const report = await checkAgent(await startHostileAgent());
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));

  await page.setContent(toHtml(report));
  expect(await page.locator("h1").textContent()).toContain("<img src=x onerror=alert(1)>");
  expect(await page.locator("img, script").count()).toBe(0);
  expect(await page.locator(".grid td .failed").count()).toBe(report.totals.failed);
  expect(requests).toEqual([]);

  const counts = await page.evaluate((xml) => {
    const parsed = new DOMParser().parseFromString(xml, "application/xml");
    return ["parsererror", "skipped"].map((name) => parsed.querySelectorAll(name).length);
  }, toJUnit(report));
  expect(counts).toEqual([0, report.totals.untested]);
});
