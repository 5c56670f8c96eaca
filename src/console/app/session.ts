import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { AgentStatus, Overview } from "../answers.ts";
import type { GivenCredentials, Requests } from "../requests.ts";
import type { Loaded } from "./hooks.ts";

/** What every page knows of the agent that is chosen. */
export interface Session extends Overview {
  readonly url: string;
  /** The members that every request about it begins with. Credentials are kept in memory only. */
  readonly about: Requests["status"];
  readonly status: Loaded<AgentStatus>;
  setCredentials(credentials: GivenCredentials | undefined): void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  return useContext(SessionContext) as Session;
}
