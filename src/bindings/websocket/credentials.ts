// Credentials in a `ws/Authenticate` request, turned into the parameters that a handshake would carry them in.
import { HEADER_VALUE } from "../../negotiation/credentials/settings.ts";
import { type WantedScheme, wantedBy } from "../../negotiation/schemes.ts";
import { type A2AError, invalidParams } from "../../protocol/errors.ts";
import type { ServiceParameters } from "../../protocol/operations.ts";
import { isRecord } from "../../protocol/values.ts";
import type { Endpoint } from "../binding.ts";

interface Scheme extends WantedScheme {
  /** What comes before the credential in its parameter. */
  readonly prefix: string;
}

/** The card's schemes, and the parameters that carry them. */
export class Schemes {
  readonly parameterNames: ReadonlySet<string | undefined>;
  private readonly all: readonly Scheme[];

  private constructor(all: readonly Scheme[]) {
    this.all = all;
    this.parameterNames = new Set(all.map(({ parameter }) => parameter));
  }

  static async of(endpoint: Endpoint): Promise<Schemes> {
    const securitySchemes = (await endpoint.securitySchemes()) ?? {};
    const schemes = Object.fromEntries(Object.keys(securitySchemes).map((name) => [name, {}]));
    return new Schemes(
      wantedBy({ schemes }, { securitySchemes }).map((scheme) => {
        const word = securitySchemes[scheme.name]?.httpAuthSecurityScheme?.scheme.trim() ?? "Bearer";
        const keyPrefix = scheme.cookie ? `${scheme.cookie}=` : "";
        return { ...scheme, prefix: scheme.kind === "apiKey" ? keyPrefix : `${word} ` };
      }),
    );
  }

  /** The in-band counterpart of WWW-Authenticate. */
  listedIn(error: A2AError): A2AError {
    return error.with({
      metadata: { ...error.metadata, schemes: this.all.map(({ name }) => name).join(",") },
    });
  }

  /** A connection has one set of credentials at a time, so these replace all that `parameters` held. */
  apply(parameters: ServiceParameters, params: unknown): ServiceParameters {
    const given = isRecord(params) && isRecord(params.credentials) ? Object.entries(params.credentials) : [];
    if (given.length === 0) throw invalidParams("credentials", "must map a scheme's name to a credential.");
    const result = Object.fromEntries(
      Object.entries(parameters).filter(([name]) => !this.parameterNames.has(name)),
    );
    for (const [name, credential] of given) {
      const scheme = this.all.find((known) => known.name === name);
      if (scheme?.parameter === undefined) {
        const hint = "Use a name from the card's securitySchemes. A certificate goes in the TLS handshake.";
        throw this.listedIn(
          invalidParams("credentials", "names a scheme that cannot be used here.", { hint }),
        );
      }
      if (typeof credential !== "string" || !HEADER_VALUE.test(credential))
        throw invalidParams("credentials", "must hold one line of ASCII text for each scheme.");
      const otherCookies = scheme.cookie && result.cookie ? `${result.cookie}; ` : "";
      result[scheme.parameter] = otherCookies + scheme.prefix + credential;
    }
    return result;
  }
}
