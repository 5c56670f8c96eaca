// Checks a host's options as a whole: what no single setting's schema can see.

import { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import type { z } from "zod";
import { EXPERIMENTAL_NAMES, exposedBy, switchedOn } from "../../bindings/experimental.ts";
import { isLoopback } from "../../egress/addresses.ts";
import { checkSettings } from "../../protocol/settings/check.ts";
import type { HostedAgent } from "../hosted-agent.ts";
import { type PlacedAgent, placeAgent } from "./agent.ts";
import { type HostSettings, hostOptions } from "./host.ts";
import { checkSame, misconfigured } from "./misconfigured.ts";

export type HostOptions = z.input<typeof hostOptions> & { readonly agents: readonly HostedAgent[] };

/** Options that have been checked, with their defaults. */
export interface Plan {
  readonly settings: HostSettings;
  readonly agents: readonly PlacedAgent[];
}

/** Extra bindings hold connections, so those of the `running` plan are kept. */
export function planOf({ agents: hosted, ...options }: HostOptions, running?: Plan): Plan {
  const settings = checkSettings(hostOptions, options);
  const agents = hosted.map(placeAgent);
  if (running) {
    const names = ({ extraBindings }: HostSettings): string[] => extraBindings.map(({ name }) => name);
    checkSame("extraBindings", names(running.settings), names(settings));
    settings.extraBindings = running.settings.extraBindings;
  }
  if (settings.bindings.length + switchedOn(settings).length + settings.extraBindings.length === 0)
    throw misconfigured("bindings", "must not be empty");
  if (agents.length === 0) throw misconfigured("agents", "must not be empty");
  for (const key of ["name", "path", "tenant"] as const) {
    const values = agents.flatMap((agent) => agent[key] ?? []);
    const twice = values.find((value, at) => values.indexOf(value) !== at);
    if (twice !== undefined) throw misconfigured("agents", `must not share the ${key} "${twice || "/"}"`);
  }
  return { settings, agents };
}

export function checkListening({ settings, agents }: Plan): void {
  const { host, auth, anonymous, tls, publicUrl } = settings;
  const opening = isLoopback(host) ? exposedBy(settings) : "host";
  if (opening && !auth && !anonymous) {
    throw misconfigured(
      opening,
      `${opening === "host" ? `${host} ` : ""}would let other machines call the agent without signing in`,
      "Set auth, or set anonymous to true if that is what you want.",
    );
  }
  // Otherwise the card names whichever host a caller asks for, and the caller would get that signed.
  if (!isLoopback(host) && !publicUrl && agents.some((agent) => agent.signingKey)) {
    throw misconfigured("publicUrl", "is needed to sign cards on an address other than loopback");
  }
  if (auth?.mtls && !tls) throw misconfigured("auth.mtls", "needs tls");
  try {
    if (tls) createSecureContext(tls);
  } catch (cause) {
    throw misconfigured("tls", "must hold a certificate and its own unencrypted key", undefined, cause);
  }
  try {
    if (auth?.mtls) new X509Certificate(auth.mtls.ca);
  } catch (cause) {
    throw misconfigured("auth.mtls.ca", "must hold a certificate", undefined, cause);
  }
}

export function checkUnchanged(before: HostSettings, after: HostSettings): void {
  for (const key of ["host", "port", "publicUrl", "operator", "tracing"] as const) {
    checkSame(key, before[key], after[key]);
  }
  for (const key of EXPERIMENTAL_NAMES) checkSame(key, before[key] ?? false, after[key] ?? false);
  checkSame("tls", !before.tls, !after.tls);
  checkSame("auth.mtls", !before.auth?.mtls, !after.auth?.mtls);
}
