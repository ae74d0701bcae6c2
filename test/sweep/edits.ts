/** Random edits to an object, at the places that its schema offers. */
import { isObject, type Json, type JsonObject } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import type { Schema } from "../../src/object/schema.ts";
import { generate, keyFor, propertiesOf, type Source } from "./values.ts";

const OPERATIONS = ["set", "set", "change", "change", "drop", "drop", "switch", "insert", "remove", "reorder"] as const;

interface Edit {
  operation: (typeof OPERATIONS)[number];
  depth: number;
  make(): void;
}

/** A copy with one edit. A `switch` drops a field and sets one beside it, as a change to a one-of does. */
export function edited(object: Manifest, schema: Schema, source: Source): Manifest {
  const { random } = source;
  const copy = structuredClone(object);
  const all = editsIn(copy, schema, "", source, 0);
  const operation = random.pick(OPERATIONS.filter((name) => all.some((edit) => edit.operation === name)));
  const offered = all.filter((edit) => edit.operation === operation);
  // A pod template has most of a workload's fields, so the few above it get a share of their own.
  const depth = random.chance(0.5) ? random.pick([...new Set(offered.map((edit) => edit.depth))]) : undefined;
  random.pick(offered.filter((edit) => depth === undefined || edit.depth === depth))?.make();
  return copy;
}

export function countEdits(object: Manifest, schema: Schema, source: Source): number {
  return editsIn(object, schema, "", source, 0).length;
}

function editsIn(
  value: Json | undefined,
  schema: Schema | undefined,
  name: string,
  source: Source,
  depth: number,
): Edit[] {
  if (Array.isArray(value)) return listEdits(value, schema?.items, name, source, depth);
  return isObject(value) ? objectEdits(value, schema, name, source, depth) : [];
}

function listEdits(list: Json[], items: Schema | undefined, name: string, source: Source, depth: number): Edit[] {
  const { random } = source;
  const edit = (operation: Edit["operation"], make: () => unknown): Edit => ({ operation, depth, make });
  const insert = (entry: Json | undefined) => list.splice(random.below(list.length + 1), 0, entry ?? null);
  const take = () => list.splice(random.below(list.length), 1)[0];
  const fresh = () => generate(items, name, source);
  return [
    edit("insert", () => insert(list.length > 0 && random.chance(0.1) ? structuredClone(random.pick(list)) : fresh())),
    ...(list.length > 0 ? [edit("remove", take)] : []),
    ...(list.length > 1 ? [edit("reorder", () => insert(take()))] : []),
    ...list.flatMap((entry, index) =>
      isObject(entry)
        ? editsIn(entry, items, name, source, depth + 1)
        : [edit("change", () => (list[index] = fresh()))],
    ),
  ];
}

function objectEdits(
  object: JsonObject,
  schema: Schema | undefined,
  name: string,
  source: Source,
  depth: number,
): Edit[] {
  const edit = (operation: Edit["operation"], make: () => unknown): Edit => ({ operation, depth, make });
  const properties = propertiesOf(schema, name);
  const isMap = Object.keys(properties).length === 0;
  const values = typeof schema?.additionalProperties === "object" ? schema.additionalProperties : undefined;
  const schemaOf = (key: string) => (isMap ? values : properties[key]);
  const set = (key: string) => (object[key] = generate(schemaOf(key), isMap ? "-" : key, source));

  // A key with a slash is some tool's own note on a live object.
  const present = Object.keys(object).filter((key) => (isMap ? !key.includes("/") : key in properties));
  const absent = (isMap ? [keyFor(schema, source)] : Object.keys(properties)).filter((key) => !(key in object));
  const switchFrom = (key: string): void => {
    delete object[key];
    set(source.random.pick(absent) ?? key);
  };
  const editsTo = (key: string): Edit[] => [
    edit("change", () => set(key)),
    ...(schema?.required?.includes(key)
      ? []
      : [edit("drop", () => delete object[key]), edit("switch", () => switchFrom(key))]),
  ];
  return [
    ...absent.map((key) => edit("set", () => set(key))),
    ...present.flatMap((key) => [
      ...(depth === 0 && key === "metadata" ? [] : editsTo(key)),
      ...editsIn(object[key], schemaOf(key), key, source, depth + 1),
    ]),
  ];
}

/** The JSON merge patch that turns one object into another. */
export function mergePatch(from: Json | undefined, to: Json): Json {
  if (!isObject(from) || !isObject(to)) return to;
  const changed = Object.keys({ ...from, ...to }).filter(
    (key) => JSON.stringify(from[key]) !== JSON.stringify(to[key]),
  );
  return Object.fromEntries(changed.map((key) => [key, mergePatch(from[key], to[key] ?? null)]));
}
