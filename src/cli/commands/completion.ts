import { Argument, type Command } from "commander";
import { SCRIPTS } from "../completion/scripts.ts";
import { nodesOf } from "../completion/tree.ts";

const EXAMPLES = `
Examples:
  source <(leadline completion bash)
  leadline completion zsh > "\${fpath[1]}/_leadline"
  leadline completion fish > ~/.config/fish/completions/leadline.fish
  leadline completion powershell | Out-String | Invoke-Expression`;

export function define(program: Command): void {
  program
    .command("completion")
    .description("print a script that completes commands and flags in a shell")
    .addArgument(new Argument("<shell>", "the shell").choices(Object.keys(SCRIPTS)))
    .addHelpText("after", EXAMPLES)
    .action((shell: keyof typeof SCRIPTS) => void process.stdout.write(SCRIPTS[shell](nodesOf(program))));
}
