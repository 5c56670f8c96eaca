import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, createPipeline, filePart, type Part } from "parley-a2a";
import { expect, onTestFinished, test, vi } from "vitest";
import { startAgent } from "../support/agent.ts";
import { EXE, noise, png } from "../support/files.ts";
import { inspect, LOOPBACK, listen, owner, temporaryBlobs } from "./support.ts";

const PAGE = "<script>alert(1)</script>";

/** The link that the demo agent was given for a URL Part, which it echoes. */
async function echoedLink(agentUrl: string, labels: Pick<Part, "mediaType" | "filename">) {
  const url = await listen((_, response) => response.end(PAGE));
  const agent = await connect(agentUrl);
  onTestFinished(() => agent.close());
  const { parts } = await agent.send({ url, ...labels });
  return { agent, part: parts[0] as Part, link: parts[0]?.url as string };
}

test("a fetched file is served so that a browser cannot sniff or run it", async () => {
  const server = await startAgent({ parts: { allow: LOOPBACK } });
  const labels = { mediaType: 'text/html; x="한", image/png', filename: '보고서 "1".html' };
  const { agent, part, link } = await echoedLink(server.url, labels);
  const response = await fetch(link);
  expect(await response.text()).toBe(PAGE);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    "content-type": "text/html",
    "content-disposition": `attachment; filename*=UTF-8''${encodeURIComponent(labels.filename)}`,
    "x-content-type-options": "nosniff",
    "content-security-policy": expect.stringContaining("sandbox"),
  });
  expect(Buffer.from(await (await agent.download(part)).bytes()).toString()).toBe(PAGE);
});

test("a link that is altered or has expired leads nowhere", async () => {
  const server = await startAgent({ parts: { allow: LOOPBACK, linkLifetime: "1h" } });
  const { link } = await echoedLink(server.url, { mediaType: "text/plain" });
  const retype = (claims: string) =>
    Buffer.from(Buffer.from(claims, "base64url").toString().replace("text/plain", "text/html")).toString(
      "base64url",
    );
  expect((await fetch(link.replace(/[\w-]+(?=\.[\w-]+$)/, retype))).status).toBe(404);
  expect((await fetch(link, { method: "HEAD" })).status).toBe(200);
  vi.setSystemTime(Date.now() + 3_600_001);
  onTestFinished(() => void vi.useRealTimers());
  expect((await fetch(link)).status).toBe(404);
});

test("an agent returns a large file as a link, which is renewed when its task is read", async () => {
  const content = png(5_000_000);
  const server = await startAgent({
    parts: { urls: "pass", linkLifetime: "1h" },
    agent: ({ upload }) => filePart(content, { upload }),
  });
  const agent = await connect(server.url);
  onTestFinished(() => agent.close());
  const { task, parts } = await agent.send("a picture");
  const read = async () => (await agent.getTask({ id: task?.id as string })).artifacts?.[0]?.parts[0] as Part;
  const first = parts[0] as Part;
  expect(await read()).toEqual(first);

  vi.setSystemTime(Date.now() + 10 * 3_600_000);
  onTestFinished(() => void vi.useRealTimers());
  await expect(agent.download(first)).rejects.toMatchObject({ rule: "part.url_fetch" });
  // Otherwise an agent that echoes would bring any old link back to life.
  await expect(agent.send(first)).rejects.toMatchObject({ rule: "part.url_fetch" });
  const renewed = await read();
  expect(content.equals(await (await agent.download(renewed)).bytes())).toBe(true);
  expect(await read()).toEqual(renewed);
});

test("a link outlives the server that gave it", async () => {
  const blobs = mkdtempSync(join(tmpdir(), "parley-"));
  onTestFinished(() => rmSync(blobs, { recursive: true }));
  const first = await startAgent({ blobs, parts: { allow: LOOPBACK } });
  const { link } = await echoedLink(first.url, { mediaType: "text/plain" });
  await first.close();
  const second = await startAgent({ blobs });
  expect(await (await fetch(new URL(new URL(link).pathname, second.url))).text()).toBe(PAGE);
});

test("a published link is read from the store, by its owner alone, and is checked again when relabelled", async () => {
  const options = { blobs: temporaryBlobs(), baseUrl: "http://127.0.0.1:1/agent" };
  const pipeline = createPipeline(options);
  const upload = (file: Parameters<typeof pipeline.publish>[0]) => pipeline.publish(file, { owner });
  const content = png(5_000_000);
  const part = await filePart(content, { upload });
  expect(part.url).toMatch(`${options.baseUrl}/blobs/`);
  expect(content.equals(await (await pipeline.open(part, { owner })).bytes())).toBe(true);
  expect((await inspect([part], options)).verdicts).toMatchObject([{ accepted: true, size: content.length }]);
  expect((await inspect([{ ...part, mediaType: "image/gif" }], options)).error?.rule).toBe(
    "part.media_type_mismatch",
  );
  const stranger = { owner: { principal: "bob", tenant: "" } };
  expect((await inspect([part], options, stranger)).error?.rule).toBe("part.url_fetch");
  await expect(filePart(EXE, { upload, inlineLimit: 0, mediaType: "image/png" })).rejects.toMatchObject({
    rule: "part.executable",
  });
});

test("an agent that could not reach a link gets the bytes, within the size of a request", async () => {
  const url = await listen((_, response) => response.end(noise(1000)));
  const options = { blobs: temporaryBlobs(), baseUrl: "https://agent.example", inline: true };
  const inlined = (requestSize: number) =>
    inspect([{ url }], { ...options, policy: { allow: LOOPBACK, limits: { requestSize } } });
  expect((await inlined(2000)).forAgent).toEqual([
    { raw: noise(1000), mediaType: "application/octet-stream" },
  ]);
  // The bytes would fit, and their base64 would not.
  expect((await inlined(1200)).error).toMatchObject({
    rule: "part.url_size",
    hint: expect.stringContaining("must fit a request"),
  });
});
