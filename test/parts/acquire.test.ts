import { connect } from "node:net";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { Egress } from "../../src/egress/egress.ts";
import { createPipeline } from "../../src/parts/pipeline.ts";
import type { PartOptions } from "../../src/parts/policy.ts";
import { MiB } from "../../src/protocol/limits.ts";
import { EXE, JPEG, noise, png } from "../support/files.ts";
import { inspect, LOOPBACK, listen, outcome, owner } from "./support.ts";

const fetched = (url: string, limits?: PartOptions["limits"]) =>
  outcome({ url }, { allow: LOOPBACK, limits });

/** Whatever the guard decides, connections go to this loopback origin alone. */
function confinedTo(origin: string, resolve: (host: string) => Promise<string[]>) {
  const port = Number(new URL(origin).port);
  return new Egress({
    dial: ({ host = "", lookup }) =>
      connect({
        port,
        host: "confined.test",
        autoSelectFamily: false,
        lookup: (_, options, done) => lookup?.(host, options, (error) => done(error, "127.0.0.1", 4)),
      }),
    resolve,
  });
}

describe("pass and deny", () => {
  const dial = vi.fn(() => expect.unreachable());
  const passed = async (url: string, policy?: PartOptions) =>
    (await inspect([{ url }], { policy: { urls: "pass", ...policy }, egress: new Egress({ dial }) })).error
      ?.rule;

  test.each([
    ["https://example.com/a", undefined],
    ["HTTPS://localhost-docs.example.com/10.0.0.1", undefined],
    ["http://example.com/a", "part.url_scheme"],
    ["data:text/plain,a", "part.url_scheme"],
    ["", "part.url_scheme"],
    ["https://example.com\\@10.0.0.1/", "part.url_scheme"],
    ["https://exam\nple.com/", "part.url_scheme"],
    ["https://a:b@example.com/", "part.url_credentials"],
    ["https://0x7f.1/", "part.url_address"],
    ["https://[::ffff:10.0.0.1]/", "part.url_address"],
    ["https://LOCALHOST./", "part.url_address"],
    ["https://100.64.0.1/", "part.url_address"],
  ])("%j gives %s with no use of the network", async (url, rule) => {
    expect(await passed(url)).toBe(rule);
    expect(dial).not.toHaveBeenCalled();
  });

  test("operators can allow ranges and schemes, or deny URLs", async () => {
    expect(await passed("https://10.1.2.3/", { allow: { ranges: ["10.0.0.0/8"] } })).toBeUndefined();
    expect(await passed("s3://bucket/key", { allow: { schemes: ["s3"] } })).toBeUndefined();
    expect(await passed("https://example.com/", { urls: "deny" })).toBe("part.url_denied");
  });
});

describe("fetch", () => {
  test("the agent gets the bytes that were checked, and the history keeps the URL", async () => {
    let requests = 0;
    const origin = await listen((request, response) => {
      if (request.url === "/moved") response.writeHead(302, { location: "/a" }).end();
      else response.end(requests++ === 0 ? png() : EXE);
    });
    const part = { url: `${origin}/moved` };
    const { received, forAgent, verdicts } = await inspect([part], { policy: { allow: LOOPBACK } });
    expect(received).toEqual([part]);
    expect(forAgent).toEqual([{ raw: png(), mediaType: "image/png" }]);
    expect(verdicts).toMatchObject([{ kind: "url", size: png().length, detectedType: "image/png" }]);
  });

  test("the content is held to the Part's type, the server's type and the URL's name", async () => {
    const origin = await listen((request, response) => {
      if (request.url === "/a.pdf") response.end(EXE);
      else response.writeHead(200, { "content-type": "image/png" }).end(JPEG);
    });
    expect(await outcome({ url: origin, mediaType: "image/jpeg" }, { allow: LOOPBACK })).toBe("accepted");
    expect(await fetched(origin)).toBe("part.media_type_mismatch");
    expect(await fetched(`${origin}/a.pdf`)).toBe("part.executable");
  });

  test("a redirect cannot leave the allowed hosts", async () => {
    const reached = vi.fn((_, response) => response.end("secret"));
    const inner = (await listen(reached)).replace("127.0.0.1", "localhost");
    expect(
      await fetched(await listen((_, response) => response.writeHead(307, { location: inner }).end())),
    ).toBe("part.url_address");
    expect(reached).not.toHaveBeenCalled();
  });

  test.each([
    ["resolves to a private address", ["127.0.0.1"]],
    ["resolves to a public address and a private one", ["93.184.215.14", "127.0.0.1"]],
    ["is rebound between the check and the connection", ["93.184.215.14"]],
  ])("a name that %s is refused", async (_, addresses) => {
    const reached = vi.fn((_, response) => response.end("secret"));
    const egress = confinedTo(await listen(reached), async () => addresses);
    const { error } = await inspect([{ url: "http://files.test/a" }], {
      egress,
      policy: { allow: { schemes: ["http"] } },
    });
    expect(error?.rule).toBe("part.url_address");
    expect(reached).not.toHaveBeenCalled();
  });

  test("an origin that is trusted for the upstream is not trusted for Parts", async () => {
    const origin = await listen((_, response) => response.end("secret"));
    const { error } = await inspect([{ url: origin }], {
      egress: new Egress({ allow: { origins: [origin] } }),
    });
    expect(error?.rule).toBe("part.url_scheme");
  });

  test("a loop ends after five redirects", async () => {
    const loop = vi.fn((_, response) => response.writeHead(302, { location: "/" }).end());
    expect(await fetched(await listen(loop))).toBe("part.url_redirects");
    expect(loop).toHaveBeenCalledTimes(6);
  });

  test("a dripping body, a silent server and a slow download are cut off", async () => {
    const origin = await listen((request, response) => {
      if (request.url === "/silent") return;
      const timer = setInterval(() => response.write(request.url === "/drip" ? "a" : noise(20_000)), 10);
      response.on("close", () => clearInterval(timer));
    });
    expect(await fetched(`${origin}/drip`, { downloadStall: 150 })).toBe("part.url_time");
    expect(await fetched(`${origin}/silent`, { downloadStall: 150 })).toBe("part.url_time");
    expect(await fetched(`${origin}/slow`, { downloadTime: 150 })).toBe("part.url_time");
  });

  test("an endless body and an announced one stop at the limit, which a message's URLs share", async () => {
    const origin = await listen((request, response) => {
      const pour = () => response.write(noise(65_536), (error) => error || pour());
      if (request.url === "/endless") pour();
      else if (request.url === "/half") response.end(noise(3 * MiB));
      else response.writeHead(200, { "content-length": 2 ** 40 }).flushHeaders();
    });
    const limits = { downloadSize: "5MiB" };
    expect(await fetched(`${origin}/endless`, limits)).toBe("part.url_size");
    expect(await fetched(`${origin}/announced`, limits)).toBe("part.url_size");
    const half = { url: `${origin}/half` };
    const { error } = await inspect([half, half], { policy: { allow: LOOPBACK, limits } });
    expect(error).toMatchObject({ rule: "part.url_size", field: "message.parts[1]" });
  });

  test("a compressed body is decoded, unless it is over-compressed", async () => {
    const origin = await listen((request, response) => {
      const [encoding, body] =
        request.url === "/br"
          ? ["br", brotliCompressSync(png())]
          : ["gzip", gzipSync(Buffer.alloc(20 * MiB))];
      response.writeHead(200, { "content-encoding": encoding }).end(body);
    });
    expect(
      (await inspect([{ url: `${origin}/br` }], { policy: { allow: LOOPBACK } })).forAgent[0]?.raw,
    ).toEqual(png());
    expect(await fetched(origin)).toBe("part.url_size");
  });

  test("an error page or half a body is never taken for the file", async () => {
    const origin = await listen((request, response) => {
      if (request.url === "/gone") response.writeHead(404).end("gone");
      else response.writeHead(200, { "content-length": 100 }).write("half", () => response.destroy());
    });
    expect(await fetched(`${origin}/gone`)).toBe("part.url_fetch");
    expect(await fetched(origin)).toBe("part.url_fetch");
  });

  test("a caller that leaves ends the download", async () => {
    const caller = new AbortController();
    const closed = vi.fn();
    const url = await listen((_, response) => response.on("close", closed).write("a", () => caller.abort()));
    const { error } = await inspect([{ url }], { policy: { allow: LOOPBACK } }, { signal: caller.signal });
    expect(error?.reason).toBe("CANCELED");
    await vi.waitFor(() => expect(closed).toHaveBeenCalled());
  });

  test("a sender leaves URLs to the receiver, and downloads from the agent's own origin", async () => {
    const content = noise(5 * MiB);
    const served = vi.fn((_, response) => response.end(content));
    const url = await listen(served);
    expect((await inspect([{ url }], { sender: true })).forAgent).toEqual([{ url }]);
    expect(served).not.toHaveBeenCalled();
    await expect(createPipeline({ sender: true }).open({ url }, { owner })).rejects.toMatchObject({
      rule: "part.url_scheme",
    });
    const opened = await createPipeline({ sender: true, trustedOrigins: [url] }).open({ url }, { owner });
    expect(content.equals(await opened.bytes())).toBe(true);
  });
});
