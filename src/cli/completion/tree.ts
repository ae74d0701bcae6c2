import type { Command } from "commander";

/** What can be typed after one command. */
export interface Node {
  /** The words that lead to it, each after a slash: `/sandbox/up`. The program's own is empty. */
  path: string;
  /** Its subcommands, or the choices of its argument. With none, files are offered. */
  words: Word[];
  flags: Flag[];
}

export interface Word {
  name: string;
  description: string;
}

export interface Flag extends Word {
  takesValue: boolean;
  choices: string[];
}

export function nodesOf(command: Command, path = ""): Node[] {
  const help = command.createHelp();
  const commands = help.visibleCommands(command).filter((child) => command.commands.includes(child));
  const choices = command.registeredArguments.flatMap(({ argChoices = [] }) => argChoices);
  const words = [
    ...commands.map((child) => ({ name: child.name(), description: help.subcommandDescription(child) })),
    ...choices.map((name) => ({ name, description: name })),
  ];
  const flags = help
    .visibleOptions(command)
    .flatMap(({ long, short, description, required, argChoices = [] }) =>
      [long, short].flatMap((name) => (name ? [{ name, description, takesValue: required, choices: argChoices }] : [])),
    );
  return [{ path, words, flags }, ...commands.flatMap((child) => nodesOf(child, `${path}/${child.name()}`))];
}
