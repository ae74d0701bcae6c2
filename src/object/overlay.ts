import { entries, equal, isObject, type Json, type JsonObject, own, setOwn } from "./json.ts";
import { entryId, fieldSchema, isAtomic, listKeys, type Schema } from "./schema.ts";

/**
 * `base` with everything that `declared` says written over it. This is only ever a candidate to put to the server,
 * never a prediction of what the server does.
 */
export function overlay<T extends Json>(base: Json | undefined, declared: T, schema: Schema | undefined): T {
  // The server compares some values by their bytes, so an equal one keeps its order of keys.
  if (isAtomic(declared, schema)) return equal(base, declared) ? (base as T) : declared;
  if (Array.isArray(declared)) return (Array.isArray(base) ? overlayList(base, declared, schema) : declared) as T;
  if (!isObject(base)) return declared;
  const merged: JsonObject = { ...base };
  for (const [key, value] of entries(declared))
    setOwn(merged, key, overlay(own(base, key), value, fieldSchema(schema, key)));
  return merged as T;
}

/** Declared entries come in their declared order, and each other entry stays behind the one that it followed. */
function overlayList(base: Json[], declared: Json[], schema: Schema | undefined): Json[] {
  const [baseIds, declaredIds] = [identities(base, schema), identities(declared, schema)];
  const followers = new Map<string | undefined, Json[]>();
  let leader: string | undefined;
  base.forEach((entry, index) => {
    const id = baseIds[index] ?? "";
    if (declaredIds.includes(id)) leader = id;
    else followers.set(leader, [...(followers.get(leader) ?? []), entry]);
  });
  const merged = declared.flatMap((entry, index) => {
    const id = declaredIds[index] ?? "";
    const once = (ids: string[]): boolean => ids.indexOf(id) === ids.lastIndexOf(id);
    // Where a key is given twice there is no telling which entry is which, so the declared ones stand alone.
    const earlier = once(baseIds) && once(declaredIds) ? base[baseIds.indexOf(id)] : undefined;
    const behind = declaredIds.lastIndexOf(id) === index ? (followers.get(id) ?? []) : [];
    return [overlay(earlier, entry, schema?.items), ...behind];
  });
  return [...(followers.get(undefined) ?? []), ...merged];
}

function identities(list: Json[], schema: Schema | undefined): string[] {
  const keys = listKeys(schema) ?? [];
  return list.map((entry) => entryId(entry, keys));
}

/**
 * Whether some list has two entries with one key. That is often valid, but server-side apply cannot send it, even within
 * a value that is owned as a whole.
 */
export function hasDuplicateKeys(value: Json, schema: Schema | undefined): boolean {
  if (!schema) return false;
  if (Array.isArray(value)) {
    if (value.length > 1 && listKeys(schema) && new Set(identities(value, schema)).size < value.length) return true;
    for (const entry of value) if (hasDuplicateKeys(entry, schema?.items)) return true;
  } else if (isObject(value)) {
    for (const key in value) {
      const child = value[key];
      if (typeof child === "object" && hasDuplicateKeys(child, fieldSchema(schema, key))) return true;
    }
  }
  return false;
}

/** Whether `actual` holds all that `declared` says. The server adds defaults, and leaves out zero values. */
export function carries(actual: Json | undefined, declared: Json): boolean {
  if (Array.isArray(declared)) {
    const list = Array.isArray(actual) ? actual : [];
    return list.length === declared.length && declared.every((entry, index) => carries(list[index], entry));
  }
  if (!isObject(declared)) return actual === declared || (actual === undefined && !declared);
  for (const key in declared) {
    const value = declared[key];
    if (value !== undefined && !carries(own(actual, key), value)) return false;
  }
  return true;
}

/** As `carries`, whatever the order of the lists at any depth. */
export function carriesInAnyOrder(actual: Json | undefined, declared: Json): boolean {
  if (isObject(declared)) return entries(declared).every(([key, value]) => carriesInAnyOrder(own(actual, key), value));
  if (!Array.isArray(declared) || !Array.isArray(actual)) return carries(actual, declared);
  const pairs = actual.map((entry) => declared.map((one) => carriesInAnyOrder(entry, one)));
  return (
    actual.length === declared.length &&
    pairs.every((row) => row.includes(true)) &&
    declared.every((_, index) => pairs.some((row) => row[index]))
  );
}
