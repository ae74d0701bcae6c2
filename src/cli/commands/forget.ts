import type { Command } from "commander";
import type { OnProgress } from "../../apply/progress.ts";
import { type ClusterSelector, clusterSelector, inlineCommand, withClusterFlags } from "../../io/printed-command.ts";
import { count } from "../../object/words.ts";
import type { Forgotten } from "../../operations/forget.ts";
import { printable } from "../../report/printable.ts";
import { addInspectFlags, type InspectFlags, inspectOptions, printResult } from "../inspect.ts";
import { askYesOrNo } from "../prompt.ts";

const SUMMARY = "let go of a stack, and leave its objects running";
const ABOUT = "Its record, its history and its field manager go, so that Helm or kubectl can take the objects over.";

const EXAMPLES = `
Examples:
  leadline forget --stack shop -n shop
  leadline forget --env prod --yes`;

export function define(program: Command): void {
  addInspectFlags(program.command("forget").option("-y, --yes", "go ahead without asking"))
    .summary(SUMMARY)
    .description(`${SUMMARY}\n\n${ABOUT}`)
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(program: string | undefined, flags: InspectFlags & { yes?: boolean }): Promise<void> {
  const { forget } = await import("../../operations/forget.ts");
  const options = inspectOptions(program, flags);
  const confirm = (objects: number): Promise<boolean> =>
    askYesOrNo(
      `This deletes the stack's record and its history, and leaves ${count(objects, "object")} in place.`,
      "Go ahead?",
      { json: flags.json, signal: options.signal },
    );
  const onProgress: OnProgress = (event) => {
    if (event.type === "locked") console.error(`Waiting for the lock, which ${printable(event.holder)} holds.`);
  };
  await printResult(flags, forget({ ...options, onProgress, ...(!flags.yes && { confirm }) }), (forgotten) =>
    outcome(forgotten, clusterSelector(options)),
  );
}

function outcome(
  { stack, namespace, objects, releases, releasesUnknown }: Forgotten,
  selector: ClusterSelector,
): string {
  const upgrade = (...words: string[]): string =>
    inlineCommand(withClusterFlags(["helm", "upgrade", "--install", ...words, "--no-hooks"], selector));
  const lines = [
    `Stack ${stack} in namespace ${namespace} is forgotten. It leaves ${count(objects.length, "object")} in place.`,
    ...releases.map(
      ({ name, namespace, chart }) =>
        `To hand the chart ${chart} to Helm, run ${upgrade(name, "CHART", "-n", namespace)} with the same values.`,
    ),
    ...(releases.length > 0
      ? ["Without --no-hooks, Helm runs the install hooks again, which may replace a password."]
      : []),
    ...(releasesUnknown
      ? ["If a chart made them, Helm takes them over with the flags --take-ownership and --no-hooks."]
      : []),
  ];
  return lines.map((line) => `${printable(line)}\n`).join("");
}
