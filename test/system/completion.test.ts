// Presses Tab in each real shell, on a real terminal.
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { folderWith, PARLEY } from "../support/cli.ts";

it.each([
  ["bash --norc", "source <(parley completion bash)"],
  ["zsh -f", "source <(parley completion zsh)"],
  ["fish --no-config", "parley completion fish | source"],
])("%s completes commands, flags, choices and files", async (shell, setUp) => {
  const home = folderWith({
    parley: `#!/bin/sh\nexec "${process.execPath}" "${PARLEY}" "$@"\n`,
    "report.pdf": "",
  });
  chmodSync(join(home, "parley"), 0o755);
  const env = { HOME: home, PATH: `${home}:${process.env.PATH}`, SHELL: "/bin/sh" };
  const tmux = (...args: string[]) =>
    execFileSync("tmux", ["-S", join(home, "socket"), ...args], { cwd: home, env, encoding: "utf8" });
  const shows = (text: string) =>
    expect.poll(() => tmux("capture-pane", "-p"), { timeout: 25_000, interval: 200 }).toContain(text);
  tmux("new-session", "-d", "-x", "200", shell);
  onTestFinished(() => void tmux("kill-server"));

  tmux("send-keys", `${setUp}; echo rea''dy`, "Enter");
  await shows("ready");
  tmux("send-keys", "parley sen", "Tab", "hi --stre", "Tab", "-o te", "Tab", "--file rep", "Tab");
  await shows("parley send hi --stream -o text --file report.pdf");
});
