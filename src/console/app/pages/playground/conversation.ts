import { isInterrupted, isTerminal } from "../../../../protocol/model.ts";
import type {
  Answers,
  Entrance,
  Judgement,
  Problem,
  ShownStatus,
  Step,
  WireMessage,
} from "../../../answers.ts";
import type { DraftPart, Requests } from "../../../requests.ts";
import { ask, follow, problemIn } from "../../server.ts";
import { addParts, type Entry, type Piece, Transcript } from "../../transcript.ts";

const MOST_WIRE_MESSAGES = 300;

export interface Attachment {
  readonly file: File;
  /** Empty to have it inferred from the content. */
  readonly mediaType: string;
}

export interface Draft {
  readonly text: string;
  readonly isJson: boolean;
  readonly attachments: readonly Attachment[];
  readonly metadata: string;
}

/** One message of the person's, and all that came of it. */
export interface Turn {
  readonly sent: readonly Piece[];
  readonly entries: Entry[];
  judgements: readonly Judgement[];
  over?: Entrance;
  status?: ShownStatus;
  problem?: Problem;
  /** Present while the answer is being read. */
  reading?: AbortController | undefined;
}

export type Reach = Omit<Requests["cancel"], "taskId">;

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^data:[^,]*,?/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function partsOf({ text, isJson, attachments }: Draft): Promise<DraftPart[]> {
  const files = attachments.map(async ({ file, mediaType }) => ({
    base64: await base64Of(file),
    filename: file.name,
    mediaType: mediaType.trim() || undefined,
  }));
  return [...(text ? [isJson ? { json: text } : { text }] : []), ...(await Promise.all(files))];
}

function piecesOf({ text, isJson, attachments }: Draft): Piece[] {
  const files = attachments.map(
    ({ file, mediaType }): Piece => ({
      kind: "raw",
      mediaType,
      filename: file.name,
      text: "",
      bytes: [file],
      size: file.size,
    }),
  );
  return [...addParts([], text ? [{ kind: isJson ? "data" : "text", content: text }] : []), ...files];
}

/** The turns of one context. It changes in place, and calls `onChange` to be drawn again. */
export class Conversation {
  readonly turns: Turn[] = [];
  readonly wire: (WireMessage & { readonly serial: number })[] = [];
  private contextId: string | undefined;
  /** The latest turn that the agent gave a task for. */
  private latest: Turn | undefined;
  private transcript = new Transcript();
  private readonly onChange: () => void;

  constructor(onChange: () => void) {
    this.onChange = onChange;
  }

  get isReading(): boolean {
    return this.turns.at(-1)?.reading !== undefined;
  }

  /** The task that has not ended, if there is one. */
  get open(): ShownStatus | undefined {
    const status = this.latest?.status;
    return status && !isTerminal(status.state) ? status : undefined;
  }

  /** The task that waits for the next message, if there is one. */
  get waiting(): ShownStatus | undefined {
    return this.open && isInterrupted(this.open.state) ? this.open : undefined;
  }

  /** Resolves to whether the agent took the message. */
  async send(draft: Draft, reach: Reach): Promise<boolean> {
    const reading = new AbortController();
    const turn: Turn = { sent: piecesOf(draft), entries: [], judgements: [], reading };
    const where = { taskId: this.waiting?.taskId, contextId: this.contextId };
    if (!where.taskId) {
      this.transcript = new Transcript();
      this.latest = undefined;
    }
    this.turns.push(turn);
    this.onChange();
    try {
      const request = { ...reach, ...where, parts: await partsOf(draft), metadata: draft.metadata.trim() };
      await follow("send", request, reading.signal, (news) => this.take(turn, news));
    } catch (error) {
      const stopped = { message: "You stopped waiting.", hint: "The agent may have got the message." };
      turn.problem = reading.signal.aborted ? stopped : problemIn(error);
    }
    turn.reading = undefined;
    this.onChange();
    return turn.status !== undefined || turn.problem === undefined;
  }

  /** Cancels the open task. Before the agent has named one, all that can be done is to stop waiting. */
  async cancel(reach: Reach): Promise<void> {
    const { open, latest } = this;
    if (!open || !latest) return this.hangUp();
    latest.status = await ask("cancel", { ...reach, taskId: open.taskId });
    this.onChange();
  }

  hangUp(): void {
    this.turns.at(-1)?.reading?.abort();
  }

  private take(turn: Turn, { over, wire, step, judgements }: Answers["send"]): void {
    if (over) turn.over = over;
    if (judgements) turn.judgements = judgements;
    if (step) this.takeStep(turn, step);
    if (wire) {
      const serial = (this.wire.at(-1)?.serial ?? 0) + 1;
      if (this.wire.push({ ...wire, serial }) > MOST_WIRE_MESSAGES) this.wire.shift();
    }
    this.onChange();
  }

  private takeStep(turn: Turn, step: Step): void {
    this.contextId = (step.status ?? step.message)?.contextId ?? this.contextId;
    const entry = this.transcript.add(step);
    if (entry?.type === "status") {
      // Events that were on their way do not undo a cancel.
      if (!turn.status || !isTerminal(turn.status.state)) turn.status = entry.status;
      this.latest = turn;
    } else if (entry) {
      const replaced = entry.type === "artifact" ? entry.replaces : undefined;
      const home = replaced && this.turns.findLast(({ entries }) => entries.includes(replaced));
      if (home) home.entries[home.entries.indexOf(replaced)] = entry;
      else turn.entries.push(entry);
    }
  }
}
