import { readFile } from "node:fs/promises";
import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchBrowser } from "../../support/browser.ts";

let browser: Browser;

beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser.close());

/** Opens a tab. The test fails if the page throws, breaks its policy, or asks anything of another origin. */
export async function open(url: string) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const mishaps: string[] = [];
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (line) => {
    // A request that the server refuses is logged too, and some tests mean to make one.
    if (line.type() === "error" && !line.text().startsWith("Failed to load resource"))
      mishaps.push(line.text());
  });
  page.on("request", (request) => {
    const asked = new URL(request.url());
    if (asked.origin !== new URL(url).origin || asked.search) mishaps.push(`Asked for ${asked}`);
  });
  onTestFinished(async () => {
    await page.close();
    expect(mishaps).toEqual([]);
  });
  await page.goto(url);
  return page;
}

export async function visit(page: Page, name: string) {
  const link = page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name });
  await link.click();
  await link.and(page.locator("[aria-current]")).waitFor();
}

export const button = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true });
export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

/** Waits until what can be seen of an element has this text. */
export function shows(element: Locator, text: string | RegExp) {
  return expect.poll(() => element.innerText(), { timeout: 60_000 }).toMatch(text);
}

export async function say(page: Page, text: string) {
  await page.getByRole("textbox", { name: "Message", exact: true }).fill(text);
  await button(page, "Send").click();
}

export function attach(page: Page, name: string, mimeType: string, buffer: Buffer) {
  return page.locator("input[type=file]").setInputFiles({ name, mimeType, buffer });
}

export async function download(page: Page, filename: string) {
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    button(page, `Download ${filename}`).click(),
  ]);
  return readFile(await saved.path());
}
