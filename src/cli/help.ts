import type { Command } from "commander";

/**
 * The arguments to parse where help is asked for, as in `help sandbox up`. Left to itself, Commander follows `help` one
 * level down, and answers a name that is no command with the general help.
 */
export function withHelpResolved(program: Command, args: string[]): string[] {
  const path: string[] = [];
  let [command, isAsked] = [program, false];
  for (const word of args) {
    if (word.startsWith("-") || command.commands.length === 0) break;
    const child = command.commands.find((each) => each.name() === word);
    if (child) path.push((command = child).name());
    else if (word === "help") isAsked = true;
    // On its own, the name is reported as a typo.
    else return [...path, word];
  }
  return isAsked ? [...path, "--help"] : args;
}
