import type { Command } from "commander";
import { LeadlineError } from "../../object/problem.ts";
import { addSelectionFlags } from "../flags.ts";
import { addInspectFlags, type InspectFlags, inspectOptions, printProjectReport, printResult } from "../inspect.ts";

const EXAMPLES = `
Examples:
  leadline status --stack shop -n shop
  leadline status --env prod --json`;

export function define(program: Command): void {
  addSelectionFlags(addInspectFlags(program.command("status")))
    .description("show a stack's revision, its lock, and whether each object is ready")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(program: string | undefined, flags: InspectFlags): Promise<void> {
  const [{ status, statusIn }, { renderStatus }] = await Promise.all([
    import("../../operations/status.ts"),
    import("../../report/stacks.ts"),
  ]);
  const project = await printProjectReport(program, flags, statusIn, renderStatus);
  if (project?.problems.length) throw new LeadlineError(project.problems);
  if (!project) await printResult(flags, status(inspectOptions(program, flags)), renderStatus);
}
