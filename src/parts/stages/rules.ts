// Stage 6. What this agent and this caller ask of a Part: modes, schemas and the user's own rules.
import { setImmediate as nextTurn } from "node:timers/promises";
import { parseJson } from "../../protocol/codec/json-text.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { Batch, Candidate } from "../candidate.ts";
import type { PartContext } from "../hooks.ts";
import { isJson, Modes } from "../media-types.ts";
import { wireLimitsOf } from "../policy.ts";
import type { TypeSchema } from "../schemas/schema-set.ts";
import type { Validator } from "../schemas/validator.ts";

function allowing({ written }: Modes): { hint: string; metadata: Record<string, string> } {
  const allowedModes = written.join(", ");
  return { hint: `The allowed modes are: ${allowedModes}.`, metadata: { allowedModes } };
}

export function checkMode(candidate: Candidate): void {
  const { type, batch, part } = candidate;
  const { modes, direction } = batch;
  if (type === undefined || modes === undefined || modes.accepts(type)) return;
  // Agents close an artifact of any type with an empty piece of text.
  if (direction === "output" && part.text === "") return;
  const [rule, receiver] =
    direction === "input"
      ? (["part.input_mode", "agent"] as const)
      : (["part.output_mode", "caller"] as const);
  const problem = `is ${type.essence}, and the ${receiver} accepts only ${modes.written.join(", ")}`;
  candidate.breach(rule, problem, allowing(modes));
}

/** Refuses a message before any work is done, if the caller could accept nothing that would come of it. */
export function checkAcceptedModes(batch: Batch): void {
  const { outputModes } = batch.setup;
  const accepted = batch.inspection.acceptedOutputModes;
  if (!accepted?.length || outputModes.overlaps(new Modes(accepted)) || batch.relaxes("part.output_mode"))
    return;
  const problem = `has none of the modes that the agent produces: ${outputModes.written.join(", ")}`;
  throw batch.refusal(
    "configuration.acceptedOutputModes",
    "part.output_mode",
    problem,
    allowing(outputModes),
  );
}

export function schemaOf({ type, batch }: Candidate): TypeSchema | undefined {
  return type && batch.setup.schemas.find(type);
}

/** `file` is the content of a raw or fetched Part. */
function applySchema(candidate: Candidate, validate: Validator, file?: Uint8Array): void {
  const { part, batch } = candidate;
  const text = file ?? part.text;
  let value: unknown = part.data;
  if (text !== undefined) {
    if (!isJson(candidate.type?.essence ?? "")) return;
    try {
      value = parseJson(text, wireLimitsOf(batch.setup.policy));
    } catch (error) {
      if (!(error instanceof A2AError)) throw error;
      candidate.breach("part.schema", "is not the JSON that its schema asks for", {
        hint: error.message,
      });
      return;
    }
  }
  candidate.findings.validated = true;
  const fault = validate(value);
  if (fault === undefined) return;
  const { pointer, problem } = fault;
  candidate.breach("part.schema", `does not fit its schema: ${pointer || "the value"} ${problem}`, {
    metadata: { pointer },
  });
}

export async function checkSchema(candidate: Candidate, signal: AbortSignal): Promise<void> {
  const schema = schemaOf(candidate);
  const { bytes, part, batch } = candidate;
  if (schema === undefined || (part.url !== undefined && bytes === undefined)) return;
  if (bytes && !isJson(candidate.type?.essence ?? "")) return;
  if (bytes && bytes.size > batch.setup.limits.requestSize) {
    return candidate.breach("part.schema", "is too large to check against its schema");
  }
  let validate: Validator;
  try {
    validate = await schema.load();
  } catch (cause) {
    return candidate.breach("part.schema_unavailable", "has a type whose schema cannot be used", { cause });
  }
  // One check may take a second. Between two, other requests are served and the deadline can pass.
  await nextTurn();
  signal.throwIfAborted();
  applySchema(candidate, validate, await bytes?.read(0, bytes.size));
}

export function contextOf(candidate: Candidate, signal: AbortSignal): PartContext {
  const { direction, inspection } = candidate.batch;
  return { path: candidate.path, direction, owner: inspection.owner, content: candidate.content, signal };
}

export async function checkCustomRules(candidate: Candidate, signal: AbortSignal): Promise<void> {
  const { rules } = candidate.batch.setup.policy;
  if (rules === undefined) return;
  const context = contextOf(candidate, signal);
  for (const [name, rule] of Object.entries(rules)) {
    let objection: string | undefined;
    let cause: unknown;
    try {
      objection = await rule(candidate.part, context);
    } catch (error) {
      objection = "the check failed";
      cause = error;
    }
    if (!objection) continue;
    const problem = `breaks the rule ${name}: ${String(objection).replace(/\.$/, "")}`;
    candidate.breach("part.custom", problem, { metadata: { customRule: name }, cause });
  }
}

/** Parts repeat one another when content, type and filename are all the same. The first always stays. */
export function withoutDuplicates(batch: Batch, candidates: readonly Candidate[]): readonly Candidate[] {
  const { duplicates } = batch.setup.policy;
  if (duplicates === "keep" || batch.direction === "output") return candidates;
  const firsts = new Map<string, string>();
  return candidates.filter((candidate) => {
    const { kind, mediaType } = candidate.findings;
    const identity = JSON.stringify([kind, candidate.sha256, mediaType, candidate.part.filename]);
    const first = firsts.get(identity);
    if (first === undefined) firsts.set(identity, candidate.path);
    else if (duplicates === "refuse") candidate.breach("part.duplicate", `repeats ${first}`);
    return first === undefined || duplicates === "refuse";
  });
}
