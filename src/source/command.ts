/** A source that is what a command prints. */
import { resolve } from "node:path";
import { LeadlineError } from "../object/problem.ts";
import type { Command, SourceOptions } from "./options.ts";
import { runTool } from "./tool.ts";

/** `name` is how messages call the command. They leave out its arguments, which may hold secrets. */
export async function readCommandOutput(
  { program, args, folder }: Command,
  name: string,
  { cwd = ".", signal }: Pick<SourceOptions, "cwd" | "signal">,
): Promise<string> {
  const [from, isPath] = [resolve(cwd, folder), /[\\/]/.test(program)];
  const outcome = await runTool(isPath ? resolve(from, program) : program, args, { cwd: from, signal });
  if (outcome.type === "done") return outcome.stdout;
  const lack = isPath ? "There is no such program. Check its path" : "It is not on the PATH. Install it";
  const message =
    outcome.type === "failed"
      ? `This command failed, so nothing that it printed is used: ${outcome.reason.split("\n").slice(-20).join("\n")}`
      : `This command cannot be run. ${lack}, and give each of its arguments as an entry of its own.`;
  throw new LeadlineError({ code: "command-failed", message, source: name });
}
