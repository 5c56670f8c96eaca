// A network of the test's own. Whatever address is dialled, the socket reaches one loopback listener,
// so not even a broken guard could send anything elsewhere.
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import { type AddressInfo, isIP, Socket, type TcpNetConnectOpts } from "node:net";
import { onTestFinished } from "vitest";

export const PUBLIC_ADDRESS = "93.184.216.34";

/** An HTTP server on loopback that keeps its requests, and stops with the test. */
export async function listen(handler: RequestListener, tls?: ServerOptions) {
  const requests: IncomingMessage[] = [];
  const record: RequestListener = (request, response) => {
    requests.push(request);
    handler(request, response);
  };
  const server = tls ? createTlsServer(tls, record) : createServer(record);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  const { port } = server.address() as AddressInfo;
  return { port, url: `${tls ? "https" : "http"}://127.0.0.1:${port}`, requests, close };
}

interface Wiring {
  /** The loopback port that stands for each port dialled. */
  ports: Record<number, number>;
  resolve?: (host: string) => string[];
  /** Where the socket claims to have landed, if not at the address dialled. */
  landsAt?: string;
}

export function closedNetwork({ ports, resolve = () => [PUBLIC_ADDRESS], landsAt }: Wiring) {
  const dialled: string[] = [];
  const dial = ({ host = "", port, lookup }: TcpNetConnectOpts) => {
    const socket = new Socket();
    const reach = (address: string) => {
      dialled.push(address);
      const listener = ports[port];
      if (listener === undefined) {
        return setImmediate(() =>
          socket.destroy(Object.assign(new Error("refused"), { code: "ECONNREFUSED" })),
        );
      }
      Object.defineProperty(socket, "remoteAddress", { value: landsAt ?? address });
      socket.connect(listener, "127.0.0.1");
    };
    if (isIP(host)) reach(host);
    else lookup?.(host, {}, (error, address) => (error ? socket.destroy(error) : reach(address as string)));
    return socket;
  };
  return { dialled, options: { dial, resolve: async (host: string) => resolve(host) } };
}
