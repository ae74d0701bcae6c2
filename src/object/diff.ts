import { diffArrays } from "diff";
import { canonical, entries, equal, isObject, type Json, type JsonObject, own } from "./json.ts";
import type { Path, Step } from "./path.ts";
import { entryId, entryStep, fieldSchema, listKeys, type Schema } from "./schema.ts";

/** One difference, with its values as they are. An entry with no name is named by its position afterwards. */
export interface Difference {
  path: Path;
  change: "add" | "remove" | "change" | "move";
  before?: Json;
  after?: Json;
  /** A list entry's position before (a remove or a move) and afterwards (an add or a move). */
  from?: number;
  to?: number;
  /** The field that best tells apart the entry that it is in, where the path has only that entry's position. */
  entry?: [string, Json];
}

/** The differences between two values as a person would say them: list entries are matched by identity. */
export function diff(
  before: Json | undefined,
  after: Json | undefined,
  schema?: Schema,
  path: Path = [],
): Difference[] {
  if (equal(before, after)) return [];
  const old = before ?? emptyLike(after, schema, before);
  const next = after ?? emptyLike(before, schema, after);
  if (Array.isArray(old) && Array.isArray(next)) return diffLists(old, next, schema, path);
  if (isObject(old) && isObject(next)) return diffMaps(old, next, schema, path);
  if (before === undefined) return [{ path, change: "add", after }];
  return [after === undefined ? { path, change: "remove", before } : { path, change: "change", before, after }];
}

/** A first label or env var is one added entry, not an added collection. */
function emptyLike(other: Json | undefined, schema: Schema | undefined, missing: null | undefined): Json | undefined {
  if (missing === null) return null;
  if (Array.isArray(other) && other.length > 0 && listKeys(schema)) return [];
  return entries(other).length > 0 && schema?.additionalProperties ? {} : undefined;
}

function diffMaps(before: JsonObject, after: JsonObject, schema: Schema | undefined, path: Path): Difference[] {
  const keys = Object.keys(after).concat(Object.keys(before).filter((key) => !Object.hasOwn(after, key)));
  return keys
    .filter((key) => !equal(own(before, key), own(after, key)))
    .flatMap((key) => diff(own(before, key), own(after, key), fieldSchema(schema, key), [...path, key]));
}

function diffLists(before: Json[], after: Json[], schema: Schema | undefined, path: Path): Difference[] {
  const keys = [listKeys(schema), ["name"]].find((keys) => keys && [before, after].every((list) => names(list, keys)));
  const idOf = (entry: Json): string => (keys ? entryId(entry, keys) : canonical(entry));
  const stepTo = (entry: Json, index: number): Step => (keys ? entryStep(entry, keys) : index);
  const { stayed, moved } = align(before.map(idOf), after.map(idOf));
  if (!keys) pairEdited(before, after, stayed, moved);

  const paired = new Set([...stayed.values(), ...moved.values()]);
  const removed = before.flatMap((entry, from): Difference[] =>
    paired.has(from) ? [] : [{ path: [...path, stepTo(entry, from)], change: "remove", before: entry, from }],
  );
  const rest = after.flatMap((entry, to): Difference[] => {
    const at = [...path, stepTo(entry, to)];
    const from = stayed.get(to) ?? moved.get(to);
    if (from === undefined) return [{ path: at, change: "add", after: entry, to }];
    const inner = diff(before[from], entry, schema?.items, at);
    const mark = keys || inner.length === 0 ? undefined : markOf(before[from], entry, after);
    if (!moved.has(to)) return mark ? inner.map((difference) => ({ entry: mark, ...difference })) : inner;
    return [{ path: at, change: "move", from, to, ...(!keys && { after: entry }) }, ...inner];
  });
  return [...removed, ...rest];
}

/** Of an edited entry's short fields that stay as they were, the one that the fewest others in its list share. */
function markOf(before: Json | undefined, entry: Json, list: Json[]): [string, Json] | undefined {
  const sharers = ([key, value]: [string, Json]): number =>
    list.filter((other) => equal(own(other, key), value)).length;
  const isPlain = (value: Json): boolean =>
    [value].flat().every((item) => typeof item !== "object") && canonical(value).length <= 80;
  return entries(entry)
    .filter(([key, value]) => isPlain(value) && equal(own(before, key), value))
    .sort((a, b) => sharers(a) - sharers(b))[0];
}

/** Whether the keys tell all of a list's entries apart. */
function names(list: Json[], keys: string[]): boolean {
  const named = (entry: Json): boolean =>
    keys.some((key) => typeof (key ? (own(entry, key) ?? null) : entry) !== "object");
  return list.every(named) && new Set(list.map((entry) => entryId(entry, keys))).size === list.length;
}

/** For a position afterwards, the same entry's position before. */
type Pairs = Map<number, number>;

/** The most entries that kept their order stayed. Any other that is on both sides moved. */
function align(before: string[], after: string[]): { stayed: Pairs; moved: Pairs } {
  const [stayed, moved]: [Pairs, Pairs] = [new Map(), new Map()];
  let [from, to] = [0, 0];
  for (const run of diffArrays(before, after, { maxEditLength: 2000 }) ?? []) {
    for (let i = 0; i < run.count && !run.added && !run.removed; i++) stayed.set(to + i, from + i);
    if (!run.added) from += run.count;
    if (!run.removed) to += run.count;
  }
  const taken = new Set(stayed.values());
  const free = new Map<string, number[]>();
  for (const [index, id] of before.entries()) if (!taken.has(index)) free.set(id, [...(free.get(id) ?? []), index]);
  for (const [index, id] of after.entries()) {
    const source = stayed.has(index) ? undefined : free.get(id)?.shift();
    if (source !== undefined) moved.set(index, source);
  }
  return { stayed, moved };
}

/** Between two entries that stayed, a new entry that resembles a removed one is that entry, edited. */
function pairEdited(before: Json[], after: Json[], stayed: Pairs, moved: Pairs): void {
  const anchors = new Set(stayed.values());
  const taken = new Set(moved.values());
  let start = 0;
  for (const [to, entry] of after.entries()) {
    let best = stayed.get(to);
    if (best === undefined && !moved.has(to)) {
      const alone = (to === 0 || stayed.has(to - 1)) && (to === after.length - 1 || stayed.has(to + 1));
      const sole = alone && (start === before.length - 1 || anchors.has(start + 1));
      let highest = sole ? -1 : 0.49;
      for (let from = start; from < Math.min(before.length, start + 50) && !anchors.has(from); from++) {
        const score = taken.has(from) ? -1 : likeness(before[from], entry);
        if (score > highest) [best, highest] = [from, score];
      }
      if (best !== undefined) stayed.set(to, best);
    }
    if (best !== undefined) start = best + 1;
  }
}

/** From 0 to 1: the share of fields that two objects have in common, or whether two flags have one name. */
function likeness(a: Json | undefined, b: Json): number {
  if (typeof a === "string" && typeof b === "string") return a.split("=")[0] === b.split("=")[0] ? 1 : 0;
  const same = entries(b).filter(([key, value]) => equal(own(a, key), value)).length;
  return same / Math.max(1, entries(a).length, entries(b).length);
}
