/**
 * The patch of a client-side apply: it sets what differs from the live object, and deletes what was last applied and is
 * now dropped. The server does the merge. `kubectl` is not run for this, since it reports a refusal only as text that
 * quotes the object, secrets and all, and since it would wait for ever on a finalizer that no controller removes.
 */
import { canonical, entries, equal, isObject, type Json, type JsonObject, own, setOwn } from "../../object/json.ts";
import { fieldSchema, type Schema } from "../../object/schema.ts";

type Value = Json | undefined;

/** With a `schema` it is a strategic merge patch, and without one a JSON merge patch, as for a custom resource. */
export function threeWayPatch(lastApplied: Value, declared: JsonObject, live: Value, schema?: Schema): JsonObject {
  return mapPatch(lastApplied, declared, live, schema, false);
}

function mapPatch(last: Value, declared: JsonObject, live: Value, schema: Schema | undefined, retains: boolean) {
  const patch: JsonObject = {};
  for (const [key] of entries(last))
    if (own(declared, key) === undefined && own(live, key) !== undefined) setOwn(patch, key, null);

  for (const [key, value] of entries(declared)) {
    const [was, is, field] = [own(last, key), own(live, key), fieldSchema(schema, key)];
    if (isObject(value) && isObject(is) && !hasStrategy(field, "replace")) {
      const inner = mapPatch(was, value, is, field, hasStrategy(field, "retainKeys"));
      if (entries(inner).length > 0) setOwn(patch, key, inner);
    } else if (Array.isArray(value) && Array.isArray(is) && field && hasStrategy(field, "merge")) {
      Object.assign(patch, listPatch(key, Array.isArray(was) ? was : [], value, is, field));
    } else if (!equal(value, is ?? null)) setOwn(patch, key, value);
  }

  // Where the fields exclude each other, as a volume's sources do, the patch names those that stay.
  const kept = entries(declared).flatMap(([key, value]) => (value === null ? [] : key));
  const hasOthers = entries(live).some(([key]) => own(declared, key) === undefined);
  if (retains && kept.length > 0 && (hasOthers || entries(patch).length > 0)) patch.$retainKeys = kept.sort();
  return patch;
}

/** The members of the enclosing map's patch that concern the list `name`. */
function listPatch(name: string, last: Json[], declared: Json[], live: Json[], schema: Schema): JsonObject {
  const key = schema["x-kubernetes-patch-merge-key"];
  const stubOf = (entry: Json): Json => (key ? { [key]: own(entry, key) ?? null } : entry);
  const [lastById, declaredById, liveById] = [byId(last, stubOf), byId(declared, stubOf), byId(live, stubOf)];

  const dropped = [...lastById].flatMap(([id, entry]) => (declaredById.has(id) ? [] : [entry]));
  const changed = [...declaredById].flatMap(([id, entry]): Json[] => {
    // To drop one of two entries with the same key deletes both.
    if (key && dropped.some((other) => equal(stubOf(other), stubOf(entry)))) return [];
    if (!liveById.has(id)) return [entry];
    if (!key || !isObject(entry)) return [];
    const inner = mapPatch(lastById.get(id), entry, liveById.get(id), schema.items, hasStrategy(schema, "retainKeys"));
    return entries(inner).length > 0 ? [{ ...inner, [key]: own(entry, key) }] : [];
  });
  const order = declared.map(stubOf);
  const position = (entry: Json): number => order.findIndex((stub) => equal(stub, stubOf(entry)));
  changed.sort((a, b) => position(a) - position(b));
  if (changed.length + dropped.length === 0 && equal(order, live.map(stubOf))) return {};

  const deletes = key ? dropped.map((entry) => ({ [key]: own(entry, key), $patch: "delete" })) : [];
  return {
    ...(order.length > 0 && { [`$setElementOrder/${name}`]: order }),
    ...(changed.length + deletes.length > 0 && { [name]: [...changed, ...deletes] }),
    ...(!key && dropped.length > 0 && { [`$deleteFromPrimitiveList/${name}`]: dropped }),
  };
}

/** Entries that share a key, as one port under two protocols does, are paired from the end, as kubectl does. */
function byId(list: Json[], stubOf: (entry: Json) => Json): Map<string, Json> {
  const found = new Map<string, Json>();
  for (const entry of list.toReversed()) {
    let id = canonical(stubOf(entry));
    while (found.has(id)) id += "+";
    found.set(id, entry);
  }
  return found;
}

function hasStrategy(schema: Schema | undefined, name: string): boolean {
  return schema?.["x-kubernetes-patch-strategy"]?.split(",").includes(name) === true;
}
