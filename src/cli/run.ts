import { Command } from "commander";
import { fail } from "./fail.ts";

/** Each module adds its command. Only the one that is asked for is loaded. */
const COMMANDS: Record<string, () => Promise<{ define(program: Command): void }>> = {
  plan: () => import("./commands/plan.ts"),
  apply: () => import("./commands/apply.ts"),
  destroy: () => import("./commands/destroy.ts"),
  rollback: () => import("./commands/rollback.ts"),
  output: () => import("./commands/output.ts"),
  init: () => import("./commands/init.ts"),
  types: () => import("./commands/types.ts"),
  audit: () => import("./commands/audit.ts"),
  import: () => import("./commands/import.ts"),
  sandbox: () => import("./commands/sandbox.ts"),
};

export async function run(args: string[], version: string): Promise<void> {
  // A reader that has seen enough, as `head` does, must not stop an apply half-way.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE") throw error;
    });
  }
  const program = new Command("leadline")
    .description("Deploy to Kubernetes with a plan that is true.")
    .version(version, "--version")
    .enablePositionalOptions()
    .showSuggestionAfterError();
  const asked = Object.entries(COMMANDS).filter(([name]) => name === args[0]);
  for (const [, load] of asked.length > 0 ? asked : Object.entries(COMMANDS)) (await load()).define(program);
  await program.parseAsync(args, { from: "user" }).catch(fail);
}
