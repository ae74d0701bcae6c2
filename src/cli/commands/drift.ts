import type { Command } from "commander";
import { LeadlineError } from "../../object/problem.ts";
import { addSelectionFlags } from "../flags.ts";
import { addInspectFlags, type InspectFlags, inspectOptions, printProjectReport, printResult } from "../inspect.ts";

const SUMMARY = "show what differs from the last apply, and who changed it";
const ABOUT = "It only reads. Exit status: 0 no drift, 2 drift, 1 not everything was checked.";

const EXAMPLES = `
Examples:
  leadline drift --stack shop -n shop
  leadline drift --env prod --json`;

export function define(program: Command): void {
  addSelectionFlags(addInspectFlags(program.command("drift")))
    .summary(SUMMARY)
    .description(`${SUMMARY}\n\n${ABOUT}`)
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(program: string | undefined, flags: InspectFlags): Promise<void> {
  const [{ drift, driftIn }, { renderDrift }] = await Promise.all([
    import("../../operations/drift.ts"),
    import("../../report/drift.ts"),
  ]);
  const project = await printProjectReport(program, flags, driftIn, renderDrift);
  const reports = project?.stacks ?? [await printResult(flags, drift(inspectOptions(program, flags)), renderDrift)];
  const problems = [...(project?.problems ?? []), ...reports.flatMap((report) => report.problems)];
  if (problems.length > 0) throw new LeadlineError(problems);
  if (reports.some(({ objects }) => objects.length > 0)) process.exitCode = 2;
}
