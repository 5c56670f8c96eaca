import { Argument, Command } from "commander";

// Each script asks `parley completion <shell> -- <words so far>`, so it never falls behind the commands.
const SCRIPTS = {
  bash: `_parley() {
  local IFS=$'\\n'
  COMPREPLY=($(parley completion bash -- "\${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _parley parley
`,
  zsh: `#compdef parley
_parley() {
  local -a found
  found=(\${(f)"$(parley completion zsh -- "\${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _parley parley
`,
  fish: `function __parley
  set -l word (commandline -ct)
  parley completion fish -- (commandline -opc)[2..] "$word"; or __fish_complete_path "$word"
end
complete -c parley -f -a '(__parley)'
`,
};

/** What could stand in place of the last word. */
function candidates(program: Command, words: readonly string[]): readonly string[] {
  let command = program;
  for (const word of words.slice(0, -1)) {
    command = command.commands.find((inner) => inner.name() === word) ?? command;
  }
  const previous = words.at(-2);
  const option = command.options.find(({ long, short }) => previous && [long, short].includes(previous));
  if (option?.required) return option.argChoices ?? [];
  const help = command.createHelp();
  if (words.at(-1)?.startsWith("-")) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  const names = help.visibleCommands(command).map((inner) => inner.name());
  return command.registeredArguments[0]?.argChoices ?? names;
}

export function completion(): Command {
  return new Command("completion")
    .description("print a shell's completion script")
    .addArgument(new Argument("<shell>", "the shell").choices(Object.keys(SCRIPTS)))
    .allowExcessArguments()
    .addHelpText(
      "after",
      `
Add the line for your shell to its start-up file:
  source <(parley completion bash)
  source <(parley completion zsh)
  parley completion fish | source`,
    )
    .action((shell: keyof typeof SCRIPTS, _, command: Command) => {
      const words = command.args.slice(1);
      if (words.length === 0) return void process.stdout.write(SCRIPTS[shell]);
      const found = candidates(command.parent ?? command, words).filter((word) =>
        word.startsWith(words.at(-1) ?? ""),
      );
      process.stdout.write(found.map((word) => `${word}\n`).join(""));
      process.exitCode = found.length > 0 ? 0 : 1;
    });
}
