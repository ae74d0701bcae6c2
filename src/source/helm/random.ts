/** Names the fields that differ between two renders of one template. */
import type { Declared } from "../../object/declaration.ts";
import { equal, isObject, type Json, own } from "../../object/json.ts";
import { formatPath, type Path } from "../../object/path.ts";

/** `template` is the template's text where it is at hand, to find the value that pins a field. */
export function withRandomNotes(first: Declared[], second: Declared[], template: string): Declared[] {
  return first.map((declared, index) => {
    const paths = differences(declared.manifest, second[index]?.manifest ?? declared.manifest, []);
    return paths.length === 0 ? declared : { ...declared, notes: paths.map((path) => note(path, declared, template)) };
  });
}

function differences(a: Json | undefined, b: Json | undefined, path: Path): Path[] {
  if (equal(a, b)) return [];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return a.flatMap((item, index) => {
      const name = own(item, "name");
      const step = typeof name === "string" && name === own(b[index], "name") ? { name } : index;
      return differences(item, b[index], [...path, step]);
    });
  }
  if (!isObject(a) || !isObject(b)) return [path];
  const keys = Object.keys(a);
  if (!equal(keys.toSorted(), Object.keys(b).sort())) return [path];
  return keys.flatMap((key) => differences(own(a, key), own(b, key), [...path, key]));
}

function note(path: Path, { origin }: Declared, template: string): string {
  const key = path.at(-1);
  const lines = template
    .split("\n")
    .filter((line) => typeof key === "string" && line.trimStart().startsWith(`${key}:`));
  const [value, ...others] = new Set(lines.flatMap((line) => line.match(/(?<=\.Values\.)[\w.]*\w/g) ?? []));
  const which =
    value && others.length === 0 ? `the chart's value ${value}` : `the value that ${origin.file} reads for it`;
  return `${formatPath(path)} is random at each render, so each plan changes it. To pin it, set ${which}.`;
}
