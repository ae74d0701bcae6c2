import { canonical, entries, isObject, type Json, type JsonObject, own, parseJson } from "./json.ts";
import { childAt, matches, type Path, type Step } from "./path.ts";
import { entryStep, fieldSchema, isAtomic, listKeys, propertySchema, type Schema } from "./schema.ts";

/** A set of field paths as a tree. It is what `managedFields` spells as `fieldsV1`, and is keyed the same way. */
export interface FieldSet {
  /** Whether the path to here is itself in the set, and not only on the way to others. */
  readonly member: boolean;
  readonly children: ReadonlyMap<string, FieldSet>;
}

export const NO_FIELDS: FieldSet = { member: false, children: new Map() };
const LEAF: FieldSet = { member: true, children: new Map() };

function keyOfStep(step: Step): string {
  if (typeof step === "string") return `f:${step}`;
  if (typeof step === "number") return `i:${step}`;
  return "" in step ? `v:${canonical(step[""])}` : `k:${canonical(step)}`;
}

const parsedSteps = new Map<string, Step>();

function stepOfKey(key: string): Step {
  let step = parsedSteps.get(key);
  if (step === undefined) {
    const value = key.startsWith("f:") ? key.slice(2) : parseJson(key.slice(2));
    step = key.startsWith("v:") ? { "": value } : (value as Step);
    if (parsedSteps.size > 10_000) parsedSteps.clear();
    parsedSteps.set(key, step);
  }
  return step;
}

export function parseFields(fieldsV1: Json | undefined, isRoot = true): FieldSet {
  const keys = isObject(fieldsV1) ? Object.keys(fieldsV1) : [];
  if (keys.length === 0) return isRoot ? NO_FIELDS : LEAF;
  const children = new Map<string, FieldSet>();
  for (const key of keys) {
    if (key === ".") continue;
    children.set(key.startsWith("f:") ? key : keyOfStep(stepOfKey(key)), parseFields(own(fieldsV1, key), false));
  }
  return { member: !isRoot && children.size < keys.length, children };
}

export function toFieldsV1({ member, children }: FieldSet): JsonObject {
  const below = Object.fromEntries([...children].map(([key, child]) => [key, toFieldsV1(child)]));
  return member && children.size > 0 ? { ".": {}, ...below } : below;
}

/** The fields that applying `value` would own. */
export function fieldsOf(value: Json, schema: Schema | undefined, member = false): FieldSet {
  if (isAtomic(value, schema)) return LEAF;
  const children = new Map<string, FieldSet>();
  if (Array.isArray(value)) {
    const keys = listKeys(schema) ?? [];
    for (const entry of value) {
      const key = keyOfStep(entryStep(entry, keys));
      const fields = fieldsOf(keys[0] === "" ? null : entry, schema?.items, true);
      children.set(key, union([children.get(key) ?? NO_FIELDS, fields]));
    }
    return { member, children };
  }
  for (const [key, child] of entries(value)) {
    const fields = fieldsOf(child, fieldSchema(schema, key), !propertySchema(schema, key));
    if (!isEmpty(fields)) children.set(keyOfStep(key), fields);
  }
  return { member: member || entries(value).length === 0, children };
}

export function fieldsAt(paths: Path[]): FieldSet {
  if (paths.length === 0) return NO_FIELDS;
  const wrap = (child: FieldSet, step: Step): FieldSet => ({
    member: false,
    children: new Map([[keyOfStep(step), child]]),
  });
  return union(paths.map((path) => path.reduceRight(wrap, LEAF)));
}

export function isEmpty(set: FieldSet): boolean {
  return !set.member && set.children.size === 0;
}

export function union(all: FieldSet[]): FieldSet {
  const sets = all.filter((set) => !isEmpty(set));
  return sets.length <= 1 ? (sets[0] ?? NO_FIELDS) : unionOfSeveral(sets);
}

function unionOfSeveral(sets: FieldSet[]): FieldSet {
  const children = new Map<string, FieldSet>();
  for (const [key, child] of sets.flatMap((set) => [...set.children])) {
    const earlier = children.get(key);
    children.set(key, earlier ? union([earlier, child]) : child);
  }
  return { member: sets.some((set) => set.member), children };
}

export function filterFields(set: FieldSet, keep: (path: Path) => boolean, path: Path = []): FieldSet {
  const children = new Map<string, FieldSet>();
  for (const [key, child] of set.children) {
    const kept = filterFields(child, keep, [...path, stepOfKey(key)]);
    if (!isEmpty(kept)) children.set(key, kept);
  }
  return { member: set.member && keep(path), children };
}

/** The part of a set at and below a path; nothing when it has no field there. */
export function subset(set: FieldSet | undefined, path: Path): FieldSet | undefined {
  for (const step of path) set = set?.children.get(keyOfStep(step));
  return set;
}

export function branches(set: FieldSet): [Step, FieldSet][] {
  return [...set.children].map(([key, child]) => [stepOfKey(key), child]);
}

/** Whether a value has something at each path of a set. */
export function isCoveredBy(set: FieldSet, value: Json | undefined): boolean {
  if (value === undefined) return false;
  for (const [key, child] of set.children) if (!isCoveredBy(child, childAt(value, stepOfKey(key)))) return false;
  return true;
}

export function leaves(set: FieldSet, path: Path = []): Path[] {
  if (set.children.size === 0) return set.member ? [path] : [];
  return branches(set).flatMap(([step, child]) => leaves(child, [...path, step]));
}

/**
 * The values that a `fieldsV1` covers, with list entries in the object's own order. It runs for every object of
 * every plan, so it reads `fieldsV1` as it comes.
 */
export function project(value: Json | undefined, fieldsV1: Json | undefined): Json {
  if (typeof value !== "object" || value === null || !isObject(fieldsV1)) return value ?? null;
  const keys = Object.keys(fieldsV1);
  if (Object.hasOwn(fieldsV1, ".")) keys.splice(keys.indexOf("."), 1);
  if (keys.length === 0) return value;
  const owned: Json[] = [];
  if (!Array.isArray(value)) {
    for (const key of keys) owned.push(project(childAt(value, stepOfKey(key)), fieldsV1[key]));
    return owned;
  }
  for (let index = 0; index < value.length; index++) {
    const key = keyOfEntry(keys, value[index], index);
    if (key !== undefined) owned.push(project(value[index], fieldsV1[key]));
  }
  return owned;
}

function keyOfEntry(keys: string[], entry: Json | undefined, index: number): string | undefined {
  for (const key of keys) {
    const step = stepOfKey(key);
    if (isObject(step) ? matches(entry, step) : step === index) return key;
  }
  return undefined;
}
