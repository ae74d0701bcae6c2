import type { FieldChange } from "../../object/field-change.ts";
import { entries, isObject, type Json } from "../../object/json.ts";
import type { Path } from "../../object/path.ts";
import { groupBy } from "../group.ts";
import { indented, type Line, textLine } from "../line.ts";
import { padded, widthOf } from "../wrap.ts";
import { linesOfField } from "./field.ts";
import { listOf, shortPath, stepName, stepsOf } from "./path.ts";

/** Values line up after names of up to this length. */
const WIDEST_NAME = 32;

/** Fields under their parents' paths. */
export function fieldLines(fields: FieldChange[], verbose: boolean): Line[] {
  const placed = fields.map((field) => {
    const path = stepsOf(field.path);
    const named = isVariableValue(field, path) ? path.slice(0, -1) : path;
    return { field, path, parent: shortPath(named.slice(0, -1)), name: stepName(named.at(-1) ?? "") };
  });
  return [...groupBy(placed, ({ parent }) => parent)].flatMap(([parent, group]) => {
    const widths = group.map(({ name }) => widthOf(name)).filter((width) => width <= WIDEST_NAME);
    const column = widths.reduce((a, b) => Math.max(a, b), 0);
    const lines = group.flatMap(({ field, path, name }) =>
      linesOfField(field, path, `${padded(name, column)}   `, verbose || isVital(field)),
    );
    return parent === "" ? lines : [textLine(0, parent, "quiet"), ...indented(lines, 1)];
  });
}

/** A changed `env[name=X].value` is said as a change of X. */
function isVariableValue({ change }: FieldChange, path: Path): boolean {
  const named = isObject(path.at(-2)) && listOf(path.slice(0, -1)) === "env";
  return change === "change" && named && path.at(-1) === "value";
}

/** What is never folded: the cause of a replace, what runs, and who may do what. */
export function isVital(field: FieldChange): boolean {
  if (field.forcesReplace !== undefined) return true;
  const path = stepsOf(field.path);
  if (["rules", "subjects", "roleRef", "aggregationRule"].some((key) => key === path[0])) return true;
  if (path.includes("openAPIV3Schema")) return false;
  return path.some(isImageKey) || holdsImage(field.before) || holdsImage(field.after);
}

function isImageKey(key: unknown): boolean {
  return typeof key === "string" && /^image(Name)?$|Image$/.test(key);
}

function holdsImage(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.some(holdsImage);
  return entries(value).some(([key, item]) => key !== "openAPIV3Schema" && (isImageKey(key) || holdsImage(item)));
}
