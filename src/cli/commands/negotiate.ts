import { bindingAt, cardFetcher, clientsFor } from "../../bindings/experimental.ts";
import { abilitiesOf } from "../../client/open-link.ts";
import { type Contract, FEATURES, type Feature, type MatrixRow } from "../../negotiation/contract.ts";
import { Negotiator } from "../../negotiation/negotiator.ts";
import { refusalError } from "../../negotiation/refusal.ts";
import { describeSchemes } from "../../negotiation/schemes.ts";
import { fold } from "../../protocol/settings/interpret.ts";
import { suggest } from "../../protocol/settings/problems.ts";
import { type AgentFlags, agentIn, credentialsIn, policyIn, versionIn } from "../agent-flags.ts";
import { reportFailure, usageError } from "../failure.ts";
import { byPreference } from "../session.ts";
import { type Cell, printField, printLine, printResult, printTable } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { within } from "../values.ts";

interface NegotiateFlags extends AgentFlags {
  readonly input?: string[];
  readonly accept?: string[];
  readonly skill?: string;
  readonly feature?: string[];
}

function featureNamed(written: string): Feature {
  const feature = FEATURES.find((known) => fold(known) === fold(written));
  if (feature) return feature;
  throw usageError(`There is no feature "${written}".`, suggest(written, FEATURES));
}

function printMatrix(matrix: readonly MatrixRow[]): void {
  const mark = (holds: boolean): Cell => (holds ? "yes" : ["red", "no"]);
  const rows = matrix.map(({ axis, subject, offered, supported, allowed, chosen, reason }, at): Cell[] => [
    ["dim", axis === matrix[at - 1]?.axis ? "" : axis],
    [chosen ? "bold" : undefined, subject],
    ...[offered, supported, allowed].map(mark),
    chosen ? ["green", "yes"] : ["dim", "no"],
    reason,
  ]);
  printTable(rows, ["", "CANDIDATE", "OFFERED", "SUPPORTED", "ALLOWED", "CHOSEN", "REASON"]);
  printLine();
}

function printContract(contract: Contract): void {
  const { protocolBinding, protocolVersion, url, tenant } = contract.interface;
  printMatrix(contract.matrix);
  printField("Contract", ["green", `${protocolBinding} ${protocolVersion} at ${url}`]);
  printField("Tenant", tenant);
  printField("Encryption", contract.encrypted ? "TLS" : ["yellow", "none"]);
  printField("Authentication", describeSchemes(contract.security.schemes));
  printField("Extensions", contract.extensions.join(", "));
  printField("Signature", contract.signature);
}

export async function negotiate(
  reference: string | undefined,
  flags: NegotiateFlags,
): Promise<number | undefined> {
  const { input: inputModes, accept: outputModes, skill, extension: extensions } = flags;
  const needs = { inputModes, outputModes, skill, extensions, features: flags.feature?.map(featureNamed) };
  const credentials = credentialsIn(flags);
  // With no credentials given, the useful answer is which ones would be needed.
  const terms = {
    source: agentIn(flags, reference),
    policy: await policyIn(flags),
    credentials,
    planning: !credentials,
    fetchCard: cardFetcher(),
  };
  let matrix: readonly MatrixRow[] = [];

  const attempt = async (binding: string | undefined = bindingAt(terms.source)): Promise<Contract> => {
    const abilities = {
      bindings: abilitiesOf(clientsFor(binding, terms.policy), binding, versionIn(flags)),
      extensions,
    };
    const { contract, refusal } = await new Negotiator({ ...terms, abilities }).outcome(needs);
    if (contract) return contract;
    matrix = refusal.matrix;
    throw refusalError(refusal);
  };
  try {
    const contract = await withProgress("Fetching the card", () =>
      within(flags.timeout, () => byPreference(flags.transport ?? [], attempt)),
    );
    printResult(flags, contract, () => printContract(contract));
    return undefined;
  } catch (error) {
    if (flags.output === "text" && matrix.length > 0) printMatrix(matrix);
    return reportFailure(error, flags, { matrix });
  }
}
