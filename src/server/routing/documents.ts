import type { HttpExchange } from "../../bindings/http/exchange.ts";
import { respondWithError } from "../../bindings/rest/errors.ts";
import { publicKeySet } from "../../negotiation/card/signature.ts";
import { BLOB_PATH } from "../../parts/links.ts";
import type { Deployment } from "../agent/deployment.ts";
import type { RunningAgent } from "../agent/running-agent.ts";
import { serveBlob } from "../blob-route.ts";
import { baseUrlFor } from "../card/base-url.ts";
import type { Shared } from "../shared.ts";
import { CARD_PATH, KEYS_PATH } from "./paths.ts";

/** Serves what an agent has besides its operations. Returns false if the exchange is for none of it. */
export function serveDocument(exchange: HttpExchange, agent: RunningAgent, shared: Shared): boolean {
  if (exchange.method !== "GET" && exchange.method !== "HEAD") return false;
  const answering = answer(exchange, agent, shared);
  answering?.catch((error: unknown) =>
    respondWithError(exchange, agent.refusals.disclose(error, "", exchange)),
  );
  return answering !== undefined;
}

function answer(
  exchange: HttpExchange,
  { deployment, blobs }: RunningAgent,
  shared: Shared,
): Promise<void> | undefined {
  if (exchange.path.startsWith(BLOB_PATH)) return serveBlob(exchange, blobs);
  const { signingKey } = deployment.settings;
  if (exchange.path === CARD_PATH) return serveCard(exchange, deployment, shared);
  if (exchange.path !== KEYS_PATH || !signingKey) return undefined;
  return publicKeySet(signingKey).then((keys) =>
    exchange.respond(200, { "content-type": "application/jwk-set+json" }, JSON.stringify(keys)),
  );
}

async function serveCard(exchange: HttpExchange, deployment: Deployment, shared: Shared): Promise<void> {
  const { publication } = await deployment.offer();
  await publication.serve(exchange, baseUrlFor(shared, exchange.headers.host));
}
