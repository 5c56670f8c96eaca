import { randomUUID } from "node:crypto";
import type { Errand, Link } from "../../client/link.ts";
import { secretCensor } from "../../client/secrets.ts";
import type { Contract, Terms } from "../../negotiation/contract.ts";
import type { Credentials } from "../../negotiation/credentials/settings.ts";
import { hasReason } from "../../protocol/errors.ts";
import type { Operation, RequestOf, ResultOf, ServiceParameters } from "../../protocol/operations.ts";
import { EXTENSIONS_PARAMETER, isHopExtension } from "../../protocol/parameters.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import { namesSecurity } from "../../server/card/describe.ts";
import type { AdmittedCall } from "../../tasks/executor.ts";
import { Concealment } from "./concealment.ts";
import { censored, errorForCaller } from "./errors.ts";

/** The caller as the gateway verified it, percent-encoded. */
const PRINCIPAL_PARAMETER = "parley-principal";
const TENANT_PARAMETER = "parley-tenant";
const SCOPES_PARAMETER = "parley-scopes";

export type Asker = Pick<AdmittedCall, "caller" | "extensions" | "parameters">;

/** The upstream, as the gateway calls it on a caller's behalf. */
export class RemoteAgent {
  readonly link: Link;
  readonly address: string;
  readonly forwardsCredentials: boolean;
  /** The calls whose messages were sent on, as opposed to joined with an earlier one. */
  readonly sentFor = new WeakSet<AdmittedCall>();
  private readonly censor: (text: string) => string;
  private latest: { readonly contract: Contract; readonly terms: Terms } | undefined;
  private hidden: { readonly of: unknown; readonly concealment: Concealment } | undefined;

  constructor(
    link: Link,
    address: string,
    forwardsCredentials: boolean,
    credentials: Credentials | undefined,
  ) {
    this.censor = secretCensor(credentials);
    this.link = link;
    this.address = address;
    this.forwardsCredentials = forwardsCredentials;
  }

  get concealment(): Concealment {
    const { current } = this.link.negotiator;
    if (!this.hidden || this.hidden.of !== current) {
      this.hidden = { of: current, concealment: new Concealment(this.address, current) };
    }
    return this.hidden.concealment;
  }

  /** The terms for a new task. */
  terms(): MaybePromise<Terms> {
    const contract = this.link.negotiator.contract();
    return contract instanceof Promise ? contract.then((made) => this.slim(made)) : this.slim(contract);
  }

  /** The same, with a refusal that is fit for a caller. */
  async presentTerms(): Promise<Terms> {
    try {
      return await this.terms();
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** The matrix is for people, and too large to store with each task. */
  slim(given: Terms | Contract): Terms {
    if (!("matrix" in given)) return given;
    if (this.latest?.contract !== given) {
      const { matrix: _, ...terms } = given;
      this.latest = { contract: given, terms };
    }
    return this.latest.terms;
  }

  errand(
    terms: Terms,
    isBound: boolean,
    call: Asker,
    signal?: AbortSignal,
    timeoutMs = this.link.options.timeout,
  ): Errand {
    const onBehalfOf = this.forwardsCredentials ? call.parameters : undefined;
    return {
      terms,
      isBound,
      signal,
      timeoutMs,
      onBehalfOf,
      parameters: parametersFor(call),
      replyParameters: {},
    };
  }

  /** One operation, under a task's terms or else the present ones. Its errors are fit for the caller. */
  async ask<Op extends Operation>(
    operation: Op,
    request: RequestOf<Op>,
    call: Asker,
    { kept, signal, timeoutMs }: { kept?: Terms; signal?: AbortSignal; timeoutMs?: number } = {},
  ): Promise<ResultOf<Op>> {
    try {
      const errand = this.errand(kept ?? (await this.terms()), kept !== undefined, call, signal, timeoutMs);
      return await this.link.request(operation, request, errand);
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** Asks for a task that cannot exist. Only an agent that is down or refuses the credentials fails it. */
  async probe(call: Asker, timeoutMs?: number): Promise<void> {
    await this.ask("getTask", { id: randomUUID() }, call, { timeoutMs }).catch((error: unknown) => {
      if (
        hasReason(
          error,
          "UNAUTHENTICATED",
          "UNAVAILABLE",
          "NEGOTIATION_FAILED",
          "DEADLINE_EXCEEDED",
          "INVALID_AGENT_RESPONSE",
        )
      )
        throw error;
    });
  }

  /** The caller's credentials, as far as these terms pass them on. */
  credentialsIn({ parameters }: Asker, terms: Terms): string[] {
    if (!this.forwardsCredentials) return [];
    const names = new Set([terms, ...terms.alternatives].flatMap(({ security }) => security.forwarded));
    return [...names].flatMap((name) => (parameters[name] ? `${name}=${parameters[name]}` : []));
  }

  explain(error: unknown): unknown {
    const card = this.link.negotiator.current?.card;
    const forwardsCredentials = this.forwardsCredentials && card !== undefined && namesSecurity(card);
    return errorForCaller(censored(error, this.censor), {
      concealment: this.concealment,
      forwardsCredentials,
    });
  }
}

/** Built from nothing, so that no parameter of a caller's own can pass for the gateway's word. */
function parametersFor({ caller, extensions, parameters: given }: Asker): ServiceParameters {
  const parameters: Record<string, string> = {};
  const encoded = (text: string): string => encodeURIComponent(text.toWellFormed());
  if (caller.principal) parameters[PRINCIPAL_PARAMETER] = encoded(caller.principal);
  if (caller.tenant) parameters[TENANT_PARAMETER] = encoded(caller.tenant);
  if (caller.scopes?.length) parameters[SCOPES_PARAMETER] = caller.scopes.map(encoded).join(" ");
  if (given.traceparent) parameters.traceparent = given.traceparent;
  if (given.traceparent && given.tracestate) parameters.tracestate = given.tracestate;
  const requested = extensions.filter((uri) => !isHopExtension(uri));
  if (requested.length > 0) parameters[EXTENSIONS_PARAMETER] = requested.join(",");
  return parameters;
}
