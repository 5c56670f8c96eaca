import { describe, expect, it } from "vitest";
import { folderWith, runParley, spawnParley } from "../support/cli.ts";
import { ELF, PDF } from "../support/files.ts";
import { chunkEvent, startScriptedAgent, statusEvent, taskIn } from "../support/scripted-agent.ts";
import { jsonLines, PEERS, usePeer } from "./support.ts";

describe.concurrent.each(PEERS)("against the %s agent", (kind) => {
  const peer = usePeer(kind);

  it("send prints the task and its text", async () => {
    expect(await peer.run(["send", "hello", "world"])).toEqual({
      code: 0,
      stdout: expect.stringMatching(
        /^Task: \S+\nContext: \S+\nState: completed\n\nArtifact: .+\nText:\nhello world\n\n$/,
      ),
      stderr: "",
    });
  });

  it("send keeps Parts in the order of their flags", async () => {
    const cwd = folderWith({ "a.pdf": PDF, "b.json": '\ufeff{"b":\r\n1}\r\n' });
    const flags =
      "--data b.json --text-part x --media-type text/markdown --file a.pdf --data - --data-part [2]";
    const { task } = await peer.json(["send", "first", ...flags.split(" "), "--transport", "rest"], {
      cwd,
      input: "7",
    });
    expect(task.artifacts[0].parts).toEqual([
      { text: "first" },
      { data: { b: 1 } },
      { text: "x", mediaType: "text/markdown" },
      { raw: PDF.toString("base64"), filename: "a.pdf", mediaType: "application/pdf" },
      { data: 7 },
      { data: [2] },
    ]);
  });

  it("send --stream gives one event to a line, over gRPC", async () => {
    const flags = ["--stream", "-o", "json", "--transport", "grpc", "--metadata", '{"chunks":3}'];
    const events = jsonLines((await peer.run(["send", "-", ...flags], { input: "piped" })).stdout);
    expect(events[0]).toHaveProperty("task");
    expect(events.flatMap((event) => event.artifactUpdate?.artifact.parts ?? [])).toEqual(
      Array(3).fill({ text: "piped" }),
    );
    expect(events.at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
  });

  it("chat keeps one context, and prints only what the agent says", async () => {
    const cwd = folderWith({ "a.pdf": PDF });
    const { code, stdout } = await peer.run(["chat"], {
      cwd,
      input: "one\r\n\n/file a.pdf\ntwo\n/quit\nthree\n",
    });
    expect({ code, stdout }).toEqual({
      code: 0,
      stdout: expect.stringMatching(/^one\ntwo\nFile: a\.pdf .+\n$/),
    });
    const events = jsonLines(
      (await peer.run(["chat", "-o", "jsonl"], { input: "one\ntwo\n/new\nthree" })).stdout,
    );
    const [first, second, third] = events.flatMap(({ task }) => task?.contextId ?? []);
    expect(second).toBe(first);
    expect(third).not.toBe(first);
  });
});

describe.concurrent("a task's outcome", () => {
  const peer = usePeer("sdk");

  it("is exit code 6 when it failed", async () => {
    expect(await peer.run(["send", "fail"])).toMatchObject({
      code: 6,
      stdout: expect.stringContaining("It failed"),
    });
  });

  it("is a Message when there is no task", async () => {
    expect(await peer.run(["send", "reply"])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Message:\nA reply\n"),
    });
  });

  it("is a command to answer with, when it needs input", async () => {
    const asked = await peer.run(["send", "ask"]);
    expect(asked).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("input-required\nMessage:\nWhat next?"),
    });
    const [, taskId = ""] = /parley send -a \S+ --task-id (\S+) 'your answer'/.exec(asked.stderr) ?? [];
    const { task } = await peer.json(["send", "--task-id", taskId, "this"]);
    expect(task).toMatchObject({ id: taskId, status: { state: "TASK_STATE_COMPLETED" } });
  });

  it("is carried on by chat", async () => {
    const events = jsonLines((await peer.run(["chat", "-o", "jsonl"], { input: "ask\nthis\n" })).stdout);
    expect(new Set(events.flatMap(({ statusUpdate }) => statusUpdate?.taskId ?? [])).size).toBe(1);
    expect(events.at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
  });

  it("is a refusal that names the file, when a Part is disguised", async () => {
    expect(await peer.run(["send", "hi", "--file", "a.pdf"], { cwd: folderWith({ "a.pdf": ELF }) })).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/^Error: a\.pdf is a program.*\nRule: part\.executable\nHint: /),
    });
  });
});

describe("with an agent that holds its stream open", () => {
  it("text is printed as it arrives", async () => {
    let finish = () => {};
    const agent = await startScriptedAgent({
      SendStreamingMessage(exchange) {
        exchange.events({ task: taskIn("WORKING") }, chunkEvent("so far", false));
        finish = () => exchange.events(chunkEvent(", so good"), statusEvent("COMPLETED")).end();
      },
    });
    const command = spawnParley(["send", "-a", agent.url, "--stream", "go"]);
    await command.printed(/so far/);
    finish();
    expect((await command.ended).stdout).toMatch(
      /Text:\nso far, so good\n\nTask: t1\nContext: c1\nState: completed\n$/,
    );
  });

  it("--timeout exits with 5 and does not lose the task", async () => {
    const agent = await startScriptedAgent({
      SendStreamingMessage: ({ events }) => events({ task: taskIn("WORKING") }),
    });
    const { code, stdout } = await runParley([
      "send",
      "-a",
      agent.url,
      "go",
      "--timeout",
      "4s",
      "-o",
      "json",
    ]);
    expect(code).toBe(5);
    expect(JSON.parse(stdout).error).toMatchObject({
      code: "A2ACLI_ERR_TIMEOUT",
      metadata: { taskId: "t1" },
    });
  });
});
