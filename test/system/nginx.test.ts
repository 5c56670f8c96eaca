// The official client, through nginx as docs/operations.md sets it up, to a gateway and its upstream.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { SendMessageRequest, StreamResponse, TaskState } from "@a2a-js/sdk";
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import { GrpcTransportFactory } from "@a2a-js/sdk/client/grpc";
import { credentials } from "@grpc/grpc-js";
import { Agent, fetch } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "../../src/gateway/gateway.ts";
import { BINDINGS, CARD, http, keysFor, message, pausing } from "../server/support.ts";
import { startAgent, TEST_SETTINGS } from "../support/agent.ts";
import { createAuthority } from "../support/certificates.ts";
import { folderWith } from "../support/cli.ts";
import { startCollector } from "../support/collector.ts";
import { freePort } from "../support/free-port.ts";
import { startProgram } from "../support/programs.ts";
import { inProject } from "../support/project-root.ts";

const TRACE = "0af7651916cd43dd8448eb211c80319c";
const CALLER_SPAN = "b7ad6b7169203331";

async function startNginx(port: number, gatewayPort: number): Promise<string> {
  const authority = await createAuthority();
  const { cert, key } = await authority.server();
  const [, documented = ""] =
    /```nginx\n(.*?)```/s.exec(await readFile(inProject("docs/operations.md"), "utf8")) ?? [];
  const server = documented
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replaceAll(":8080", `:${gatewayPort}`);
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (use) => `${use}_temp_path ${use};`,
  );
  const config = `daemon off; master_process off; pid pid; events {} http { access_log off; ${scratch.join(" ")} ${server} }`;
  const folder = folderWith({ "server.pem": cert, "server.key": key, "nginx.conf": config });
  const nginx = startProgram(["nginx", "-p", folder, "-c", join(folder, "nginx.conf"), "-e", "stderr"]);
  onTestFinished(() => nginx.close());
  const { ca } = authority;
  const status = async () => (await http(`https://localhost:${port}/a2a/echo${CARD}`, { ca })).status;
  await Promise.race([nginx.readLine(), expect.poll(status, { timeout: 30_000 }).toBe(200)]);
  return ca;
}

function officialClient(url: string, binding: string, ca: string) {
  const dispatcher = new Agent({ connect: { ca } });
  onTestFinished(() => dispatcher.destroy());
  const fetchImpl = (address, init) => fetch(address, { ...init, dispatcher });
  const transports = [
    new JsonRpcTransportFactory({ fetchImpl }),
    new RestTransportFactory({ fetchImpl }),
    new GrpcTransportFactory({ grpcChannelCredentials: credentials.createSsl(Buffer.from(ca)) }),
  ].filter(({ protocolName }) => protocolName === binding);
  return new ClientFactory({
    transports,
    cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
  }).createFromUrl(url);
}

test.each(BINDINGS)(
  "behind TLS and a prefix, a %s client discovers, streams and sends in one trace",
  async (binding) => {
    const { endpoint, spans } = await startCollector();
    const { agent, proceed } = pausing();
    const upstream = await startAgent({ agent, tracing: { endpoint } });
    const port = await freePort();
    const publicUrl = `https://localhost:${port}/a2a`;
    const gateway = await startGateway({
      ...TEST_SETTINGS,
      publicUrl,
      store: "memory",
      auth: { apiKeys: keysFor("ada") },
      tracing: { endpoint },
      agents: { echo: { url: upstream.url } },
    });
    onTestFinished(() => gateway.close());
    const client = await officialClient(`${publicUrl}/echo/`, binding, await startNginx(port, gateway.port));

    const signedIn = { "x-api-key": "ada" };
    const serviceParameters = { ...signedIn, traceparent: `00-${TRACE}-${CALLER_SPAN}-01` };
    const events = [];
    for await (const event of client.sendMessageStream(SendMessageRequest.fromJSON(message()), {
      serviceParameters,
    })) {
      events.push(StreamResponse.toJSON(event));
      // The agent goes on only once its first words are here, so a proxy that buffered would hang the test.
      if (JSON.stringify(events).includes("before")) proceed();
    }
    expect(events.at(-1)).toHaveProperty("statusUpdate.status.state", "TASK_STATE_COMPLETED");
    const large = SendMessageRequest.fromJSON(message("x".repeat(2_000_000)));
    expect(await client.sendMessage(large, { serviceParameters: signedIn })).toMatchObject({
      status: { state: TaskState.TASK_STATE_COMPLETED },
    });
    await expect(client.sendMessage(SendMessageRequest.fromJSON(message()))).rejects.toThrow(/credentials/);

    await gateway.close();
    await upstream.close();
    const traced = spans.filter(({ traceId }) => traceId === TRACE);
    const below = (parent: string): object =>
      Object.fromEntries(
        traced.filter((span) => span.parentSpanId === parent).map((span) => [span.name, below(span.spanId)]),
      );
    const hop = (onward: object) => ({ SendStreamingMessage: { "Part pipeline": {}, "Agent turn": onward } });
    expect(below(CALLER_SPAN)).toEqual(hop(hop({})));
  },
);
