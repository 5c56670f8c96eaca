// From what an agent says about itself to a card that says only what is really served.
import type { BindingServer } from "../../bindings/binding.ts";
import { checkedCopy } from "../../protocol/codec/json-reader.ts";
import { A2AError } from "../../protocol/errors.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentCard, AgentExtension, AgentInterface } from "../../protocol/model.ts";
import {
  DEDUPLICATION_EXTENSION,
  isHopExtension,
  type ProtocolVersion,
  RESUMPTION_EXTENSION,
} from "../../protocol/parameters.ts";
import type { CardSecurity } from "../access/authentication.ts";
import type { CardDraft } from "../hosted-agent.ts";

const DEFAULT_MODES = ["text/plain", "application/json"];
/** A card cannot be checked without an interface, and the real ones depend on who asks. */
const ANY_INTERFACE: AgentInterface = {
  url: "http://localhost",
  protocolBinding: "JSONRPC",
  protocolVersion: "1.0",
};

const DEDUPLICATION: AgentExtension = {
  uri: DEDUPLICATION_EXTENSION,
  description: "A message sent again under the same UUID or ULID joins the task of the first.",
};
const RESUMPTION: AgentExtension = {
  uri: RESUMPTION_EXTENSION,
  description: "Events are numbered, and SubscribeToTask resumes after the one in Last-Event-ID.",
};

export function namesSecurity({ securitySchemes = {}, securityRequirements = [] }: CardSecurity): boolean {
  return Object.keys(securitySchemes).length > 0 || securityRequirements.length > 0;
}

/**
 * The whole card, but with no interfaces and no signatures. `security` is what the host enforces, or
 * undefined when the draft's own schemes are enforced behind it.
 */
export function describe(draft: CardDraft, security: CardSecurity | undefined): AgentCard {
  const { name, description, capabilities = {} } = draft;
  const { streaming = true, pushNotifications = true } = capabilities;
  const { securitySchemes, securityRequirements } = security ?? draft;
  const skills = draft.skills?.length ? draft.skills : [{ id: "main", name, description, tags: ["general"] }];
  const ours = streaming ? [DEDUPLICATION, RESUMPTION] : [DEDUPLICATION];
  const theirs = capabilities.extensions?.filter(({ uri }) => !isHopExtension(uri));
  const card: AgentCard = {
    ...draft,
    version: draft.version || "1.0.0",
    supportedInterfaces: [ANY_INTERFACE],
    capabilities: {
      streaming,
      pushNotifications,
      // With no way to sign in, nobody could be given it.
      extendedAgentCard:
        capabilities.extendedAgentCard && namesSecurity(security ?? draft) ? true : undefined,
      extensions: [...(theirs ?? []), ...ours],
    },
    securitySchemes,
    securityRequirements,
    defaultInputModes: draft.defaultInputModes?.length ? draft.defaultInputModes : DEFAULT_MODES,
    defaultOutputModes: draft.defaultOutputModes?.length ? draft.defaultOutputModes : DEFAULT_MODES,
    skills: security ? skills.map((skill) => ({ ...skill, securityRequirements: undefined })) : skills,
    signatures: undefined,
  };
  try {
    return { ...checkedCopy(schemas.AgentCard, card, ["card"]), supportedInterfaces: [] };
  } catch (error) {
    throw error instanceof A2AError ? error.with({ reason: "INVALID_CONFIGURATION" }) : error;
  }
}

export interface Address {
  readonly name: string;
  /** The agent's own base: the host's URL and the agent's path. */
  readonly url: string;
  /** Set when only the tenant tells this agent from the one at the root. */
  readonly tenant: string | undefined;
}

/** In order of preference: the newer version first, then the bindings as they are listed. */
export function interfacesOf(
  { name, url, tenant }: Address,
  bindings: readonly BindingServer[],
  versions: readonly ProtocolVersion[],
): AgentInterface[] {
  return versions.flatMap((protocolVersion) =>
    bindings.flatMap((binding): AgentInterface[] => {
      const needsTenant = binding.routesByTenant && tenant !== undefined;
      // A 0.3 request has nowhere to put a tenant.
      if (!binding.versions.includes(protocolVersion) || (needsTenant && protocolVersion === "0.3"))
        return [];
      const found = {
        url: binding.address(new URL(url), name),
        protocolBinding: binding.name,
        protocolVersion,
      };
      return [needsTenant ? { ...found, tenant } : found];
    }),
  );
}
