import { resolve } from "node:path";
import { clusterScopedAmong } from "../kinds/scope.ts";
import type { Declared } from "../object/declaration.ts";
import { groupBy } from "../object/group.ts";
import { withValue } from "../object/path.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import { withSecretCopies } from "../object/secret-copies.ts";
import { controllerOwnedProblems } from "./controller-owned.ts";
import { withoutDuplicates } from "./duplicates.ts";
import { readFolderFile, readSourceText } from "./files.ts";
import { type FoundSource, find, isEmptyFolder } from "./find.ts";
import { withoutRelease } from "./helm/hooks.ts";
import { SourceBudget } from "./budget.ts";
import type { BuildOptions } from "./kustomize/build.ts";
import { LIMITS } from "./limits.ts";
import {
  type Command,
  type Patch,
  type HelmOptions,
  hasHelmOptions,
  mergeHelmOptions,
  type Source,
  type SourceOptions,
} from "./options.ts";
import type { PatchOptions } from "./patches/read.ts";
import { readStdinText, readText } from "./text.ts";

export type { ChartCluster, HelmOptions, Source, SourceOptions } from "./options.ts";

/** Whether a source is a program, which `loadSources` does not run. */
export function isProgram(source: string): boolean {
  return /\.[cm]?[jt]s$/i.test(source);
}

/** One file, chart or Kustomize folder of an `entry` in the list of sources, or its command. */
type ResolvedSource = (
  | FoundSource
  | { type: "command"; name: string; path: string; nested?: never; command: Command }
) & {
  entry: Source;
  helm?: HelmOptions;
};

/**
 * The objects of files, folders, standard input (`-`), Kustomize folders and Helm charts, in the order given.
 * Throws one `LeadlineError` with the problems of them all.
 */
export async function loadSources(sources: (string | Source)[], given: SourceOptions): Promise<Declared[]> {
  const options = { budget: new SourceBudget(), ...given };
  const problems: Problem[] = [];
  const report = (error: unknown): [] => {
    for (const problem of problemsOf(error)) problems.push(problem);
    return [];
  };
  const entries = sources.map((entry): Source => (typeof entry === "string" ? { source: entry } : entry));
  const parts = entries.flatMap((source) => {
    const found = resolveSource(source, options, report);
    // Alone, such a folder is refused later, for declaring no objects.
    if (found.length === 0 && sources.length > 1 && isEmptyFolder(source.source, options.cwd))
      problems.push(emptyFolder(source.source));
    return found;
  });
  const loaded: Declared[][] = [];
  const isHopeless = () => problems.at(-1)?.code === "sources-too-large" || problems.length > 10 * LIMITS.problems;
  for (const [{ patches = [] }, own] of groupBy(await withoutRepeats(parts, options), ({ entry }) => entry)) {
    const [ofEntry, known]: [Declared[][], number] = [[], problems.length];
    // A chart by itself is patched while it is rendered.
    const isOneChart = own.length === 1 && own.every(isChart);
    for (const part of own)
      if (!isHopeless()) ofEntry.push(await load(part, options, isOneChart ? patches : []).catch(report));
    const isDone = isOneChart || problems.length > known;
    loaded.push(isDone ? ofEntry.flat() : await patchObjects(ofEntry.flat(), patches, options).catch(report));
  }
  const objects = loaded.flat();
  if (!options.isForReference) problems.push(...controllerOwnedProblems(objects));
  if (problems.length > 0) throw new LeadlineError(problems);
  if ((hasHelmOptions(options.helm) || options.inlineValues) && !parts.some(isChart)) throw noChart();
  const distinct = withoutDuplicates(objects, options.namespace).map((one) =>
    one.release ? one : withoutRelease(one),
  );
  // The planner searches each object that changes. Hooks and notes, and what a saved plan keeps of a pipe, need it here.
  return parts.some((part) => isChart(part) || part.type === "stdin") ? withSecretCopies(distinct) : distinct;
}

/** The objects after a kustomization's `patches`, less those that a patch deleted. Each is changed in place. */
export async function patchObjects(objects: Declared[], patches: Patch[], options: PatchOptions): Promise<Declared[]> {
  if (patches.length === 0) return objects;
  const { applyPatches } = await import("./patches/apply.ts");
  return applyPatches(objects, await loadPatches(patches, options), options.signal);
}

async function loadPatches(patches: Patch[], options: PatchOptions) {
  return patches.length === 0 ? [] : (await import("./patches/read.ts")).readPatches(patches, options);
}

function isKustomization({ type }: Pick<ResolvedSource, "type">): boolean {
  return type === "kustomization";
}

function noKustomization(source: string): LeadlineError {
  const message = "Kustomize flags are given, but there is no Kustomize folder to take them. Leave them out.";
  return new LeadlineError({ code: "not-a-kustomization", message, source });
}

function isChart({ type }: Pick<ResolvedSource, "type">): boolean {
  return type === "chart" || type === "reference";
}

function noChart(source?: string): LeadlineError {
  const message = "Helm options are given, but there is no chart to take them. Name the chart, or leave them out.";
  return new LeadlineError({ code: "not-a-chart", message, ...(source && { source }) });
}

function emptyFolder(source: string): Problem {
  const message =
    "This folder is empty, so what it held before would be deleted. Check whether it is a submodule that is not checked out, or the output of a command that failed. If it is meant to be empty, put a .gitkeep file in it.";
  return { code: "empty-input", message, source };
}

function resolveSource(entry: Source, options: SourceOptions, report: (error: unknown) => []): ResolvedSource[] {
  const { source, command, helm: own, namespace, kustomizeFlags } = entry;
  if (command) return [{ type: "command", name: source, path: source, command, entry }];
  const helm = mergeHelmOptions(own, options.helm);
  try {
    // With a repository, a bare name is a chart's, even where a folder has that name too.
    const found: FoundSource[] =
      helm.repo && /^\w[\w-]*$/.test(source)
        ? [{ type: "reference", name: source, path: source }]
        : find(source, resolve(options.cwd ?? "."), report);
    if ((hasHelmOptions(own) || namespace) && !found.some(isChart)) throw noChart(source);
    if (kustomizeFlags?.length && !found.some(isKustomization)) throw noKustomization(source);
    return found.map((item) => ({ entry, ...item, ...(isChart(item) && { helm }) }));
  } catch (error) {
    return report(error);
  }
}

/** Leaves out what another part already brings: a repeat, a chart's values file, an overlay's base, and a Component. */
async function withoutRepeats(parts: ResolvedSource[], { cwd = "." }: SourceOptions): Promise<ResolvedSource[]> {
  const folders = parts.filter(isKustomization).map(({ path }) => path);
  const kustomize = parts.some(({ type, nested }) => type === "kustomization" && nested)
    ? await import("./kustomize/kustomization.ts")
    : undefined;
  const bases = new Set(kustomize && [...kustomize.basesOf(folders), ...folders.filter(kustomize.isComponent)]);
  const values = new Set(parts.flatMap(({ helm }) => helm?.values ?? []).map((file) => resolve(cwd, file)));
  // What a folder holds may be listed again, to give it options.
  const hasOptions = ({ entry }: ResolvedSource) => entry.patches?.length || entry.kustomizeFlags?.length;
  const singledOut = new Set(parts.filter(hasOptions).map(({ path }) => path));
  const kept = new Map<string, ResolvedSource>();
  for (const part of parts) {
    if (part.nested && (bases.has(part.path) || values.has(resolve(cwd, part.name)))) continue;
    if (part.nested && singledOut.has(part.path) && !hasOptions(part)) continue;
    // One chart may be deployed twice, as two releases, and one file with two lists of patches.
    const key = JSON.stringify([part.path, part.helm, part.entry.namespace, part.entry.patches?.[0]?.source]);
    if (!kept.has(key)) kept.set(key, part);
  }
  return [...kept.values()];
}

async function load(part: ResolvedSource, options: SourceOptions, chartPatches: Patch[]): Promise<Declared[]> {
  const { name, path, nested, helm, entry } = part;
  options.signal?.throwIfAborted();
  switch (part.type) {
    case "command":
      return readSourceText(
        await (await import("./command.ts")).readCommandOutput(part.command, name, options),
        name,
        options,
      );
    case "stdin":
      return readSourceText(await readStdinText(name, options.stdin), name, options);
    case "file":
      return nested ? readFolderFile(path, name, options) : readSourceText(readText(path, name), name, options);
    case "chart":
    case "reference": {
      const repo = part.type === "chart" ? undefined : helm?.repo;
      const namespace = entry.namespace ?? options.namespace;
      const objects = await renderChart(name, { ...options, namespace, helm: { ...helm, repo } }, chartPatches);
      return entry.namespace ? inNamespace(objects, entry.namespace) : objects;
    }
    case "kustomization":
      return buildKustomization(name, {
        ...options,
        kustomizeFlags: [...(entry.kustomizeFlags ?? []), ...(options.kustomizeFlags ?? [])],
      });
  }
}

/** As Helm does, this puts what names no namespace in the release's. A plan takes it off any other kind that has none. */
export function inNamespace(objects: Declared[], namespace: string): Declared[] {
  const isClusterScoped = clusterScopedAmong(objects.map(({ manifest }) => manifest));
  return objects.map((object) =>
    object.manifest.metadata.namespace || isClusterScoped(object.manifest)
      ? object
      : { ...object, manifest: withValue(object.manifest, ["metadata", "namespace"], namespace) },
  );
}

/** The objects and hooks of a chart: a folder, an archive, `repository/name`, a URL, or a name in `helm.repo`. */
export async function renderChart(chart: string, options: SourceOptions, patches: Patch[] = []): Promise<Declared[]> {
  const objects = await (await import("./helm/render.ts")).render(chart, options, await loadPatches(patches, options));
  options.budget?.spendObjects(objects, objects[0]?.origin.file ?? "the chart");
  return objects;
}

/** The objects that Kustomize builds from a folder. */
export async function buildKustomization(folder: string, options: BuildOptions = {}): Promise<Declared[]> {
  return (await import("./kustomize/build.ts")).build(folder, options);
}
