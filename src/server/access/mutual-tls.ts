import type { X509Certificate } from "node:crypto";
import type { Identity } from "../../protocol/caller.ts";
import { type Authenticator, badCredentials, issuedPrincipal } from "./authenticator.ts";

const METHOD = "cert";

/** Node gives a name one attribute to a line, with any comma inside it already escaped. */
function oneLine(name: string): string {
  return name.replaceAll("\n", ",");
}

function identityOf({ issuer, subject, subjectAltName, validTo }: X509Certificate): Identity {
  // Workload certificates often share a subject, or have none, and differ only in their URI.
  const uri = subjectAltName?.split(", ").find((name) => name.startsWith("URI:"));
  const name = uri ?? (subject ? oneLine(subject) : subjectAltName);
  if (!name) throw badCredentials("The client certificate names nobody.");
  return { principal: issuedPrincipal(METHOD, oneLine(issuer), name), expiresAt: Date.parse(validTo) };
}

/** The listener has verified the chain. This only reads whom it is for. */
export const MUTUAL_TLS: Authenticator = {
  name: "mutualTls",
  scheme: { mtlsSecurityScheme: {} },
  prefix: `${METHOD}:`,
  authenticate({ certificate }) {
    if (certificate === null)
      throw badCredentials("The client certificate is out of date, or not from a trusted authority.");
    return certificate && identityOf(certificate);
  },
};
