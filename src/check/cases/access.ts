// Whether an interface answers, whom it admits, and whether service parameters reach the agent.
import type { A2AError } from "../../protocol/errors.ts";
import { EXTENSIONS_PARAMETER, VERSION_PARAMETER } from "../../protocol/parameters.ts";
import type { Lane } from "../lane.ts";
import {
  describe,
  failed,
  inconclusive,
  isDenial,
  isRefusal,
  type Observation,
  PASSED,
  unlessEverywhere,
  untested,
  warning,
} from "../observation.ts";
import { expectRefusal } from "../refusal.ts";
import type { Case } from "../session.ts";

const UNKNOWN_EXTENSION = "urn:parley:check:unknown-extension";

function judgeFirstAnswer(lane: Lane, error: A2AError | undefined): Observation {
  if (error === undefined) return PASSED;
  if (isDenial(error)) {
    return lane.route.security.sendsCredentials || lane.route.security.required
      ? unlessEverywhere(untested(`The credentials were refused. ${describe(error)}`))
      : failed(`The card requires no credentials, but the interface does. ${describe(error)}`);
  }
  if (error.reason === "RATE_LIMITED") return untested(describe(error));
  const isTurnedAway =
    error.reason === "VERSION_NOT_SUPPORTED" || error.reason === "EXTENSION_SUPPORT_REQUIRED";
  return isRefusal(error) && !error.metadata?.httpStatus && !isTurnedAway ? PASSED : failed(describe(error));
}

export const ACCESS: readonly Case[] = [
  {
    id: "access.answers",
    title: "The interface answers as the card says",
    section: "5.2",
    async probe(lane, session) {
      const notes = session.on(lane);
      notes.missingTask = await lane.ask("getTask", { id: session.missingId });
      const observation = judgeFirstAnswer(lane, notes.missingTask.error);
      if (observation.status !== "passed") notes.unusable = "The interface did not admit the first request.";
      return observation;
    },
  },
  {
    id: "access.credentials",
    title: "A call without credentials is refused",
    section: "3.3.2",
    asStranger: true,
    async probe(lane, { missingId }) {
      const { error } = await lane.ask("getTask", { id: missingId });
      if (error && !isRefusal(error)) {
        // A missing client certificate is refused in the handshake, which looks like any other failure.
        return untested(describe(error));
      }
      return expectRefusal(lane, error, "UNAUTHENTICATED", "PERMISSION_DENIED");
    },
  },
  {
    id: "access.missing-task",
    title: "An unknown task is not found",
    section: "3.1.3",
    probe: (lane, session) => expectRefusal(lane, session.on(lane).missingTask?.error, "TASK_NOT_FOUND"),
  },
  {
    id: "access.version",
    title: "An unknown version is refused",
    section: "3.6.2",
    isNew: true,
    async probe(lane, { missingId }) {
      const { error } = await lane.ask("getTask", { id: missingId }, { [VERSION_PARAMETER]: "99.0" });
      if (error?.unsent) return untested(describe(error));
      return expectRefusal(lane, error, "VERSION_NOT_SUPPORTED");
    },
  },
  {
    id: "access.unknown-extension",
    title: "An unknown extension is ignored",
    section: "4.6.3",
    async probe(lane, session) {
      const asked = { [EXTENSIONS_PARAMETER]: [...lane.extensions, UNKNOWN_EXTENSION].join(",") };
      const { error, replyParameters } = await lane.ask("getTask", { id: session.missingId }, asked);
      if (replyParameters[EXTENSIONS_PARAMETER]?.includes(UNKNOWN_EXTENSION))
        return failed("The reply names an extension as active that the agent cannot know.");
      if (error === undefined || error.reason === session.on(lane).missingTask?.error?.reason) return PASSED;
      return inconclusive(error) ?? unlessEverywhere(warning(describe(error)));
    },
  },
];
