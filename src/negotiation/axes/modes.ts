// Content is never converted to fit an agent: a media type is taken as it is, or the job is refused.
import { inputModesOf, Modes, outputModesOf, parseMediaType } from "../../parts/media-types.ts";
import type { MatrixRow } from "../contract.ts";
import { listed, type Obstacle, printable } from "../refusal.ts";
import type { Situation, Weighed } from "../situation.ts";

const ANYTHING = ["*/*"];

export function chooseInputModes({ card, skill, abilities, needs }: Situation): Weighed<string[]> {
  const offered = skill ? (skill.inputModes ?? card.defaultInputModes) : inputModesOf(card);
  const { choice, rows, unmet } = intersect("input", offered, abilities.inputModes, needs.inputModes);
  const isRefused = unmet.length > 0 || choice.length === 0;
  return { choice, rows, obstacle: isRefused ? obstacleOver("input", unmet, choice) : undefined };
}

export function chooseOutputModes({ card, skill, abilities, needs }: Situation): Weighed<string[]> {
  const offered = skill ? (skill.outputModes ?? card.defaultOutputModes) : outputModesOf(card);
  const { choice, rows, unmet } = intersect("output", offered, abilities.outputModes, needs.outputModes);
  const isRefused = (unmet.length > 0 && unmet.length === needs.outputModes?.length) || choice.length === 0;
  return { choice, rows, obstacle: isRefused ? obstacleOver("output", unmet, choice) : undefined };
}

/** Whether all of `mode`, which may itself be a range or a shorthand, is within `modes`. */
export function isWithin(mode: string, modes: Modes): boolean {
  const type = parseMediaType(mode);
  return type ? modes.accepts(type) : modes.overlaps(new Modes([mode]));
}

function intersect(
  axis: "input" | "output",
  declared: readonly string[],
  implemented: readonly string[] = ANYTHING,
  needed: readonly string[] = [],
): { choice: string[]; rows: MatrixRow[]; unmet: string[] } {
  const offers = declared.length === 0 ? ANYTHING : declared;
  const agent = new Modes(offers);
  const client = new Modes(implemented);
  const own = implemented === ANYTHING ? [] : implemented;
  const listedByAgent = new Set(offers);
  const rows = [...new Set([...offers, ...own, ...needed])].map((mode) => {
    // A job that names a range is content with any type in it.
    const isIn = (modes: Modes): boolean =>
      needed.includes(mode) ? modes.overlaps(new Modes([mode])) : isWithin(mode, modes);
    const offered = listedByAgent.has(mode) || isIn(agent);
    const supported = isIn(client);
    const lack = offered ? "The client does not handle it." : "The agent does not list it.";
    const chosen = offered && supported;
    const reason = chosen ? "Both sides handle it." : lack;
    return {
      mode,
      row: { axis, subject: printable(mode), offered, supported, allowed: true, chosen, reason },
    };
  });
  const choice = rows.filter(({ row }) => row.chosen).map(({ mode }) => mode);
  return { choice, rows: rows.map(({ row }) => row), unmet: needed.filter((mode) => !choice.includes(mode)) };
}

function obstacleOver(
  axis: "input" | "output",
  unmet: readonly string[],
  common: readonly string[],
): Obstacle {
  return {
    code: `mode.${axis}`,
    message:
      unmet.length === 0
        ? `The agent and the client have no ${axis} mode in common.`
        : `The job needs ${listed(unmet)} as ${axis}, and the two sides share ${listed(common) || "nothing"}.`,
    hint: "Use an agent and a client that both handle it, or convert the content yourself.",
  };
}
