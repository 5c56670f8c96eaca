import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { type AddressInfo, connect, type TcpNetConnectOpts } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { Egress, type EgressOptions } from "../../../src/egress/egress.ts";
import { SILENT } from "../../../src/protocol/logger.ts";
import { MemoryStore } from "../../../src/store/memory/memory-store.ts";
import type { AdmittedCall } from "../../../src/tasks/executor.ts";
import { Push, type PushOptions } from "../../../src/tasks/push/push.ts";
import { ann } from "../../store/fixtures.ts";

export const patiently = { timeout: 20_000 };

export function callBy(caller = ann, version: AdmittedCall["version"] = "1.0"): AdmittedCall {
  return {
    caller,
    version,
    binding: "JSONRPC",
    extensions: [],
    verdicts: [],
    parameters: {},
    replyParameters: {},
  };
}

export interface Received {
  readonly path: string | undefined;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
  readonly response: ServerResponse;
}

/** `answer` gives the status of a request, or nothing to leave it waiting. */
export async function startReceiver(
  answer: (request: Received, count: number) => number | undefined = () => 200,
) {
  const received: Received[] = [];
  const server = createServer(async (request, response) => {
    const entry = { path: request.url, headers: request.headers, body: await text(request), response };
    const status = answer(entry, received.push(entry));
    if (status) response.writeHead(status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return {
    port,
    url: `http://127.0.0.1:${port}/hook?to=me`,
    received,
    bodies: () => received.map(({ body }) => body),
  };
}

/** Every name is loopback, and only loopback is dialled, so that even a broken guard reaches nothing else. */
export const LOOPBACK_ONLY: EgressOptions = {
  resolve: async () => ["127.0.0.1"],
  dial: (options: TcpNetConnectOpts) =>
    connect({ ...options, host: options.host === "127.0.0.1" ? options.host : "receiver.test" }),
};

export function startPush({
  allow = { hosts: ["127.0.0.1"], schemes: ["http"] },
  store = new MemoryStore(),
  timing,
}: Partial<PushOptions> & EgressOptions = {}) {
  const egress = new Egress({ ...LOOPBACK_ONLY, allow });
  const outcomes: string[] = [];
  const push = new Push({
    store,
    egress,
    logger: SILENT,
    timing: { firstDelayMs: 0, ...timing },
    onDelivery: ({ outcome }) => outcomes.push(outcome),
  });
  push.start();
  onTestFinished(() => push.close().then(() => egress.close()));
  return { push, store, outcomes };
}
