// One command's dealings with an agent.
import type { Client } from "../client/client.ts";
import { connect } from "../client/connect.ts";
import { unlessAborted } from "../client/watchdog.ts";
import type { PartOptions } from "../parts/policy.ts";
import { A2AError } from "../protocol/errors.ts";
import { type AgentFlags, agentIn, credentialsIn, policyIn, versionIn } from "./agent-flags.ts";
import { debuggerFor, throwCensored } from "./debug.ts";
import { type Advance, withProgress } from "./terminal/progress.ts";
import { timeoutOf } from "./values.ts";

export interface Session {
  readonly agent: Client;
  /** Pass these to every call, so that --timeout covers the command as a whole. */
  readonly call: { readonly signal: AbortSignal | undefined };
  /** Shows that `work` waits for the agent, and before that, how far a large request has got. */
  waitFor<T>(work: () => Promise<T>): Promise<T>;
}

/** Tries each --transport in turn, and moves on only from one that the card or policy rules out. */
export async function byPreference<T>(
  [first, ...others]: readonly string[],
  attempt: (binding: string | undefined) => Promise<T>,
): Promise<T> {
  try {
    return await attempt(first);
  } catch (error) {
    const isRuledOut = error instanceof A2AError && error.rule?.startsWith("interface.");
    if (isRuledOut && others.length > 0) return byPreference(others, attempt);
    throw error;
  }
}

export async function withSession<T>(flags: AgentFlags, work: (session: Session) => Promise<T>): Promise<T> {
  const source = agentIn(flags);
  const timeout = flags.timeout === undefined ? undefined : timeoutOf(flags.timeout);
  const signal = timeout === undefined ? undefined : AbortSignal.timeout(timeout);
  let showUpload: Advance | undefined;
  const waitFor: Session["waitFor"] = (wait) =>
    withProgress("Waiting for the agent", (advance) => {
      showUpload = advance;
      return wait();
    }).catch((error: unknown) => throwCensored(error, flags));
  const options = {
    policy: await policyIn(flags),
    credentials: credentialsIn(flags),
    version: versionIn(flags),
    extensions: flags.extension,
    needs: { extensions: flags.extension },
    parts: { relax: flags.relax } as PartOptions,
    timeout,
    onUpload: (sent: number, total: number) => showUpload?.(sent, total, "Sending"),
    ...debuggerFor(flags),
  };
  const agent = await withProgress("Connecting", () =>
    byPreference(flags.transport ?? [], (binding) =>
      unlessAborted(connect(source, { ...options, binding }), signal),
    ),
  );
  try {
    return await work({ agent, call: { signal }, waitFor });
  } catch (error) {
    return throwCensored(error, flags);
  } finally {
    await agent.close();
  }
}
