// Tasks and their events as text: `Label: value` lines, and blocks that a blank line closes.

import { mediaTypeOf } from "../parts/media-types.ts";
import { FileExtent } from "../parts/output/file-extent.ts";
import { formatBytes } from "../protocol/display.ts";
import {
  type Artifact,
  isSettled,
  type Part,
  type StreamResponse,
  type Task,
  type TaskState,
  type TaskStatus,
} from "../protocol/model.ts";
import { stateCell } from "./task-state.ts";
import { printField, printGap, printLine, printText } from "./terminal/output.ts";

/** Prints Parts as they come, joining the chunks of one text or file. */
export class PartPrinter {
  private open: { readonly first: Part; readonly extent: FileExtent } | undefined;
  private endsLine = false;
  private readonly isLabelled: boolean;

  constructor({ isLabelled = true } = {}) {
    this.isLabelled = isLabelled;
  }

  /** `label` heads a block of text. */
  add(part: Part, label = "Text"): void {
    if (!this.open?.extent.extend(part)) {
      this.end();
      this.open = { first: part, extent: new FileExtent(part) };
      this.endsLine = false;
      if (this.isLabelled && part.text !== undefined) printLine(["dim", `${label}:`]);
      if (this.isLabelled && part.data !== undefined) printLine(["dim", "Data:"]);
    }
    const text = part.data === undefined ? part.text : JSON.stringify(part.data, null, 2);
    if (!text) return;
    printText(text);
    this.endsLine = text.endsWith("\n");
  }

  end(): void {
    if (!this.open) return;
    const { first, extent } = this.open;
    this.open = undefined;
    if (first.raw === undefined && first.url === undefined) {
      if (!this.endsLine) printLine();
      if (this.isLabelled) printLine();
      return;
    }
    const facts = [mediaTypeOf(first), first.url ?? formatBytes(extent.size)].filter(Boolean).join(", ");
    printField("File", `${first.filename ?? "unnamed"} (${facts})`);
  }
}

export function printMessage({ parts }: { readonly parts: readonly Part[] }, label = "Message"): void {
  const printer = new PartPrinter();
  for (const part of parts) {
    printer.add(part, label);
    printer.end();
  }
}

function printIdentifiers({ id, contextId }: Pick<Task, "id" | "contextId">): void {
  printField("Task", id);
  printField("Context", contextId);
}

/** Prints a task's events as they come. A whole task is one event. */
export class EventPrinter {
  private readonly parts = new PartPrinter();
  private artifactId: string | undefined;
  private state: TaskState | undefined;

  print({ task, message, statusUpdate, artifactUpdate }: StreamResponse): void {
    if (artifactUpdate) {
      this.printArtifact(artifactUpdate.artifact, artifactUpdate.append);
      return;
    }
    this.end();
    if (message) {
      printField("Context", message.contextId);
      printMessage(message);
    } else if (task) {
      printIdentifiers(task);
      this.printStatus(task.status);
      for (const artifact of task.artifacts ?? []) this.printArtifact(artifact);
    } else {
      const { taskId: id, contextId, status } = statusUpdate;
      // Whoever saw only the tail of a stream still needs the ids in order to go on.
      if (isSettled(status.state)) printIdentifiers({ id, contextId });
      this.printStatus(status);
    }
  }

  end(): void {
    this.parts.end();
    this.artifactId = undefined;
  }

  private printStatus({ state, message }: TaskStatus): void {
    if (state !== this.state || isSettled(state)) printField("State", stateCell(state));
    this.state = state;
    if (message) printMessage(message);
  }

  private printArtifact(artifact: Artifact, isAppended = false): void {
    if (!isAppended || artifact.artifactId !== this.artifactId) {
      this.end();
      this.artifactId = artifact.artifactId;
      printGap();
      printField("Artifact", artifact.name || artifact.artifactId);
    }
    for (const part of artifact.parts) this.parts.add(part);
  }
}

export function printEvent(event: StreamResponse): void {
  const printer = new EventPrinter();
  printer.print(event);
  printer.end();
}
