import { resolve } from "node:path";
import type { Declared } from "../object/declaration.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import { readFolderFile, readStdin } from "./files.ts";
import { type Found, find } from "./find.ts";
import { readManifests } from "./manifests.ts";
import type { SourceOptions } from "./options.ts";
import { readText } from "./text.ts";

export type { ChartCluster, HelmOptions, SourceOptions } from "./options.ts";

/** Whether a source is a program, which `loadSources` does not run. */
export function isProgram(source: string): boolean {
  return /\.[cm]?[jt]s$/i.test(source);
}

/**
 * The objects of files, folders, standard input (`-`), Kustomize folders and Helm charts, in the order given.
 * Throws one `LeadlineError` with the problems of them all.
 */
export async function loadSources(sources: string[], options: SourceOptions): Promise<Declared[]> {
  const cwd = resolve(options.cwd ?? ".");
  const problems: Problem[] = [];
  const report = (error: unknown): [] => {
    for (const problem of problemsOf(error)) problems.push(problem);
    return [];
  };

  const found = new Map<string, Found>();
  for (const source of sources) {
    try {
      for (const item of find(source, cwd, report)) if (!found.has(item.path)) found.set(item.path, item);
    } catch (error) {
      report(error);
    }
  }
  const objects: Declared[][] = [];
  for (const item of found.values()) objects.push(await load(item, options).catch(report));
  if (problems.length > 0) throw new LeadlineError(problems);
  return objects.flat();
}

async function load({ type, name, path }: Found, options: SourceOptions): Promise<Declared[]> {
  options.signal?.throwIfAborted();
  switch (type) {
    case "stdin":
      return readStdin(name, options.stdin);
    case "file":
      return readManifests(readText(path, name), name);
    case "folder-file":
      return readFolderFile(path, name);
    case "chart":
    case "reference":
      return renderChart(name, options);
    case "kustomization":
      return buildKustomization(name, options);
  }
}

/** The objects and hooks of a chart: a folder, an archive, `repository/name`, a URL, or a name in `helm.repo`. */
export async function renderChart(chart: string, _options: SourceOptions): Promise<Declared[]> {
  throw new LeadlineError({ code: "unsupported-source", message: "Charts are not read yet.", source: chart });
}

/** The objects that Kustomize builds from a folder. */
export async function buildKustomization(
  folder: string,
  _options: Pick<SourceOptions, "cwd" | "signal"> = {},
): Promise<Declared[]> {
  throw new LeadlineError({
    code: "unsupported-source",
    message: "Kustomize folders are not read yet.",
    source: folder,
  });
}
