// One task, read through every interface. However the agent varies from run to run, these must be equal.
import { isDeepStrictEqual } from "node:util";
import { toJson } from "../../protocol/codec/json-writer.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { Task } from "../../protocol/model.ts";
import type { JsonObject } from "../../protocol/values.ts";
import type { Lane } from "../lane.ts";
import { resultHash } from "../normalise.ts";
import {
  describe,
  failed,
  inconclusive,
  type Observation,
  PASSED,
  unexpected,
  unlessEverywhere,
  untested,
  warning,
} from "../observation.ts";
import type { Case, Session } from "../session.ts";
import { essenceOf, withoutSignature } from "../views.ts";

export function noTask({ settings }: Session): Observation {
  if (settings.taskId) return untested("No interface shows the task that was named.");
  return untested(
    settings.readOnly
      ? "The check is read-only, and no task was named."
      : "The agent made no task that can be read.",
  );
}

/** The task that was named, or else the check's own with the most in it. */
async function chooseSubject(session: Session): Promise<void> {
  for (const lane of session.lanes) {
    const { empties, greeting } = session.on(lane);
    const id = session.settings.taskId ?? (empties?.task ?? greeting?.task)?.id;
    const task = id === undefined ? undefined : (await lane.ask("getTask", { id })).value;
    if (task === undefined) continue;
    session.subject = { lane, task };
    return;
  }
}

function wholeOf(task: Task): JsonObject {
  const unsigned = (key: string, value: unknown): unknown =>
    key === "url" && typeof value === "string" ? withoutSignature(value) : value;
  return JSON.parse(JSON.stringify(toJson(schemas.Task, task)), unsigned);
}

async function readSubject(lane: Lane, session: Session): Promise<Observation> {
  const { subject } = session;
  if (subject === undefined) return noTask(session);
  const { id } = subject.task;
  const { value: task, error, capture } = await lane.ask("getTask", { id });
  session.on(lane).captures.push(capture);
  if (error) return unexpected(error);
  const exact = wholeOf(task);
  if (!isDeepStrictEqual(exact, wholeOf(subject.task))) {
    const again = await subject.lane.ask("getTask", { id });
    if (again.error || !isDeepStrictEqual(wholeOf(again.value), wholeOf(subject.task)))
      return untested("The task changed while it was being read.");
  }
  return { ...PASSED, hash: resultHash(task), exact, portable: essenceOf(task) };
}

export const READING: readonly Case[] = [
  {
    id: "task.same",
    title: "One task reads the same everywhere",
    section: "5.1",
    onlyCompares: true,
    prepare: chooseSubject,
    probe: readSubject,
  },
  {
    id: "task.history",
    title: "A history length of zero is obeyed",
    section: "3.2.4",
    isNew: true,
    async probe(lane, session) {
      const task = session.subject?.task;
      if (task === undefined) return noTask(session);
      if (task.history === undefined) return untested("The task has no history.");
      const { value, error } = await lane.ask("getTask", { id: task.id, historyLength: 0 });
      if (error) return unexpected(error);
      return value.history
        ? unlessEverywhere(warning("The history came all the same, as if no length were given."))
        : PASSED;
    },
  },
  {
    id: "task.listed",
    title: "The task is listed, without its artifacts",
    section: "3.1.4",
    isNew: true,
    async probe(lane, session) {
      const task = session.subject?.task;
      if (task?.contextId === undefined) return noTask(session);
      const { value, error, capture } = await lane.ask("listTasks", {
        contextId: task.contextId,
        pageSize: 100,
      });
      if (error) return inconclusive(error) ?? unlessEverywhere(warning(describe(error)));
      session.on(lane).captures.push(capture);
      if (value.tasks.some(({ contextId }) => contextId !== task.contextId))
        return failed("The list has tasks of other contexts than the one asked for.");
      if (value.tasks.some(({ artifacts }) => artifacts))
        return failed("The list has artifacts, though none were asked for.");
      if (value.tasks.some(({ id }) => id === task.id)) return PASSED;
      return unlessEverywhere(untested("The list does not show the task to this caller."));
    },
  },
];
