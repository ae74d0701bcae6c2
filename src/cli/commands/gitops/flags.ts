import type { Command } from "commander";
import type { RenderOptions } from "../../../gitops/app.ts";
import { collect } from "../../flags.ts";
import { interruptSignal } from "../../interrupt.ts";

export interface RenderFlags {
  offline?: boolean;
  repo?: string[];
  given?: string[];
}

export const ROOTS = ["[root...]", "files or folders with the top apps; they are looked for by default"] as const;

export function addRenderFlags(command: Command): Command {
  return command
    .option("--offline", "fetch nothing; an app that needs what is not cached is unknown")
    .option("--repo <url=folder>", "use a local folder in place of a Git, Helm or OCI repository", collect)
    .option("--given <file>", "objects that are in the cluster and not in git, such as cluster Secrets", collect);
}

export function renderOptions(roots: string[], { offline, repo, given }: RenderFlags): Omit<RenderOptions, "scratch"> {
  return { cwd: process.cwd(), roots, offline, repos: repo, given, signal: interruptSignal() };
}
