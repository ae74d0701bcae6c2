/** From the entries of a project file to sources. Each `folder` is the project's, from the working directory. */
import { existsSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { Path } from "../../object/path.ts";
import { mayBeReference } from "../find.ts";
import type { HelmOptions, Patch, Source } from "../options.ts";
import type { ChartEntry, PatchEntry, SourceEntry } from "./shape.ts";

/** The `file:line` of what lies at a path below the entry or the list that is being read. */
type PlaceOf = (below: Path) => string;

export function toSource(entry: SourceEntry, cwd: string, folder: string, at: PlaceOf): Source {
  const locate = (name: string): string => {
    const remote = !existsSync(resolve(cwd, folder, name)) && mayBeReference(name, resolve(cwd, folder));
    return remote || name === "-" ? name : respell(name, folder);
  };
  if (typeof entry === "string") return { source: locate(entry) };
  const patched = entry.patches && { patches: toPatches(entry.patches, folder, (below) => at(["patches", ...below])) };
  if ("command" in entry) {
    const [program = "", ...args] = entry.command;
    return { source: `${at([])} (${program})`, command: { program, args, folder }, ...patched };
  }
  if ("path" in entry) return { source: locate(entry.path), kustomizeFlags: entry.kustomizeFlags, ...patched };
  const { chart, values, set, namespace, patches: _, ...rest } = entry;
  const helm = { ...rest, ...toHelmValues({ values, set }, folder) };
  return { source: rest.repo ? chart : locate(chart), helm, ...(namespace && { namespace }), ...patched };
}

export function toPatches(entries: PatchEntry[], folder: string, at: PlaceOf): Patch[] {
  return entries.map(({ path, ...rest }, index) => ({
    ...rest,
    ...(path && { path: respell(path, folder) }),
    source: at([index]),
  }));
}

export function toHelmValues({ values, set }: Pick<ChartEntry, "values" | "set">, folder: string): HelmOptions {
  return { ...(values && { values: [values].flat().map((path) => respell(path, folder)) }), ...(set && toPairs(set)) };
}

function respell(path: string, folder: string): string {
  return isAbsolute(path) || path.includes("://") ? path : join(folder, path);
}

/** In a mapping each value has the type that YAML gave it, and text is taken whole, commas and all. */
function toPairs(set: NonNullable<ChartEntry["set"]>): HelmOptions {
  if (Array.isArray(set)) return { set };
  const pairs = Object.entries(set);
  return {
    set: pairs.flatMap(([key, value]) => (typeof value === "string" ? [] : [`${key}=${value}`])),
    setString: pairs.flatMap(([key, value]) =>
      typeof value === "string" ? [`${key}=${value.replace(/[\\,{]/g, "\\$&")}`] : [],
    ),
  };
}
