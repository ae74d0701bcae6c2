import { project } from "./field-set.ts";
import {
  digest,
  digestText,
  entries,
  equal,
  isObject,
  type Json,
  type JsonObject,
  own,
  setOwn,
  stringifyJson,
} from "./json.ts";
import { keptIn } from "./lazy.ts";
import { managersOf } from "./managers.ts";
import type { Manifest, Metadata } from "./manifest.ts";
import { type Path, without } from "./path.ts";
import { fieldSchema, listKeys, type Schema } from "./schema.ts";

export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

const SERVER_METADATA = new Set(
  "uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink".split(
    " ",
  ),
);

/** An object without what the server and its controllers keep on it, as an exported file still has. */
export function withoutServerFields({ status: _, ...object }: Manifest): Manifest {
  const metadata: JsonObject = {};
  for (const key in object.metadata) {
    const value = object.metadata[key];
    if (value !== undefined && !SERVER_METADATA.has(key)) setOwn(metadata, key, value);
  }
  return { ...object, metadata: metadata as Metadata };
}

/** What other deploy tools note on an object for themselves. */
export function toolBookkeeping(object: Manifest): Path[] {
  return Object.keys(object.metadata.annotations ?? {})
    .filter(isOfOtherTool)
    .map((key) => ["metadata", "annotations", key]);
}

function isOfOtherTool(annotation: string): boolean {
  return annotation === LAST_APPLIED || annotation.startsWith("meta.helm.sh/");
}

/** What a plan compares: an object without server fields and without any tool's bookkeeping. */
export function content(object: Manifest, hidden: readonly Path[] = []): Manifest {
  const rest = withoutServerFields(without(object, hidden));
  const { metadata } = rest;
  const annotations = entries(metadata.annotations).filter(
    ([key]) => !key.startsWith("leadline/") && !isOfOtherTool(key),
  );
  // The metadata is a copy by now.
  if (annotations.length > 0) metadata.annotations = Object.fromEntries(annotations) as Record<string, string>;
  else delete metadata.annotations;
  if (entries(metadata.labels).length === 0) delete metadata.labels;
  return rest;
}

const digests = new WeakMap<Manifest, string>();

/** A hash of a manifest, by which the record knows that it is as last applied. */
export function digestOf(manifest: Manifest): string {
  return keptIn(digests, manifest, () => digest(manifest));
}

/**
 * A hash of which fields a manager owns and of what they hold. While it stays the same, nobody has touched them.
 * What others add, as controllers do soon after a write, does not change it.
 */
export function ownedState(object: Manifest, manager: string): string {
  const { uid = null, deletionTimestamp = null, managedFields = [] } = object.metadata;
  const owned = managedFields
    .filter((entry) => entry.manager === manager)
    .map(({ operation = null, fieldsV1 = {} }) => [operation, fieldsV1, project(object, fieldsV1)]);
  // The server writes keys in one order, so they need no sorting.
  return digestText(stringifyJson([uid, deletionTimestamp, owned]));
}

/**
 * A value as it is sent. A null means "absent", except in free-form content and where the schema allows one; and a
 * list entry spells out its defaulted keys, so that it is named as the server names it. What needs neither is shared.
 */
export function tidy<T extends Json>(value: T, schema: Schema | undefined, freeForm = false): T {
  if (Array.isArray(value)) return tidyList(value, schema, freeForm) as T;
  if (!isObject(value)) return value;
  let result: JsonObject = value;
  for (const key of Object.keys(value)) {
    const child = value[key];
    if (typeof child !== "object") continue;
    const inner = fieldSchema(schema, key);
    const free = inner ? false : freeForm || schema?.["x-kubernetes-preserve-unknown-fields"] === true;
    const tidied = child ? tidy(child, inner, free) : free || inner?.nullable ? child : undefined;
    if (tidied === child) continue;
    if (result === value) result = { ...value };
    if (tidied === undefined) delete result[key];
    else setOwn(result, key, tidied);
  }
  return result as T;
}

function tidyList(list: Json[], schema: Schema | undefined, freeForm: boolean): Json[] {
  const keys = listKeys(schema) ?? [];
  let result = list;
  for (const [index, entry] of list.entries()) {
    const tidied = withDefaultKeys(tidy(entry, schema?.items, freeForm), keys, schema?.items);
    if (tidied === entry) continue;
    if (result === list) result = [...list];
    result[index] = tidied;
  }
  return result;
}

function withDefaultKeys(entry: Json, keys: string[], schema: Schema | undefined): Json {
  if (!isObject(entry)) return entry;
  const missing = keys.filter((key) => !own(entry, key) && fieldSchema(schema, key)?.default);
  if (missing.length === 0) return entry;
  return { ...entry, ...Object.fromEntries(missing.map((key) => [key, fieldSchema(schema, key)?.default])) };
}

/** Whether two copies of an object have the same content and the same owners. */
export function differOnlyInStatus(a: Manifest, b: Manifest): boolean {
  return (
    a.metadata.uid === b.metadata.uid &&
    equal(withoutServerFields(a), withoutServerFields(b)) &&
    equal(managersOf(a), managersOf(b))
  );
}
