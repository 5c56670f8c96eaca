import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { A2AError } from "../../protocol/errors.ts";

/** Connections that may wait to be accepted. Past Node's 511, a caller in a crowd stalls for seconds. */
const BACKLOG = 4096;

const HINTS: Readonly<Record<string, string>> = {
  EADDRINUSE: "Another program has that port. Stop it, or choose another port.",
  EACCES: "Ports below 1024 need privileges. Choose a higher one.",
};

/** Starts a server listening, and resolves to its port. `field` names the setting to blame. */
export async function bind(
  server: Server,
  { host, port }: { host: string; port: number },
  field: string,
): Promise<number> {
  try {
    await once(server.listen(port, host, BACKLOG), "listening");
  } catch (cause) {
    const { code = "" } = cause as NodeJS.ErrnoException;
    throw new A2AError("INVALID_CONFIGURATION", `Cannot listen on ${host} port ${port} (${code}).`, {
      rule: "listen.failed",
      field,
      hint: HINTS[code] ?? "Check that the address belongs to this machine.",
      cause,
    });
  }
  // From here on an error means that one connection could not be accepted, which must not end the process.
  server.on("error", () => {});
  return (server.address() as AddressInfo).port;
}

export function isWildcard(host: string): boolean {
  return host === "0.0.0.0" || host === "::";
}

/** The origin at which this machine reaches one of its own listeners. */
export function localOrigin(host: string, port: number, isSecure: boolean): string {
  const name = isWildcard(host) ? "127.0.0.1" : host;
  return `${isSecure ? "https" : "http"}://${name.includes(":") ? `[${name}]` : name}:${port}`;
}
