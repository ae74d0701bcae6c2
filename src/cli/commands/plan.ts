import type { Command } from "commander";
import {
  addConsentFlags,
  addSourceFlags,
  addStackFlags,
  type ConsentFlags,
  choices,
  SOURCES,
  type SourceFlags,
  type StackFlags,
  sourceOptions,
  stackOptions,
  addSelectionFlags,
  type SelectionFlags,
  selectionOptions,
} from "../flags.ts";
import { addReadOnlyFlags, type RehearsalFlags, rehearsalOptions } from "../rehearsal-flags.ts";
import { interruptSignal } from "../interrupt.ts";
import { addFormatFlags, concludeWith, type FormatFlags, failAsJson } from "../show.ts";

type Flags = StackFlags &
  SelectionFlags &
  SourceFlags &
  ConsentFlags &
  RehearsalFlags &
  FormatFlags & { out?: string; detailedExitcode?: boolean };

const EXAMPLES = `
Examples:
  leadline plan k8s/ --stack shop -n shop
  leadline plan k8s/ --stack shop -n shop --read-only
  leadline plan stack.ts --out shop.plan
  leadline plan ./chart --stack shop --values prod.yaml --format markdown`;

export function define(program: Command): void {
  const command = program
    .command("plan")
    .description("show what an apply would do, as the API server confirms it")
    .argument(...SOURCES)
    .option("--out <file>", "save the plan for apply --plan")
    .option("--detailed-exitcode", "exit with 2 when there are changes")
    .addHelpText("after", EXAMPLES)
    .action(run);
  for (const add of [
    addFormatFlags,
    addStackFlags,
    addSelectionFlags,
    addSourceFlags,
    addConsentFlags,
    addReadOnlyFlags,
  ])
    add(command);
}

async function run(sources: string[], flags: Flags): Promise<void> {
  const { routePlan } = await import("../../operations/project/route.ts");
  const options = {
    ...stackOptions(flags),
    ...sourceOptions(sources, flags),
    ...choices(flags),
    ...rehearsalOptions(flags),
    out: flags.out,
  };
  const made = await routePlan({ ...options, ...selectionOptions(flags), signal: interruptSignal() })
    .then(async (route) => ("one" in route ? route.one({}) : route.several({})))
    .catch(failAsJson(flags));
  await concludeWith(made, flags);
}
