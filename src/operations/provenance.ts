/** What the history keeps of where an apply's manifests came from. */
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Declaration } from "../object/declaration.ts";
import { releasesIn } from "../object/release.ts";
import { runTool } from "../source/tool.ts";
import type { Provenance } from "../state/record.ts";
import type { ResolvedConfig } from "./config.ts";

export async function provenanceOf({ cwd }: ResolvedConfig, { objects }: Declaration): Promise<Provenance> {
  const charts = releasesIn(objects).map(({ chart, name, versions }) => ({ name: chart, ...versions, release: name }));
  // The sources may be in another checkout than the working directory. A chart from a repository is in none.
  const files = [...new Set(objects.map(({ origin }) => origin.file))].map((file) => resolve(cwd, file));
  const local = files.find((file) => existsSync(file));
  return { ...(await commitAt(local ? dirname(local) : cwd)), ...(charts.length > 0 && { charts }) };
}

/** Nothing without git, outside a checkout, or before its first commit. */
async function commitAt(folder: string): Promise<Provenance> {
  const status = ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no"];
  const outcome = await runTool("git", ["--no-optional-locks", "-c", "core.fsmonitor=false", ...status], {
    cwd: folder,
  });
  const text = outcome.type === "done" ? outcome.stdout : "";
  const commit = /^# branch\.oid ([\da-f]+)$/m.exec(text)?.[1];
  return commit ? { commit, ...(/^[^#\n]/m.test(text) && { uncommitted: true }) } : {};
}
