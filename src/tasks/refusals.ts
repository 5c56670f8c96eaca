// The errors of a task's life cycle, in the words that callers read.
import { A2AError } from "../protocol/errors.ts";
import { isTerminal, type TaskState } from "../protocol/model.ts";

export function takesNoMessages(state: TaskState): A2AError {
  return new A2AError("UNSUPPORTED_OPERATION", `The task has ended (${state}) and takes no more messages.`, {
    hint: "Send the message with the task's contextId and no taskId, to start a new task in that context.",
  });
}

export function taskBusy(): A2AError {
  return new A2AError("UNSUPPORTED_OPERATION", "The task is at work on an earlier message.", {
    rule: "task.busy",
    hint: "Wait until it asks for input, or cancel it.",
  });
}

export function nothingToFollow(state: TaskState): A2AError {
  return new A2AError(
    "UNSUPPORTED_OPERATION",
    `The task has ended (${state}), so there is nothing to follow.`,
    {
      hint: "GetTask gives its result.",
    },
  );
}

export function notCancelable(state: TaskState): A2AError {
  const problem = isTerminal(state)
    ? "has already ended"
    : "has not been stopped by its agent, at least not yet";
  return new A2AError("TASK_NOT_CANCELABLE", `The task ${problem} (${state}).`);
}

export function outcomeUnknown(): A2AError {
  return new A2AError(
    "OUTCOME_UNKNOWN",
    "This message was sent before, and the agent may have acted on it.",
    {
      hint: "To run it again regardless, send it under a new messageId.",
    },
  );
}

export function interrupted(): A2AError {
  return new A2AError("UNAVAILABLE", "The server stopped while the agent was working on this task.", {
    rule: "task.interrupted",
    hint: "Some of the work may have been done. Send a new message to try again.",
  });
}

export function stoppedEarly(): A2AError {
  return new A2AError("INVALID_AGENT_RESPONSE", "The agent stopped before it had finished.");
}

export function wrongTask(): A2AError {
  return new A2AError("INVALID_AGENT_RESPONSE", "The agent sent an event of another task.");
}

export function reusedId(): A2AError {
  return new A2AError("INVALID_AGENT_RESPONSE", "The agent gave a new task the id of an earlier one.");
}
