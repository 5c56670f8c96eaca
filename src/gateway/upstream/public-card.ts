import type { AgentCard, SecurityScheme } from "../../protocol/model.ts";
import { isHopExtension } from "../../protocol/parameters.ts";
import { namesSecurity } from "../../server/card/describe.ts";
import type { CardDraft } from "../../server/hosted-agent.ts";
import type { Concealment } from "./concealment.ts";

/**
 * The upstream's card as the gateway presents it: no address, no signature (which the changes would
 * break), and the upstream's security only if callers are to meet it themselves.
 */
export function publicCard(card: AgentCard, concealment: Concealment, keepsSecurity: boolean): CardDraft {
  const {
    capabilities,
    provider,
    documentationUrl,
    iconUrl,
    securitySchemes = {},
    securityRequirements,
  } = card;
  const { name, description, version, defaultInputModes, defaultOutputModes } = card;
  const isPublic = (url: string | undefined): boolean => url !== undefined && !concealment.isRevealedBy(url);
  const schemes = Object.entries(securitySchemes).map(([key, scheme]) => [
    key,
    publicScheme(scheme, concealment),
  ]);
  return {
    ...concealment.hide({ name, description, version }),
    ...(isPublic(provider?.url) && { provider }),
    ...(isPublic(documentationUrl) && { documentationUrl }),
    ...(isPublic(iconUrl) && { iconUrl }),
    capabilities: {
      streaming: true,
      pushNotifications: true,
      extendedAgentCard: capabilities.extendedAgentCard,
      // A URI is the extension's name, which callers must be able to give back.
      extensions: capabilities.extensions
        ?.filter(({ uri }) => !isHopExtension(uri))
        .map((extension) => ({ ...concealment.hide(extension), uri: extension.uri })),
    },
    ...(keepsSecurity &&
      namesSecurity(card) && { securitySchemes: Object.fromEntries(schemes), securityRequirements }),
    defaultInputModes,
    defaultOutputModes,
    skills: card.skills.map(({ securityRequirements: own, ...skill }) => ({
      ...concealment.hide(skill),
      ...(keepsSecurity && own && { securityRequirements: own }),
    })),
  };
}

/** Callers cannot be sent to the upstream for a token, but one that they hold still works. */
function publicScheme(scheme: SecurityScheme, concealment: Concealment): SecurityScheme {
  const issuer = scheme.oauth2SecurityScheme ?? scheme.openIdConnectSecurityScheme;
  const isAtUpstream = issuer && concealment.isRevealedBy(JSON.stringify({ ...issuer, description: "" }));
  return isAtUpstream ? { httpAuthSecurityScheme: { scheme: "Bearer" } } : concealment.hide(scheme);
}
