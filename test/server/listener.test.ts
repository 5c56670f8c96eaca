import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { connect, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import type { BindingServer } from "../../src/bindings/binding.ts";
import { startAgent, TEST_SETTINGS } from "../support/agent.ts";
import { createAuthority } from "../support/certificates.ts";
import {
  BINDINGS,
  CARD,
  caller,
  cardAt,
  eventsOf,
  hosted,
  hostWith,
  http,
  keysFor,
  message,
  PATIENTLY,
  pausing,
  refusalOf,
  rpc,
} from "./support.ts";

const RPC_HEAD =
  "POST /jsonrpc HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nA2A-Version: 1.0\r\n";
const RPC_HEADERS = {
  ":method": "POST",
  ":path": "/jsonrpc",
  "content-type": "application/json",
  "a2a-version": "1.0",
};

function socketTo(port: number): Socket {
  const socket = connect(port, "127.0.0.1")
    .setNoDelay()
    .on("error", () => {});
  onTestFinished(() => void socket.destroy());
  return socket;
}

function sessionTo(url: string, options = {}) {
  const session = connectHttp2(url, options).on("error", () => {});
  onTestFinished(() => session.destroy());
  return session;
}

const closing = (emitter: NodeJS.EventEmitter) => new Promise((resolve) => emitter.once("close", resolve));

test.each([false, true])("one port speaks HTTP/1.1 and HTTP/2 (TLS: %s)", async (isSecure) => {
  const authority = await createAuthority();
  const { ca } = authority;
  const { url } = await startAgent(isSecure ? { tls: await authority.server() } : {});
  const overHttp2 = JSON.parse(await text(sessionTo(url, { ca }).request({ ":path": CARD })));
  expect(overHttp2).toEqual(await cardAt(url, { ca }));
  for (const binding of BINDINGS) {
    expect((await caller(url, binding, {}, { ca }).send()).status.state).toBe("TASK_STATE_COMPLETED");
  }
});

test("an update renews the certificate", async () => {
  const [old, renewed] = await Promise.all([createAuthority("Old"), createAuthority("New")]);
  const agents = [hosted("a", { path: "/" })];
  const host = await hostWith(agents, { tls: await old.server() });
  await host.update({ ...TEST_SETTINGS, agents, tls: await renewed.server() });
  expect((await cardAt(host.url, { ca: renewed.ca })).name).toBe("a");
  const mismatched = { ...(await old.server()), key: (await old.server()).key };
  await expect(host.update({ ...TEST_SETTINGS, agents, tls: mismatched })).rejects.toThrow(
    "its own unencrypted key",
  );
});

test("a request is understood when it arrives a byte at a time", async () => {
  const socket = socketTo((await startAgent()).port);
  for (const byte of `GET ${CARD} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n`) {
    await new Promise((resolve) => socket.write(byte, () => setTimeout(resolve)));
  }
  expect(await text(socket)).toMatch(/^HTTP\/1.1 200/);
});

test("a parameter that follows thousands of others is not lost", async () => {
  const socket = socketTo((await startAgent()).port);
  const filler = "a: b\r\n".repeat(3000);
  socket.write(
    `GET /rest/tasks HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n${filler}A2A-Version: 1.0\r\n\r\n`,
  );
  expect(await text(socket)).toMatch(/^HTTP\/1.1 200/);
});

describe("an upgrade", () => {
  const greeting: BindingServer = {
    name: "urn:test:greeting",
    versions: ["1.0"],
    address: (base) => `ws://${base.host}${base.pathname}/greeting`,
    upgrade(exchange, { request, socket, head }) {
      if (exchange.path !== "/greeting") return false;
      new WebSocketServer({ noServer: true }).handleUpgrade(request, socket, head, (peer) =>
        peer.close(1000, "hi"),
      );
      return true;
    },
  };

  test("goes to the binding that claims it, at the address in the card", async () => {
    const { url } = await hostWith([hosted("a")], { extraBindings: [greeting] });
    const address = (await cardAt(`${url}/a`)).supportedInterfaces[3].url;
    expect(String((await once(new WebSocket(address), "close"))[1])).toBe("hi");
    await expect(once(new WebSocket(`${address}/other`), "open")).rejects.toThrow("404");
    await expect(once(new WebSocket(address, { origin: "https://other.example" }), "open")).rejects.toThrow(
      "403",
    );
  });

  test.each(["h2c", "TLS/1.2"])("to %s is ignored, and its request is served", async (upgrade) => {
    const { url } = await startAgent({ extraBindings: [greeting] });
    const offer = { connection: "Upgrade, HTTP2-Settings", upgrade, "http2-settings": "AAMAAABk" };
    expect((await rpc(url, offer)).text).toContain("TASK_STATE_COMPLETED");
  });
});

describe("timeouts", () => {
  const timeouts = { headers: 1500, transfer: 1500, idle: 1000, drain: 1 };

  test("close connections that are silent, slow or idle, and spare a call that takes long", async () => {
    const { agent, proceed } = pausing();
    const { url, port } = await startAgent({ agent, timeouts });
    const secure = await startAgent({ timeouts, tls: await (await createAuthority()).server() });
    const waiting = BINDINGS.map((binding) => caller(url, binding).send());
    const openings = [
      "",
      "P",
      RPC_HEAD,
      `${RPC_HEAD}Content-Length: 9\r\n\r\n{`,
      `GET ${CARD} HTTP/1.1\r\nHost: localhost\r\n\r\n`,
      "PRI * HTTP/2.0\r\n",
    ];
    const sockets = openings.map((opening) => {
      const socket = socketTo(port).resume();
      socket.write(opening);
      return socket;
    });
    const upload = sessionTo(url)
      .request(RPC_HEADERS)
      .on("error", () => {});
    upload.resume().write("{");
    await Promise.all([...sockets, socketTo(secure.port).resume(), sessionTo(url), upload].map(closing));
    proceed();
    for (const task of await Promise.all(waiting)) expect(task.status.state).toBe("TASK_STATE_COMPLETED");
  });

  test.each(["HTTP/1.1", "HTTP/2"])("cut off an %s reader that has stopped reading", async (protocol) => {
    const { url, port } = await startAgent({
      timeouts,
      limits: { concurrency: 1 },
      async *agent({ signal }) {
        for (let chunk = 0; chunk < 24; chunk++) yield "x".repeat(2 ** 20);
        await once(signal, "abort");
      },
    });
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendStreamingMessage", params: message() });
    if (protocol === "HTTP/2") {
      await once(
        sessionTo(url)
          .request(RPC_HEADERS)
          .end(body)
          .on("error", () => {}),
        "response",
      );
    } else {
      const socket = socketTo(port);
      socket.write(`${RPC_HEAD}Content-Length: ${body.length}\r\n\r\n${body}`);
      await once(socket, "readable");
    }
    await expect.poll(async () => (await rpc(url, {}, "ListTasks", {})).status, PATIENTLY).toBe(200);
  });
});

describe.each(BINDINGS)("closing, over %s", (binding) => {
  test("lets a running task finish and reach its caller, but takes no new call", async () => {
    const { agent, proceed } = pausing();
    const server = await startAgent({ agent, timeouts: { drain: "20s" } });
    const stream = await caller(server.url, binding).call("sendStreamingMessage", message());
    const closed = server.close();
    expect((await refusalOf(caller(server.url, binding).send())).reason).toBe("UNAVAILABLE");
    proceed();
    expect((await eventsOf(stream)).at(-1)?.statusUpdate?.status.state).toBe("TASK_STATE_COMPLETED");
    await closed;
    await expect(http(server.url)).rejects.toThrow("ECONNREFUSED");
  });

  test("ends a stream that outlasts the drain with an error that says so", async () => {
    const server = await startAgent({ agent: pausing().agent });
    const stream = await caller(server.url, binding).call("sendStreamingMessage", message());
    const [error] = await Promise.all([refusalOf(eventsOf(stream)), server.close()]);
    expect(error).toMatchObject({ reason: "UNAVAILABLE", message: expect.stringContaining("shutting down") });
  });
});

test("closing waits for a large reply to reach a slow reader", async () => {
  const size = 24 * 2 ** 20;
  const server = await startAgent({ agent: () => "x".repeat(size), timeouts: { drain: "20s" } });
  const socket = socketTo(server.port);
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: message() });
  socket.write(`${RPC_HEAD}Content-Length: ${body.length}\r\n\r\n${body}`);
  await once(socket, "readable");
  const closed = server.close();
  await expect(http(server.url)).rejects.toThrow();
  expect((await text(socket)).length).toBeGreaterThan(size);
  await closed;
});

test("a server short of memory cuts an upload that is under way", async () => {
  const agents = [hosted("a", { path: "/" })];
  const host = await hostWith(agents);
  const socket = socketTo(host.port);
  socket.write(`${RPC_HEAD}Content-Length: 30000000\r\nExpect: 100-continue\r\n\r\n`);
  await once(socket, "data");
  await host.update({ ...TEST_SETTINGS, agents, shedding: { memory: "1MiB" } });
  const feeding = setInterval(() => socket.write(" ".repeat(20_000)), 50);
  onTestFinished(() => clearInterval(feeding));
  await expect.poll(() => socket.destroyed, PATIENTLY).toBe(true);
});

test("a request whose body arrives after an update turns authentication on must meet it", async () => {
  const agents = [hosted("a", { path: "/" })];
  const host = await hostWith(agents);
  const socket = socketTo(host.port);
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: message() });
  socket.write(`${RPC_HEAD}Content-Length: ${body.length}\r\nExpect: 100-continue\r\n\r\n`);
  await once(socket, "data");
  await host.update({ ...TEST_SETTINGS, agents, auth: { apiKeys: keysFor("ada") } });
  socket.write(body);
  expect(String(await once(socket, "data"))).toMatch(/^HTTP\/1.1 401/);
});
