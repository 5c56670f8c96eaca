// Over 0.3's gRPC and HTTP+JSON, some SDKs put a file's bytes in the bytes field and others its base64 text.
import { RESUMPTION_EXTENSION } from "../../protocol/parameters.ts";
import type { Route } from "../contract.ts";
import type { Situation } from "../situation.ts";
import { isSameServer } from "../trust.ts";

const PYTHON_SERVER = /\b(?:uvicorn|hypercorn|gunicorn|daphne|granian)\b/i;

/** Whether the route uses 0.3's protobuf form. */
export function isLegacyProtobuf({ dialect, interface: { protocolBinding } }: Route): boolean {
  return dialect === "0.3" && (protocolBinding === "GRPC" || protocolBinding === "HTTP+JSON");
}

/** What the agent's own software does, if it has said what it is. */
export function fileBytesAt(route: Route, { card, served, software = "" }: Situation): Route["fileBytes"] {
  if (card.capabilities.extensions?.some(({ uri }) => uri === RESUMPTION_EXTENSION)) return "raw";
  if (!served || !isSameServer(new URL(route.url), served, route.interface.protocolBinding)) return undefined;
  const [isPython, isNode] = [PYTHON_SERVER.test(software), /\bExpress\b/.test(software)];
  if (isPython === isNode) return undefined;
  return isPython ? "base64" : "raw";
}

export function describeFileBytes({ fileBytes }: Route): string {
  return fileBytes
    ? `Files travel as ${fileBytes} unless legacyFileBytes is set, as the agent's software has them.`
    : "Files need the setting legacyFileBytes.";
}
