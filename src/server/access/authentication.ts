import type { Identity } from "../../protocol/caller.ts";
import type { A2AError } from "../../protocol/errors.ts";
import type { AgentCard, SecurityRequirement } from "../../protocol/model.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import type { AccessRule, AuthSettings } from "../settings/auth.ts";
import { apiKeyAuthenticator } from "./api-keys.ts";
import { type Authenticator, badCredentials, type Credentials, signInRequired } from "./authenticator.ts";
import { customAuthenticator } from "./custom.ts";
import { MUTUAL_TLS } from "./mutual-tls.ts";
import { admitsAnonymous, rulesReaching, scopesAlwaysNeeded } from "./rules.ts";

export type CardSecurity = Pick<AgentCard, "securitySchemes" | "securityRequirements">;

const ANONYMOUS: Identity = { principal: "" };

/** A host's ways to sign in: what it enforces and, from the same list, what its cards advertise. */
export class Authentication {
  private readonly methods: readonly Authenticator[];
  private readonly allowsAnonymous: boolean;

  private constructor(methods: readonly Authenticator[], anonymous: boolean) {
    this.methods = methods;
    this.allowsAnonymous = anonymous || methods.length === 0;
  }

  static async create(auth: AuthSettings | undefined, anonymous: boolean): Promise<Authentication> {
    const methods: Authenticator[] = [];
    if (auth?.custom) methods.push(customAuthenticator(auth.custom));
    if (auth?.apiKeys) methods.push(apiKeyAuthenticator(auth.apiKeys));
    if (auth?.jwt) {
      const { jwtAuthenticator } = await import("./jwt.ts");
      methods.push(...auth.jwt.map((issuer, at) => jwtAuthenticator(issuer, at ? `jwt${at + 1}` : "jwt")));
    }
    if (auth?.mtls) methods.push(MUTUAL_TLS);
    return new Authentication(methods, anonymous);
  }

  get isOn(): boolean {
    return this.methods.length > 0;
  }

  /** The value of WWW-Authenticate for an error, or nothing if it calls for none. */
  challengeFor({ reason, rule, metadata }: A2AError): string {
    if (reason !== "UNAUTHENTICATED" && rule !== "auth.scope") return "";
    const challenges = [...new Set(this.methods.flatMap((method) => method.challenge ?? []))];
    if (reason === "UNAUTHENTICATED") return challenges.join(", ");
    // RFC 6750, section 3.1.
    const bearer = challenges.find((challenge) => challenge.startsWith("Bearer"));
    return bearer
      ? `${bearer}, error="insufficient_scope", scope="${encodeURI(metadata?.scope ?? "").replaceAll("%20", " ")}"`
      : "";
  }

  /** The first method that recognises the credentials decides. */
  identify(credentials: Credentials, from = 0): MaybePromise<Identity> {
    const method = this.methods[from];
    if (!method) return this.unrecognised(credentials);
    const found = method.authenticate(credentials);
    if (found instanceof Promise)
      return found.then((identity) => identity ?? this.identify(credentials, from + 1));
    return found ?? this.identify(credentials, from + 1);
  }

  /** A slow request or a long connection can outlast its credentials, or the settings that let it in. */
  checkStillGood({ principal, expiresAt }: Identity): void {
    if (principal === "" && !this.allowsAnonymous) throw signInRequired();
    if (expiresAt !== undefined && expiresAt <= Date.now())
      throw badCredentials("The credentials have expired.");
  }

  advertise(rules: readonly AccessRule[] | undefined): CardSecurity {
    if (!this.isOn) return {};
    const rulesFor = ({ prefix }: Authenticator): AccessRule[] => rulesReaching(prefix, rules ?? []);
    // A client that holds two credentials must not be led to the one that the rules always refuse.
    const usable = this.methods.filter((method) => rulesFor(method).length > 0);
    // Without rules all are usable. If the rules let nobody in, a card with no methods would look open.
    const methods = usable.length > 0 ? usable : this.methods;
    const securityRequirements = methods.map((method): SecurityRequirement => {
      const needed = new Set([...(method.scopes ?? []), ...scopesAlwaysNeeded(rulesFor(method))]);
      return { schemes: { [method.name]: { list: [...needed] } } };
    });
    // As in OpenAPI, an empty requirement makes the others optional.
    if (this.allowsAnonymous && admitsAnonymous(rules)) securityRequirements.push({});
    return {
      securitySchemes: Object.fromEntries(methods.map(({ name, scheme }) => [name, scheme])),
      securityRequirements,
    };
  }

  async close(): Promise<void> {
    await Promise.all(this.methods.map((method) => method.close?.()));
  }

  private unrecognised({ parameters }: Credentials): Identity {
    // Whoever meant to sign in must not end up with tasks that anyone who has their id can read.
    if (this.isOn && parameters.authorization !== undefined) {
      throw badCredentials("The credentials are not of a kind or an issuer that this agent accepts.");
    }
    if (!this.allowsAnonymous) throw signInRequired();
    return ANONYMOUS;
  }
}
