import { entries, equal, isObject, type Json, type JsonObject, own, parseJson, setOwn, stringifyJson } from "./json.ts";
import { LeadlineError } from "./problem.ts";

/**
 * One step into an object: a key, a position in a list, or the list entry that has the given fields.
 * In a list of plain values, the entry is named by `{ "": value }`.
 */
export type Step = string | number | JsonObject;
export type Path = readonly Step[];

const PLAIN_KEY = /^[\w$-]+$/;
const PLAIN_VALUE = /^[\w$./:@*+-]+$/;

/** `spec.containers[name=app].args[0]`, `metadata.labels["example.com/team"]`, `metadata.finalizers[=a]`. */
export function formatPath(path: Path): string {
  return path.map((step, index) => (index > 0 && isPlainKey(step) ? "." : "") + formatStep(step)).join("");
}

function isPlainKey(step: Step): step is string {
  return typeof step === "string" && PLAIN_KEY.test(step);
}

function formatStep(step: Step): string {
  if (isPlainKey(step)) return step;
  if (!isObject(step)) return `[${JSON.stringify(step)}]`;
  const word = (value: Json | undefined): string =>
    typeof value === "string" && PLAIN_VALUE.test(value) ? value : stringifyJson(value);
  return `[${Object.entries(step)
    .map(([key, value]) => `${key && word(key)}=${word(value)}`)
    .join(",")}]`;
}

const QUOTED = String.raw`"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"`;
const PAIR = String.raw`(${QUOTED}|[^=,\]"]*)=(${QUOTED}|[^,\]"]*)`;
const STEP = new RegExp(String.raw`\.?([^.[\]\s"]+)|\[(\d+|${QUOTED})\]|\[((?:${PAIR})(?:,${PAIR})*)\]`, "y");

/** Reads what `formatPath` writes. The fields that name a list entry come back as text. */
export function parsePath(text: string): Path {
  const unquote = (word = ""): string => (word.startsWith('"') ? (JSON.parse(word) as string) : word);
  const path: Step[] = [];
  for (STEP.lastIndex = 0; STEP.lastIndex < text.length; ) {
    const match = STEP.exec(text);
    if (!match) {
      const message = `${JSON.stringify(text)} is not a field path. Write one like spec.containers[name=app].image or metadata.labels["example.com/team"].`;
      throw new LeadlineError({ code: "invalid-path", message });
    }
    const [, key, literal, pairs = ""] = match;
    if (key !== undefined) path.push(key);
    else if (literal !== undefined) path.push(parseJson(literal.replace(/^0+(?=\d)/, "")) as string | number);
    else
      path.push(
        Object.fromEntries([...pairs.matchAll(new RegExp(PAIR, "g"))].map(([, k, v]) => [unquote(k), unquote(v)])),
      );
  }
  return path;
}

/** Compares naming fields by their spelling, so that a parsed `[port=80]` finds the number 80. */
function spelledAlike(a: Json | undefined, b: Json | undefined): boolean {
  if (typeof a === typeof b || typeof a === "object" || typeof b === "object") return equal(a, b);
  return a !== undefined && b !== undefined && String(a) === String(b);
}

/** Whether a list entry is the one that a step names. The server leaves out a naming field that is empty. */
export function matches(entry: Json | undefined, step: JsonObject): boolean {
  for (const key in step) if (!spelledAlike(key === "" ? entry : (own(entry, key) ?? ""), step[key])) return false;
  return true;
}

/** Whether a path leads through a list in which more than one entry has its key. */
export function namesSeveral(root: Json, path: Path): boolean {
  return path.some((step, depth) => {
    const list = valueAt(root, path.slice(0, depth));
    return isObject(step) && Array.isArray(list) && list.filter((entry) => matches(entry, step)).length > 1;
  });
}

function sameStep(a: Step, b: Step | undefined): boolean {
  if (!isObject(a) || !isObject(b)) return a === b;
  return Object.entries(a).every(([key, value]) => spelledAlike(value, own(b, key)));
}

/** Whether `path` is `ancestor` or lies below it. An ancestor's `[port=53]` covers `[port=53,protocol=UDP]`. */
export function isWithin(path: Path, ancestor: Path): boolean {
  return ancestor.length <= path.length && ancestor.every((step, index) => sameStep(step, path[index]));
}

/** What a path lies below, from the root down. */
export function parentsOf(path: Path): Path[] {
  return path.map((_, length) => path.slice(0, length));
}

export function childAt(value: Json | undefined, step: Step): Json | undefined {
  if (typeof step === "string") return own(value, step);
  if (!Array.isArray(value)) return undefined;
  return typeof step === "number" ? value[step] : value.findLast((entry) => matches(entry, step));
}

export function valueAt(value: Json | undefined, path: Path): Json | undefined {
  for (const step of path) value = childAt(value, step);
  return value;
}

/** A copy with `value` at `path`, or with nothing there for `undefined`. What is not on the path is shared. */
export function withValue<T extends Json | undefined>(root: T, path: Path, value: Json | undefined): T {
  if (value === undefined && valueAt(root, path) === undefined) return root;
  return rebuild(root, path, value) as T;
}

function rebuild(node: Json | undefined, path: Path, value: Json | undefined): Json | undefined {
  const step = path[0];
  const rest = path.slice(1);
  if (step === undefined) return value;
  if (typeof step === "string") {
    const copy: JsonObject = isObject(node) ? { ...node } : {};
    const child = rebuild(own(node, step), rest, value);
    if (child === undefined) delete copy[step];
    else setOwn(copy, step, child);
    return copy;
  }
  const list = Array.isArray(node) ? node : [];
  const chosen = (entry: Json, index: number): boolean => (isObject(step) ? matches(entry, step) : index === step);
  const changed = list.some(chosen)
    ? list.map((entry, index) => (chosen(entry, index) ? rebuild(entry, rest, value) : entry))
    : [...list, rebuild(isObject(step) ? step : undefined, rest, value)];
  return changed.filter((entry) => entry !== undefined);
}

export function without<T extends Json>(root: T, paths: readonly Path[]): T {
  for (const path of paths) root = withValue(root, path, undefined);
  return root;
}

/** Whether one path lies at or below the other. */
export function overlaps(a: Path, b: Path): boolean {
  return isWithin(a, b) || isWithin(b, a);
}

export function distinct(paths: Path[]): Path[] {
  return paths.length <= 1 ? paths : [...new Map(paths.map((path) => [formatPath(path), path])).values()];
}

/** The paths, by keys and positions, of the outermost values that pass a test. */
export function pathsWhere(value: Json, test: (value: Json, path: Path) => boolean, path: Path = []): Path[] {
  if (test(value, path)) return [path];
  const children: [string | number, Json][] = Array.isArray(value) ? [...value.entries()] : entries(value);
  return children.flatMap(([step, child]) => pathsWhere(child, test, [...path, step]));
}
