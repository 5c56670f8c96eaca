import type { Place } from "../fixtures.ts";
import { describeOperating } from "./operating.ts";
import { describeOutbox } from "./outbox.ts";
import { describeTasks } from "./tasks.ts";

/** What every store must do. */
export function describeStore(place: Place) {
  describeTasks(place);
  describeOutbox(place);
  describeOperating(place);
}
