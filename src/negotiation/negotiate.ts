import { createHash } from "node:crypto";
import { DEDUPLICATION_EXTENSION, RESUMPTION_EXTENSION } from "../protocol/parameters.ts";
import { chooseExtensions, chooseFeatures, weighSignature } from "./axes/capabilities.ts";
import { chooseInputModes, chooseOutputModes } from "./axes/modes.ts";
import { chooseRoutes } from "./axes/routes.ts";
import type { Abilities, Needs, Outcome, Route } from "./contract.ts";
import type { CheckedPolicy } from "./policy.ts";
import { listed, type Obstacle, quoted } from "./refusal.ts";
import { type Offer, type Situation, situationOf } from "./situation.ts";

/** Intersects a card with what the client can do, what policy allows and what the job needs. It is pure. */
export function negotiate(
  offer: Offer,
  abilities: Abilities,
  policy: CheckedPolicy,
  needs: Needs = {},
): Outcome {
  const situation = situationOf(offer, abilities, policy, needs);
  const signature = weighSignature(situation);
  const routes = chooseRoutes(situation);
  const extensions = chooseExtensions(situation);
  const input = chooseInputModes(situation);
  const output = chooseOutputModes(situation);
  const features = chooseFeatures(situation);

  const axes = [signature, routes, extensions, input, output, features];
  const matrix = axes.flatMap(({ rows }) => rows);
  const obstacle = unknownSkill(situation) ?? axes.find((axis) => axis.obstacle)?.obstacle;
  if (obstacle)
    return frozen({ refusal: { ...obstacle, matrix: matrix.map((row) => ({ ...row, chosen: false })) } });

  const declares = (extension: string): boolean =>
    offer.card.capabilities.extensions?.some(({ uri }) => uri === extension) ?? false;
  const [route, ...alternatives] = routes.choice as [Route, ...Route[]];
  const terms = {
    ...route,
    alternatives,
    ...features.choice,
    extensions: extensions.choice,
    deduplicates: declares(DEDUPLICATION_EXTENSION),
    resumes: declares(RESUMPTION_EXTENSION),
    inputModes: input.choice,
    outputModes: output.choice,
    ...(policy.maxContentSize !== undefined && { maxContentBytes: policy.maxContentSize }),
    signature: signature.choice,
  };
  const id = createHash("sha256").update(JSON.stringify(terms)).digest("base64url").slice(0, 22);
  return frozen({ contract: { ...terms, id, matrix } });
}

function unknownSkill({ card, needs, skill }: Situation): Obstacle | undefined {
  if (needs.skill === undefined || skill !== undefined) return undefined;
  return {
    code: "skill.unknown",
    message: `The agent has no skill ${quoted(needs.skill)}.`,
    hint: `Its skills are: ${listed(card.skills.map(({ id }) => id)) || "none"}.`,
  };
}

function frozen<T>(value: T): T {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}
