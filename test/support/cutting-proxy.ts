import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export interface CuttingProxy {
  /** Such as `http://127.0.0.1:1234`. Give it to the agent as its public URL. */
  readonly url: string;
  /** The loopback port that connections are passed to. */
  targetPort: number;
  /** Asked for each new connection: how many bytes of replies it may carry before it is cut. */
  budget: () => number;
  /** How many connections have run out of budget. */
  readonly cuts: number;
  /** Cuts every open connection now. */
  cutAll(): void;
  close(): Promise<void>;
}

/** A loopback TCP proxy that breaks connections at an exact byte, whatever protocol they carry. */
export async function startCuttingProxy(targetPort = 0): Promise<CuttingProxy> {
  const sockets = new Set<Socket>();
  let cuts = 0;

  const server = createServer({ noDelay: true }, (caller) => {
    const agent = connect({ host: "127.0.0.1", port: proxy.targetPort, noDelay: true });
    let remaining = proxy.budget();
    for (const socket of [caller, agent]) {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => sockets.delete(socket));
    }
    caller.on("close", () => agent.destroy()).pipe(agent);
    agent.on("close", () => caller.destroySoon());
    agent.on("data", (chunk) => {
      caller.write(chunk.subarray(0, remaining));
      remaining -= chunk.length;
      if (remaining >= 0) return;
      cuts++;
      agent.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const proxy: CuttingProxy = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    targetPort,
    budget: () => Number.POSITIVE_INFINITY,
    get cuts() {
      return cuts;
    },
    cutAll() {
      for (const socket of sockets) socket.destroy();
    },
    async close() {
      proxy.cutAll();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return proxy;
}
