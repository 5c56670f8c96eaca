import type { Gateway } from "../gateway/gateway.ts";
import { sourceOf } from "../negotiation/card/source.ts";
import { withoutQuery } from "../protocol/display.ts";
import { A2AError } from "../protocol/errors.ts";
import type { Logger } from "../protocol/logger.ts";
import { LocalPort } from "../server/listener/local-port.ts";
import { mountConsole } from "./site.ts";
import { frontedBy, type Reach } from "./subject.ts";
import { TrafficRecorder } from "./traffic.ts";

export interface WebConsole {
  /** It holds the token, so it is for the terminal and never for the log. */
  readonly url: string;
  close(): void;
}

export interface InspectorOptions extends Reach {
  /** By default the usual one, or a free one if that is taken. */
  readonly port?: number | undefined;
  readonly logger: Logger;
}

/** Serves a gateway's console on its operator port. */
export function attachConsole(gateway: Gateway): WebConsole {
  const { operator, logger } = gateway;
  if (!operator)
    throw new A2AError("INVALID_CONFIGURATION", "The console needs an operator port.", { field: "operator" });
  const traffic = new TrafficRecorder(operator.metrics);
  const url = mountConsole(operator, { subjects: () => frontedBy(gateway), traffic }, logger);
  return { url, close: () => traffic.close() };
}

/** Serves a console for any one agent, on loopback. The agent need not be up yet. */
export async function startInspector(
  address: string,
  { port, logger, ...reach }: InspectorOptions,
): Promise<WebConsole> {
  const subject = { name: sourceOf(address).url?.host ?? withoutQuery(address), url: address, reach };
  const listener = new LocalPort(logger);
  await listener.listen({ host: "127.0.0.1", port }, "port");
  return {
    url: mountConsole(listener, { subjects: () => [subject] }, logger),
    close: () => listener.close(),
  };
}
