// The least that a Node gateway can do: parse each request and reply, and pass it on.
import { Pool } from "undici";
import { sendJson, serveBare } from "./bare-server.ts";

const upstream = new Pool(process.argv[2] ?? "");
const headers = { "content-type": "application/json", "a2a-version": "1.0" };

await serveBare(
  (url) => ({ JSONRPC: `${url}/jsonrpc` }),
  async (_request, received, response) => {
    const body = JSON.stringify(JSON.parse(received.toString()));
    const reply = await upstream.request({ method: "POST", path: "/jsonrpc", headers, body });
    sendJson(response, await reply.body.json());
  },
);
