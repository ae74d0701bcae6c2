import { existsSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { mayBeReference } from "../find.ts";
import type { HelmOptions, Source } from "../options.ts";
import type { ChartEntry, SourceEntry } from "./shape.ts";

/** `folder` is the project's, from `cwd`. */
export function toSource(entry: SourceEntry, cwd: string, folder: string): Source {
  const respell = (path: string): string => (isAbsolute(path) || path.includes("://") ? path : join(folder, path));
  const locate = (name: string): string => {
    const remote = !existsSync(resolve(cwd, folder, name)) && mayBeReference(name, resolve(cwd, folder));
    return remote || name === "-" ? name : respell(name);
  };
  if (typeof entry === "string") return { source: locate(entry) };
  const { chart, values, set, ...rest } = entry;
  const helm = { ...rest, ...(values && { values: [values].flat().map(respell) }), ...(set && toPairs(set)) };
  return { source: rest.repo ? chart : locate(chart), helm };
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
