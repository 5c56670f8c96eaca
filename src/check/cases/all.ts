import type { Case } from "../session.ts";
import { ACCESS } from "./access.ts";
import { CAPABILITIES } from "./capabilities.ts";
import { INVALID_MESSAGES } from "./invalid-messages.ts";
import { LIFECYCLE } from "./lifecycle.ts";
import { MESSAGES } from "./messages.ts";
import { READING } from "./reading.ts";
import { STREAMS } from "./streams.ts";
import { WIRE } from "./wire.ts";

/** In the order of running: later cases use the tasks and replies of earlier ones. */
const GROUPS: Readonly<Record<string, readonly Case[]>> = {
  Access: ACCESS,
  Messages: MESSAGES,
  "Reading tasks": READING,
  Streams: STREAMS,
  Capabilities: CAPABILITIES,
  "Ending tasks": LIFECYCLE,
  "Invalid messages": INVALID_MESSAGES,
  "On the wire": WIRE,
};

export const CASES = Object.entries(GROUPS).flatMap(([group, cases]) =>
  cases.map((each) => ({ ...each, group })),
);
