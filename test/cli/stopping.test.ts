// Commands that stop short: at a refused file or link, or at Ctrl-C.

import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { folderWith, runParley, spawnParley } from "../support/cli.ts";
import { ELF } from "../support/files.ts";
import { PEER_CARD } from "../support/peer-basics.ts";
import { chunkEvent, jsonRpcAt, startScriptedAgent, taskIn } from "../support/scripted-agent.ts";

function taskLinking(url: string) {
  return {
    ...taskIn("COMPLETED"),
    artifacts: [{ artifactId: "a", parts: [{ url, filename: "report.txt" }] }],
  };
}

it("a disguised file is named, with its disguise and the news that it never left", async () => {
  const agent = await startScriptedAgent({}, { defaultInputModes: ["text/plain", "application/pdf"] });
  const cwd = folderWith({ "invoice.pdf": ELF });
  const sent = await runParley(["send", "-a", agent.url, "hi", "--file", "invoice.pdf"], { cwd });
  expect(sent.stderr).toMatch(
    /^Error: invoice\.pdf is a program .* Nothing was sent\.\nRule: part\.executable\n/,
  );
  const chatted = await runParley(["chat", "-a", agent.url], { cwd, input: "/file invoice.pdf\nhi\n" });
  expect(chatted.stderr).toContain("Error: invoice.pdf is a program");
  expect(agent.calls).toEqual([]);
});

it("Ctrl-C in a stream says how to follow the task, and ends the command by that signal", async () => {
  const agent = await startScriptedAgent({
    SendStreamingMessage: ({ events }) => events({ task: taskIn("WORKING") }, chunkEvent("half", false)),
  });
  const command = spawnParley(["send", "-a", agent.url, "--stream", "hi"]);
  await command.printed(/half/);
  const { stdout, stderr } = await command.stop("SIGINT");
  expect(stdout).toMatch(/half\n\n$/);
  expect(stderr).toContain(`parley task subscribe -a ${agent.url} t1`);
  expect(command.child.signalCode).toBe("SIGINT");
});

it("Ctrl-C in a download leaves no file", async () => {
  const server = createServer(async (request, response) => {
    response.setHeader("content-type", "application/json");
    if (request.url === "/report.txt") return void server.emit("download");
    if (request.method === "GET")
      return void response.end(JSON.stringify({ ...PEER_CARD, supportedInterfaces: [jsonRpcAt(url)] }));
    const { id } = (await json(request)) as { id: number };
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: taskLinking(`${url}/report.txt`) }));
  });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const command = spawnParley(["task", "download", "-a", url, "t1"]);
  await Promise.race([once(server, "download"), command.ended]);
  expect(readdirSync(command.cwd), command.output.stderr).toEqual(["report.txt"]);
  await command.stop("SIGINT");
  expect(readdirSync(command.cwd)).toEqual([]);
});

it("a link that may not be fetched is named by its file", async () => {
  const other = await startScriptedAgent({});
  const agent = await startScriptedAgent({ GetTask: ({ result }) => result(taskLinking(other.url)) });
  const { code, stderr } = await runParley(["task", "download", "-a", agent.url, "t1"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^Error: report\.txt has a URL .*\n.*\nHint: .*parley task get/);
});
