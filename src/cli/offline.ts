import type { Command } from "commander";
import { addSourceFlags, type SourceFlags, type StackFlags } from "./flags.ts";

export type OfflineFlags = Pick<StackFlags, "stack" | "namespace" | "project" | "env"> & SourceFlags;

/** For a command that reads sources and reaches none of the user's clusters. */
export function addOfflineFlags(command: Command): Command {
  return addSourceFlags(
    command
      .optionsGroup("Stack:")
      .option("--stack <name>", "the stack's name, which is also a chart's release name")
      .option("-n, --namespace <name>", "the stack's namespace")
      .option("--project <file>", "the project file, in place of ./leadline.yaml")
      .option("--env <name>", "one of the project file's environments"),
  );
}
