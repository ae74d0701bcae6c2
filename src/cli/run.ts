import { Command } from "commander";
import { fail } from "./fail.ts";

/** Each module adds its command. Only the one that is asked for is loaded. */
const COMMANDS: Record<string, () => Promise<{ define(program: Command): void }>> = {
  init: () => import("./commands/init.ts"),
  types: () => import("./commands/types.ts"),
  audit: () => import("./commands/audit.ts"),
  import: () => import("./commands/import.ts"),
  sandbox: () => import("./commands/sandbox.ts"),
};

export async function run(args: string[], version: string): Promise<void> {
  const program = new Command("leadline")
    .description("Deploy to Kubernetes with a plan that is true.")
    .version(version, "--version")
    .enablePositionalOptions()
    .showSuggestionAfterError();
  const asked = Object.entries(COMMANDS).filter(([name]) => name === args[0]);
  for (const [, load] of asked.length > 0 ? asked : Object.entries(COMMANDS)) (await load()).define(program);
  await program.parseAsync(args, { from: "user" }).catch(fail);
}
