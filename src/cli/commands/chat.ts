import { createInterface } from "node:readline";
import type { Client, SendOptions } from "../../client/client.ts";
import type { Reply } from "../../client/reply.ts";
import { stateName } from "../../protocol/display.ts";
import { isInterrupted, type Part } from "../../protocol/model.ts";
import type { AgentFlags } from "../agent-flags.ts";
import { EXIT, reportFailure } from "../failure.ts";
import type { PartFlag } from "../grammar/options.ts";
import { readStream } from "../outcome.ts";
import { aboutFlags, partsFrom } from "../parts-from-flags.ts";
import { type Session, withSession } from "../session.ts";
import { PartPrinter } from "../task-printer.ts";
import { remark } from "../terminal/output.ts";
import { paint } from "../terminal/text.ts";

type Thread = Pick<SendOptions, "taskId" | "contextId">;

const HELP = "/file <path> attaches a file to your next message, /new starts afresh, /quit or Ctrl-D leaves.";

/** Prints only what the agent says, as it says it. */
async function printSpeech(agent: Client, parts: Part[], thread: Thread): Promise<Reply> {
  const stream = agent.stream(parts, thread);
  const printer = new PartPrinter({ isLabelled: false });
  let hasSpoken = false;
  try {
    for await (const { message, statusUpdate, artifactUpdate } of stream) {
      if (!artifactUpdate?.append) printer.end();
      for (const part of (artifactUpdate?.artifact ?? message ?? statusUpdate?.status.message)?.parts ?? []) {
        printer.add(part);
        hasSpoken = true;
      }
    }
    const reply = await stream.reply();
    if (!hasSpoken) for (const part of reply.parts) printer.add(part);
    return reply;
  } finally {
    printer.end();
  }
}

class Conversation {
  exitCode: number = EXIT.success;
  private readonly session: Session;
  private readonly flags: AgentFlags;
  private thread: Thread;
  private attachments: { readonly flag: PartFlag; readonly parts: Part[] }[] = [];

  constructor(session: Session, flags: AgentFlags & Thread) {
    this.session = session;
    this.flags = flags;
    this.thread = { taskId: flags.taskId, contextId: flags.contextId };
  }

  async hear(line: string): Promise<void> {
    const path = /^\/file\s+(.+)/.exec(line)?.[1];
    if (path) {
      const flag: PartFlag = { kind: "file", value: path };
      this.attachments.push({ flag, parts: await partsFrom([flag]) });
      remark("Attached", path);
    } else if (line === "/new") {
      this.thread = {};
      this.attachments = [];
    } else if (line === "/help" || line === "/file") {
      remark("Help", HELP);
    } else if (line !== "") {
      const files = this.attachments.splice(0);
      const named: PartFlag[] = [{ kind: "text", value: line }, ...files.map(({ flag }) => flag)];
      await this.session
        .waitFor(() => this.say([{ text: line }, ...files.flatMap(({ parts }) => parts)]))
        .catch((error: unknown) => Promise.reject(aboutFlags(error, named)));
    }
  }

  /** The ids that carry this conversation on from another command. */
  describe(): string | undefined {
    const { taskId, contextId } = this.thread;
    return taskId ? `--task-id ${taskId}` : contextId && `--context-id ${contextId}`;
  }

  private async say(parts: Part[]): Promise<void> {
    const { task, message, state } = await this.exchange(parts);
    const taskId = isInterrupted(state) ? task?.id : undefined;
    this.thread = { taskId, contextId: (task ?? message).contextId ?? this.thread.contextId };
    if (state === "TASK_STATE_COMPLETED" || state === "TASK_STATE_INPUT_REQUIRED") return;
    remark("Task", `${task?.id} is ${stateName(state)}.`, "yellow");
    if (!taskId) this.exitCode = EXIT.taskUnsuccessful;
  }

  private exchange(parts: Part[]): Promise<Reply> {
    const { agent } = this.session;
    if (this.flags.output === "text") return printSpeech(agent, parts, this.thread);
    return readStream(agent.stream(parts, this.thread), this.flags, true);
  }
}

export function chat(flags: AgentFlags & Thread): Promise<number> {
  return withSession(flags, async (session) => {
    const conversation = new Conversation(session, flags);
    const isInteractive = Boolean(process.stdin.isTTY && process.stdout.isTTY);
    const output = isInteractive ? process.stdout : undefined;
    const lines = createInterface({ input: process.stdin, output, prompt: `${paint("cyan", ">")} ` });
    // Readline takes Ctrl-C for itself, and would go on waiting for the agent.
    lines.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
    if (isInteractive) remark("Talking to", `${session.agent.card.name}\n${HELP}`);

    let isPrompting = isInteractive;
    lines.once("close", () => {
      isPrompting = false;
    });
    if (isPrompting) lines.prompt();
    for await (const line of lines) {
      if (line.trim() === "/quit") break;
      await conversation.hear(line.trim()).catch((error: unknown) => {
        // A person can try again. A script's later lines would make no sense.
        if (!isInteractive) throw error;
        reportFailure(error, flags);
      });
      if (isPrompting) lines.prompt();
    }
    lines.close();
    const thread = conversation.describe();
    if (thread) remark("Carry on with", thread, "cyan");
    return isInteractive ? EXIT.success : conversation.exitCode;
  });
}
