/** JSON pointers, by which both controllers name the fields that they ignore. */
import type { Json } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";
import { childAt, type Path, type Step, valueAt, withValue } from "../../object/path.ts";

/** Whether a number is a key or a position depends on the value that the pointer is read against. */
export function pathOfPointer(pointer: string, value: Json | undefined): Path | undefined {
  if (!pointer.startsWith("/")) return undefined;
  const path: Step[] = [];
  let here = value;
  for (const token of pointer.split("/").slice(1)) {
    const step =
      Array.isArray(here) && /^\d+$/.test(token) ? Number(token) : token.replaceAll("~1", "/").replaceAll("~0", "~");
    here = childAt(here, step);
    if (here === undefined) return undefined;
    path.push(step);
  }
  return path;
}

/** `manifest` with what `live` has at each of `paths`. */
export function withLiveValues(manifest: Manifest, live: Manifest, paths: Path[]): Manifest {
  return paths.reduce((rest, path) => withValue(rest, path, valueAt(live, path)), manifest);
}
