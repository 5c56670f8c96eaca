// What the cases of one check share: the agent's card, and what earlier cases have learnt.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { acceptsMediaType, inputModesOf } from "../parts/media-types.ts";
import {
  type AgentCard,
  isSettled,
  type Message,
  type Part,
  type SendMessageRequest,
  type StreamResponse,
  type Task,
} from "../protocol/model.ts";
import type { Answer, Capture, Lane } from "./lane.ts";
import type { Observation } from "./observation.ts";
import type { Settings } from "./settings.ts";

export interface Case {
  readonly id: string;
  readonly title: string;
  readonly section: string;
  /** `message` sends at most one message on each interface, and `change` could alter a task or needs one of ours. */
  readonly effect?: "message" | "change";
  /** A2A 0.3 has no such rule. */
  readonly isNew?: boolean;
  /** It proves nothing on one interface alone. */
  readonly onlyCompares?: boolean;
  /** It calls without credentials. */
  readonly asStranger?: boolean;
  /** Runs once before the probes, which then run together. */
  prepare?(session: Session): Promise<void>;
  probe(lane: Lane, session: Session): Promise<Observation> | Observation;
}

export interface Sent {
  readonly message: Message;
  readonly task: Task | undefined;
}

/** What has been learnt about one interface. */
export interface Notes {
  /** Why nothing more is asked of it. */
  unusable?: string;
  /** Why no more messages are sent to it. */
  declinesMessages?: string;
  /** Its first task did not settle in time, so no other is waited for. */
  isSlow?: boolean;
  greeting?: Sent;
  empties?: Sent;
  file?: Sent;
  /** A stream that kept the rules, and how it compared with its task before that was tidied away. */
  stream?: { readonly events: readonly StreamResponse[]; readonly stored: Observation };
  missingTask?: Answer<Task>;
  /** Replies whose spelling the last cases look at. */
  readonly captures: Capture[];
}

const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;

export class Session {
  readonly card: AgentCard;
  readonly settings: Settings;
  /** An id that no task has. It is the same on every interface, so that the errors can be compared. */
  readonly missingId = randomUUID();
  /** The task that is read through every interface, as the interface that made it first showed it. */
  subject: { readonly lane: Lane; readonly task: Task } | undefined;
  private readonly notes: Map<Lane, Notes>;

  constructor(card: AgentCard, settings: Settings, lanes: readonly Lane[]) {
    this.card = card;
    this.settings = settings;
    this.notes = new Map(lanes.map((lane) => [lane, { captures: [] }]));
  }

  /** Those that still answer, in the card's order. */
  get lanes(): Lane[] {
    return [...this.notes].flatMap(([lane, { unusable }]) => (unusable ? [] : lane));
  }

  on(lane: Lane): Notes {
    return this.notes.get(lane) ?? { captures: [] };
  }

  takes(mediaType: string): boolean {
    return acceptsMediaType(inputModesOf(this.card), mediaType);
  }

  /** The text as a Part that the card allows. */
  say(text: string = this.settings.text): Part {
    return this.takes("text/plain") || !this.takes("application/json") ? { text } : { data: { text } };
  }

  /** It does not wait, so that the task's id is known and the task can be canceled. */
  request(members: Partial<Message> = {}): SendMessageRequest {
    return {
      message: { messageId: randomUUID(), role: "ROLE_USER", parts: [this.say()], ...members },
      configuration: { returnImmediately: true },
    };
  }

  /** Polls until the task's state is one that `isReached` wants, or time is up. It gives the last answer. */
  async poll(lane: Lane, id: string, isReached = isSettled, limitMs = lane.timeoutMs): Promise<Answer<Task>> {
    const deadline = performance.now() + limitMs;
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      const answer = await lane.ask("getTask", { id });
      if (answer.error || isReached(answer.value.status.state) || performance.now() >= deadline)
        return answer;
      await sleep(pause);
    }
  }
}
