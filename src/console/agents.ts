// The Agents page.
import { isDeepStrictEqual } from "node:util";
import { EXPERIMENTAL_CLIENTS } from "../bindings/experimental.ts";
import { lintCard } from "../negotiation/card/lint.ts";
import type { AcceptedCard } from "../negotiation/card-watch.ts";
import { describeSchemes } from "../negotiation/schemes.ts";
import { withoutQuery } from "../protocol/display.ts";
import { A2AError } from "../protocol/errors.ts";
import type { AgentInterface } from "../protocol/model.ts";
import type { AgentStatus, Answers, CardReport, Entrance } from "./answers.ts";
import { problemOf } from "./reply.ts";
import type { Requests } from "./requests.ts";
import { frontedOf, probe, type Subject } from "./subject.ts";

export function entranceOf({ protocolBinding: binding, protocolVersion, url }: AgentInterface): Entrance {
  const version = protocolVersion.startsWith("0.") ? "0.3" : "1.0";
  const name = EXPERIMENTAL_CLIENTS.find((client) => client.name === binding)?.shortName ?? binding;
  return { binding, version, label: `${name} ${version}`, url };
}

function reportOn(accepted: AcceptedCard): CardReport {
  const { card, json, url, shape, signature, repairs } = accepted;
  const faults = lintCard(accepted).filter((finding) => !repairs.includes(finding));
  return { card, json, url: url && withoutQuery(url), shape, signature, repairs, faults };
}

export async function statusOf(subject: Subject, { credentials }: Requests["status"]): Promise<AgentStatus> {
  const { health, problem, card, outcome } = await probe(subject, credentials);
  const { fronted } = subject;
  const contract = outcome?.contract;
  return {
    health,
    problem: problem && problemOf(problem),
    report: card && reportOn(card),
    terms: contract && {
      ...entranceOf(contract.interface),
      encrypted: contract.encrypted,
      security: describeSchemes(contract.security.schemes),
    },
    matrix: (contract ?? outcome?.refusal)?.matrix ?? [],
    blocked: await fronted?.downgrades.blocked(),
    entrances: (fronted?.interfaces() ?? card?.card.supportedInterfaces ?? []).map(entranceOf),
  };
}

/** An approval covers what the person saw, and the card may have lost more since. */
export async function approve(subject: Subject, request: Requests["approve"]): Promise<Answers["approve"]> {
  const { downgrades } = frontedOf(subject);
  const blocked = await downgrades.blocked();
  if (!blocked || !isDeepStrictEqual(blocked, request.losses)) {
    throw new A2AError("INVALID_PARAMS", "That is no longer the downgrade that is waiting.", {
      hint: "Refresh, and look at it again.",
    });
  }
  await downgrades.approve(blocked);
  return { approved: true };
}
