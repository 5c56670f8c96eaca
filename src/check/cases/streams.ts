// Each stream is held to the rules of order, and to the task that the agent stored.
import { isSettled, isTerminal, type StreamResponse } from "../../protocol/model.ts";
import { TaskAssembly } from "../../protocol/task-assembly.ts";
import { contrast } from "../differences.ts";
import { endsStream, type Lane, type Streamed, stateIn } from "../lane.ts";
import {
  declined,
  failed,
  inWords,
  isTimeout,
  type Observation,
  PASSED,
  unexpected,
  unlessEverywhere,
  untested,
} from "../observation.ts";
import type { Case, Session } from "../session.ts";
import { outlineOf, outputOf } from "../views.ts";

export const NO_STREAMING = untested("The card does not offer streaming.");
export const NO_TASKS = untested("The agent answers with a Message, and makes no task.");
export const NOT_KEPT = unlessEverywhere(untested("The agent does not keep its tasks once they have ended."));
export const NO_SOUND_STREAM = untested("There was no sound stream to look at.");

/** A resubscribed task that is still at work after this long is canceled, to see its stream end. */
const PATIENCE_MS = 1500;

function faultInOrder([first, ...rest]: readonly StreamResponse[]): string | undefined {
  if (first === undefined) return "The stream closed before its first event.";
  if (first.message)
    return rest.length > 0 ? "An event came after the Message, which must be the only one." : undefined;
  if (first.task === undefined) return "The stream does not begin with the Task.";
  const { id, contextId, artifacts = [] } = first.task;
  const begun = new Set(artifacts.map(({ artifactId }) => artifactId));
  const whole = new Set<string>();
  let hasEnded = endsStream(first);
  for (const [at, event] of rest.entries()) {
    const which = `Event ${at + 2}`;
    const update = event.statusUpdate ?? event.artifactUpdate;
    // Some agents repeat the final state, which changes nothing.
    if (hasEnded && !endsStream(event)) return `${which} came after the task had ended.`;
    if (update && (update.taskId !== id || (contextId && update.contextId !== contextId)))
      return `${which} names another task or context.`;
    hasEnded ||= endsStream(event);
    for (const { artifactId } of event.task?.artifacts ?? []) begun.add(artifactId);
    if (event.artifactUpdate === undefined) continue;
    const { artifact, append, lastChunk } = event.artifactUpdate;
    if (append && !begun.has(artifact.artifactId))
      return `${which} appends to an artifact that has not begun.`;
    if (append && whole.has(artifact.artifactId))
      return `${which} appends to an artifact after its last chunk.`;
    begun.add(artifact.artifactId);
    whole[lastChunk ? "add" : "delete"](artifact.artifactId);
  }
  return undefined;
}

function judgeStream({ events, error }: Streamed): Observation {
  if (error && events.length === 0) return declined(error);
  const fault = faultInOrder(events);
  if (fault) return failed(fault);
  const state = events.map(stateIn).findLast((each) => each !== undefined);
  const isOver = state === undefined || isSettled(state);
  if (isOver && isTimeout(error)) return failed("The stream stayed open after its last event.");
  if (error) return unexpected(error);
  return isOver ? PASSED : failed(`The stream closed while the task was still ${inWords(state)}.`);
}

async function judgeAgainstStore(
  lane: Lane,
  session: Session,
  [first, ...rest]: readonly StreamResponse[],
): Promise<Observation> {
  if (first?.task === undefined) return NO_TASKS;
  const assembly = new TaskAssembly(first.task);
  for (const event of rest) assembly.apply(event);
  // An agent may store an event a moment after it has sent it.
  const { value, error } = await session.poll(lane, first.task.id, isSettled, PATIENCE_MS);
  if (error) return error.reason === "TASK_NOT_FOUND" ? NOT_KEPT : unexpected(error);
  const comparison = contrast("the stored task", outputOf(value), outputOf(assembly.snapshot()));
  if (comparison.differences.length === 0) return PASSED;
  return { ...failed("The events do not add up to the task that GetTask shows."), ...comparison };
}

async function resubscribe(lane: Lane, session: Session): Promise<Observation> {
  if (!session.card.capabilities.streaming) return NO_STREAMING;
  const parts = [session.say(session.settings.slowText)];
  const { message } = session.request({ parts, metadata: { chunks: 3, delayMs: 400 } });
  const opening = await lane.stream("sendStreamingMessage", { message }, () => true);
  if (opening.error) return declined(opening.error);
  const [first] = opening.events;
  if (first?.task === undefined) return first?.message ? NO_TASKS : NO_SOUND_STREAM;
  const { id } = first.task;

  let canceling: Promise<unknown> | undefined;
  let timer: NodeJS.Timeout | undefined;
  const cancel = (): void => {
    // It can only fail by the check being stopped, which the stream reports.
    canceling = lane.ask("cancelTask", { id }).catch(() => {});
  };
  const streamed = await lane
    .stream("subscribeToTask", { id }, () => {
      timer ??= setTimeout(cancel, PATIENCE_MS);
      return false;
    })
    .finally(() => clearTimeout(timer));
  await canceling;

  if (streamed.events.length === 0) {
    const { value } = await session.poll(lane, id, isTerminal, PATIENCE_MS);
    if (value && isTerminal(value.status.state))
      return untested("The task ended before it could be followed.");
    if (streamed.error) return unexpected(streamed.error);
  }
  const observation = judgeStream(streamed);
  // What a canceled agent still writes is its own affair.
  return observation.status !== "passed" || canceling
    ? observation
    : judgeAgainstStore(lane, session, streamed.events);
}

export const STREAMS: readonly Case[] = [
  {
    id: "stream.order",
    title: "A stream keeps order, and ends with its task",
    section: "3.1.2",
    effect: "message",
    async probe(lane, session) {
      if (!session.card.capabilities.streaming) return NO_STREAMING;
      const notes = session.on(lane);
      if (notes.isSlow) return untested("The agent's tasks take longer than the timeout.");
      // Parley's demo agent answers this in three chunks. Others ignore it.
      const { message } = session.request({ metadata: { chunks: 3 } });
      const streamed = await lane.stream("sendStreamingMessage", { message });
      notes.captures.push(streamed.capture);
      if (streamed.error?.reason === "UNSUPPORTED_OPERATION") return unexpected(streamed.error);
      const observation = judgeStream(streamed);
      if (observation.status === "passed")
        notes.stream = {
          events: streamed.events,
          stored: await judgeAgainstStore(lane, session, streamed.events),
        };
      return observation;
    },
  },
  {
    id: "stream.stored",
    title: "The events add up to the stored task",
    section: "3.5.2",
    effect: "change",
    probe: (lane, session) => session.on(lane).stream?.stored ?? NO_SOUND_STREAM,
  },
  {
    id: "stream.alike",
    title: "The same kinds of event come in the same order",
    section: "5.1",
    effect: "change",
    onlyCompares: true,
    probe(lane, session) {
      const { stream } = session.on(lane);
      return stream ? { ...PASSED, similar: outlineOf(stream.events) } : NO_SOUND_STREAM;
    },
  },
  {
    id: "stream.resubscribe",
    title: "A task can be followed again after hanging up",
    section: "3.1.6",
    effect: "message",
    probe: resubscribe,
  },
];
