// A real browser runs the example in docs/websocket.md.
import { readFileSync } from "node:fs";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { startGateway } from "../../src/gateway/gateway.ts";
import { replyWith, startHttpPeer } from "../bindings/support/scripted.ts";
import { keysFor } from "../server/support.ts";
import { startAgent, TEST_SETTINGS } from "../support/agent.ts";
import { launchBrowser } from "../support/browser.ts";
import { inProject } from "../support/project-root.ts";

const [, EXAMPLE] = /```js\n(.*?)```/s.exec(readFileSync(inProject("docs", "websocket.md"), "utf8"));
const CHUNKS = Array.from({ length: 50 }, (_, at) => `chunk ${at} ✓`);

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

function startSite() {
  return startHttpPeer(replyWith(200, "<!doctype html><title>App</title>", { "content-type": "text/html" }));
}

async function startFrontedAgent(site) {
  const { url } = await startAgent({
    async *agent() {
      yield* CHUNKS;
    },
  });
  const access = { auth: { apiKeys: keysFor("my-key") }, cors: [site] };
  const agents = { counter: { url, path: "/" } };
  const gateway = await startGateway({
    ...TEST_SETTINGS,
    ...access,
    store: "memory",
    websocket: true,
    agents,
  });
  onTestFinished(() => gateway.close());
  return gateway;
}

/** Gives what the example logged, and the code that its connection closed with. */
async function runExample(site, { port }, edit = (script) => script) {
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  await page.goto(site);
  return page.evaluate(`new Promise((resolve) => {
    const logged = [];
    const console = { log: (event) => logged.push(event) };
    ${edit(EXAMPLE.replace("127.0.0.1:8080", `127.0.0.1:${port}`))}
    socket.onclose = ({ code }) => resolve({ logged, code });
  })`);
}

it("signs in and streams a task through the gateway", async () => {
  const site = await startSite();
  const { logged, code } = await runExample(site, await startFrontedAgent(site));
  expect(logged[0].task.id).toEqual(expect.any(String));
  expect(logged.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts ?? [])).toEqual(
    CHUNKS.map((text) => ({ text })),
  );
  expect([logged.at(-1).statusUpdate.status.state, code]).toEqual(["TASK_STATE_COMPLETED", 1000]);
});

it("keeps out a page on another origin, and tells a page that names no version", async () => {
  const site = await startSite();
  const gateway = await startFrontedAgent(site);
  expect(await runExample(await startSite(), gateway)).toEqual({ logged: [], code: 1006 });
  const withoutVersion = (script) => script.replace("?A2A-Version=1.0", "");
  expect(await runExample(site, gateway, withoutVersion)).toEqual({ logged: [], code: 4002 });
});
