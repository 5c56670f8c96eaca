import type { X509Certificate } from "node:crypto";
import type { ServiceParameters } from "../../protocol/operations.ts";
import type { InboundCall } from "../binding.ts";
import { VERSION } from "./parameters.ts";
import { WEBSOCKET } from "./settings.ts";

/** What a connection knows about its caller, from the handshake and any later `ws/Authenticate`. */
export type Presented = Pick<InboundCall, "parameters" | "remoteAddress" | "certificate">;

/** A call that consists of what the connection has presented, as a handshake or a sign-in does. */
export class ConnectionCall implements InboundCall {
  readonly binding = WEBSOCKET;
  readonly renewsCredentials = true;
  readonly replyParameters: Record<string, string> = {};
  readonly remoteAddress: string | undefined;
  readonly certificate: X509Certificate | null | undefined;
  parameters: ServiceParameters;
  version = VERSION;
  bytes = 0;

  constructor({ parameters, remoteAddress, certificate }: Presented) {
    this.parameters = parameters;
    this.remoteAddress = remoteAddress;
    this.certificate = certificate;
  }
}
