import type { Command } from "commander";
import type { PlanOptions } from "../operations/options.ts";

export type RehearsalFlags = Pick<PlanOptions, "rehearse" | "kubernetes" | "readOnly" | "snapshot">;

export function addRehearsalFlags(command: Command): Command {
  return command
    .optionsGroup("Rehearsal flags:")
    .option("--rehearse", "also play the whole deploy on a local copy of the cluster")
    .option("--no-rehearse", "do not, though the project file says to")
    .option("--kubernetes <version>", "rehearse on this version, such as 1.34, in place of the cluster's")
    .optionsGroup("Options:");
}

/** For `plan`, which alone can do without the right to write. */
export function addReadOnlyFlags(command: Command): Command {
  return addRehearsalFlags(command)
    .option("--read-only", "send the cluster only GETs, and rehearse")
    .option("--snapshot <file>", "rehearse on a snapshot, and reach no cluster");
}

export function rehearsalOptions({ rehearse, kubernetes, readOnly, snapshot }: RehearsalFlags): RehearsalFlags {
  return { rehearse, kubernetes, readOnly, snapshot };
}
