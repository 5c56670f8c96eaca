import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";

export interface Listening extends Disposable {
  readonly url: string;
  /** Breaks the connections that are open now. */
  cut(): void;
}

export async function listen(server: Server): Promise<Listening> {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    cut,
    [Symbol.dispose]() {
      server.close();
      cut();
    },
  };
}

/** Stands for the network between a caller and a server on loopback. */
export function relayTo(url: string): Promise<Listening> {
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
    const end = (): void => {
      near.destroy();
      far.destroy();
    };
    for (const socket of [near, far]) socket.on("error", end).on("close", end);
    near.pipe(far).pipe(near);
  });
  return listen(relay);
}
