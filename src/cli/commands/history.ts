import { type Command, InvalidArgumentError, Option } from "commander";
import { addInspectFlags, type InspectFlags, inspectOptions, printResult } from "../inspect.ts";

interface Flags extends InspectFlags {
  revision?: number;
  compare?: { from?: number; to: number };
  verbose?: boolean;
}

const EXAMPLES = `
Examples:
  leadline history --stack shop -n shop
  leadline history --stack shop --revision 7
  leadline history --stack shop --compare 5..7
  leadline history --env prod --json`;

export function define(program: Command): void {
  const command = program
    .command("history")
    .option("--revision <number>", "print that revision's manifests, with secret values masked", parseRevision)
    .addOption(
      new Option("--compare <revisions>", "show what changed from OLD..NEW, or in one revision")
        .argParser(parseRange)
        .conflicts("revision"),
    )
    .option("-v, --verbose", "show what is otherwise folded");
  addInspectFlags(command)
    .description("list a stack's revisions, show one, or compare two")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

export function parseRevision(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("A revision is a number, as leadline history shows.");
}

function parseRange(text: string): Flags["compare"] {
  const [, from, to] = /^(?:([1-9]\d*)\.\.)?([1-9]\d*)$/.exec(text) ?? [];
  if (!to) throw new InvalidArgumentError("Write two revisions as 5..7, or one as 7.");
  return { from: from ? Number(from) : undefined, to: Number(to) };
}

async function run(program: string | undefined, flags: Flags): Promise<void> {
  const [{ compareRevisions, history, showRevision }, { renderComparison, renderHistory, renderRevision }] =
    await Promise.all([import("../../operations/history.ts"), import("../../report/history.ts")]);
  const options = inspectOptions(program, flags);
  const { revision, compare, verbose = false } = flags;
  if (revision) await printResult(flags, showRevision(options, revision), renderRevision);
  else if (compare)
    await printResult(flags, compareRevisions(options, compare), (found, style) =>
      renderComparison(found, { ...style, verbose }),
    );
  else await printResult(flags, history(options), renderHistory);
}
