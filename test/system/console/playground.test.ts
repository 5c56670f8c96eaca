import { createHash } from "node:crypto";
import { once } from "node:events";
import { expect, it } from "vitest";
import { artifact, inputRequired } from "../../../src/index.ts";
import { startConsole, startInspecting } from "../../console/support.ts";
import { keysFor } from "../../server/support.ts";
import { startAgent } from "../../support/agent.ts";
import { EXE, png } from "../../support/files.ts";
import { attach, button, download, open, region, say, shows, visit } from "./browsing.ts";

async function playgroundOf(served: Promise<{ url: string }>) {
  const page = await open((await served).url);
  await visit(page, "Playground");
  return { page, chat: region(page, "Conversation") };
}

it("carries a task through a question on the chosen binding, and shows its timeline", async () => {
  const { url } = await startAgent({
    agent: ({ task, text }) => (task ? `Booked for ${text}.` : inputRequired("Where to?")),
  });
  const { page, chat } = await playgroundOf(startConsole(url));
  await shows(chat, "Talk to the agent");
  await page.getByLabel("Binding").selectOption("GRPC 1.0");
  await say(page, "Book a flight");
  await shows(chat, /Where to\?\s+input-required/);
  await say(page, "Lisbon");
  await shows(chat, /Booked for Lisbon\.\s+completed\s+GRPC 1\.0/);
  expect((await chat.innerText()).match(/Where to\?/g)).toHaveLength(1);

  const wire = region(page, "Wire");
  await wire.getByText("artifactUpdate").click();
  await shows(wire, '"text": "Booked for Lisbon."');

  await chat.getByRole("link", { name: "Timeline" }).last().click();
  await shows(
    region(page, "Timeline"),
    /Book a flight.*Where to\?.*input-required.*Lisbon.*Booked for.*completed/s,
  );
  await shows(region(page, "Verdicts"), /(over GRPC 1\.0.*accepted.*){2}/s);
  await shows(region(page, "Results"), "completed");
  expect(await region(page, "Results").getByRole("link").count()).toBe(1);

  await page.goBack();
  await shows(chat, "Booked for Lisbon.");
});

it("shows why a dropped file was refused, there and in the audit trail", async () => {
  const { page, chat } = await playgroundOf(startConsole((await startAgent()).url));
  const dataTransfer = await page.evaluateHandle(
    (bytes) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], "invoice.pdf", { type: "application/pdf" }));
      return transfer;
    },
    [...EXE],
  );
  await chat.dispatchEvent("drop", { dataTransfer });
  await say(page, "Please pay");
  const hash = createHash("sha256").update(EXE).digest("hex");
  const verdict = new RegExp(
    `refused at detect.*structure.*budget.*acquire.*detect.*scan.*rules.*store.*part\\.executable.*${hash}`,
    "s",
  );
  await shows(chat, verdict);
  const marks = await chat.getByRole("list", { name: "Stages" }).getByRole("img").all();
  const outcomes = await Promise.all(marks.map((mark) => mark.getAttribute("aria-label")));
  expect(outcomes.join()).toBe("passed,passed,skipped,refused,skipped,skipped,skipped");
  await expect.poll(() => page.getByLabel("Message", { exact: true }).inputValue()).toBe("Please pay");

  await chat.getByRole("link", { name: "Audit trail" }).click();
  await shows(region(page, "Record"), verdict);
});

it("shows a stream while it runs, and cancels it", async () => {
  const { url } = await startAgent({
    async *agent({ signal }) {
      yield "First, ";
      yield "second.";
      await once(signal, "abort");
    },
  });
  const { page, chat } = await playgroundOf(startConsole(url));
  await say(page, "go");
  await shows(chat, /First, second\..*Streaming/s);
  await button(page, "Cancel task").click();
  await shows(chat, /canceled\s+JSONRPC/);
});

it("previews and saves a file that came in pieces, and one that came as a link", async () => {
  const picture = png(64);
  const { url } = await startAgent({
    async *agent({ upload }) {
      const labels = { mediaType: "image/png", filename: "chart.png" };
      yield artifact({ raw: picture.subarray(0, 50), ...labels }, { artifactId: "chart" });
      yield artifact(
        { raw: picture.subarray(50), ...labels },
        { artifactId: "chart", append: true, lastChunk: true },
      );
      const stream = async function* () {
        yield Buffer.from("a,b\n1,2\n");
      };
      const table = { mediaType: "text/csv", filename: "table.csv" };
      yield artifact({ url: await upload({ ...table, stream }), ...table });
    },
  });
  const { page, chat } = await playgroundOf(startInspecting(url));
  await say(page, "go");
  await shows(chat, "completed");
  const preview = page.getByRole("img", { name: "Preview of chart.png" });
  await expect.poll(() => preview.evaluate((image) => image.naturalWidth)).toBe(64);
  expect(await download(page, "chart.png")).toEqual(picture);

  await button(page, "Fetch and check").click();
  await shows(chat, "a,b\n1,2");
  expect(String(await download(page, "table.csv"))).toBe("a,b\n1,2\n");
});

it("sends JSON and metadata, and says what is wrong with them first", async () => {
  const { page, chat } = await playgroundOf(startConsole((await startAgent()).url));
  await button(chat, "JSON").click();
  await say(page, "{seats: 2}");
  await shows(chat.getByRole("alert"), "The message is not JSON.");
  await button(chat, "Metadata").click();
  await page.getByLabel("Metadata as JSON").fill('{"chunks": 3}');
  await say(page, '{"seats":2}');
  await shows(region(page, "Artifact"), /3 chunks(.*"seats": 2){3}/s);
});

it("asks for the credentials that a caller would need, and stores them nowhere", async () => {
  const key = "a-callers-key";
  const { page, chat } = await playgroundOf(
    startConsole((await startAgent()).url, { auth: { apiKeys: keysFor(key) } }),
  );
  await say(page, "hello");
  await shows(chat.getByRole("alert"), "credentials.missing");
  await button(page, "Credentials").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Method").selectOption("API key");
  await dialog.getByLabel("Key", { exact: true }).fill(key);
  await page.keyboard.press("Enter");
  await say(page, "hello");
  await shows(chat, "completed");
  expect(
    await page.evaluate(() => JSON.stringify([sessionStorage, localStorage, location.href])),
  ).not.toContain(key);
});

it("keeps markup in a card, a filename and an artifact as text", async () => {
  const markup = '<img id=planted src=x onerror="document.title=1">';
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" id="planted"><script>document.title=1</script></svg>';
  const skills = [{ id: "s", name: markup, description: markup, tags: [markup], examples: [markup] }];
  const { url } = await startAgent({
    card: {
      name: markup,
      description: markup,
      defaultInputModes: ["*/*"],
      defaultOutputModes: ["*/*"],
      skills,
    },
    agent: ({ message }) => artifact([...message.parts, { data: { [markup]: markup } }], { name: markup }),
  });
  const page = await open((await startConsole(url)).url);
  const planted = () => page.locator("#planted, main img, iframe, object, embed").count();
  await shows(page.getByRole("heading", { level: 1 }), markup);
  await shows(region(page, "Agent Card"), markup);
  expect(await planted()).toBe(0);

  await visit(page, "Playground");
  await attach(page, `${markup}.html`, "text/html", Buffer.from(`<h1 id=planted>page</h1>`));
  await attach(page, "drawing.svg", "image/svg+xml", Buffer.from(svg));
  await say(page, markup);
  const texts = [`${markup}.html`, "<h1 id=planted>page</h1>", svg];
  for (const text of texts) await shows(region(page, "Artifact"), text);
  expect(await planted()).toBe(0);

  await page.getByRole("link", { name: "Timeline" }).click();
  for (const text of texts) await shows(region(page, "Timeline"), text);
  expect(await planted()).toBe(0);
  await expect.poll(() => page.title()).toBe("Tasks and audit · Parley");
});
