import { stateName } from "../protocol/display.ts";
import type { TaskState } from "../protocol/model.ts";
import type { Cell } from "./terminal/output.ts";
import type { Tone } from "./terminal/text.ts";

const TONES: Partial<Record<TaskState, Tone>> = {
  TASK_STATE_COMPLETED: "green",
  TASK_STATE_FAILED: "red",
  TASK_STATE_REJECTED: "red",
  TASK_STATE_CANCELED: "red",
  TASK_STATE_INPUT_REQUIRED: "yellow",
  TASK_STATE_AUTH_REQUIRED: "yellow",
};

export function stateCell(state: TaskState): Cell {
  return [TONES[state], stateName(state)];
}

export function stateNamed(name: string): TaskState {
  return `TASK_STATE_${name.toUpperCase().replace("-", "_")}` as TaskState;
}
