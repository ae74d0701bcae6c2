import { kindOf } from "../../kinds/kinds.ts";
import { instructionsOf, isOn, pathsOf } from "../../object/annotations.ts";
import { content, ownedState } from "../../object/content.ts";
import { type Difference, diff } from "../../object/diff.ts";
import { type FieldSet, leaves, parseFields, subset, toFieldsV1, union } from "../../object/field-set.ts";
import { canonical, equal, isObject, type Json, type JsonObject, parseJson } from "../../object/json.ts";
import { managersOf, UNTRACKED } from "../../object/managers.ts";
import type { ManagedFields, Manifest } from "../../object/manifest.ts";
import { overlay } from "../../object/overlay.ts";
import { isWithin, overlaps, type Path, valueAt, without } from "../../object/path.ts";
import { amountOf } from "../../object/quantity.ts";
import { isAtomic, type Schema, schemaAt } from "../../object/schema.ts";
import { declaredFields, REPLICAS } from "../../plan/decide/ownership.ts";

export interface Comparison {
  /** As it was sent. */
  manifest: Manifest;
  live: Manifest;
  schema: Schema | undefined;
  manager: string;
  /** The hash of the stack's own fields as the last apply left them. */
  state: string | undefined;
}

/** `before` is as applied, and `after` as it is. Nobody is on record for a removal. */
export type Departure = Difference & { owner?: ManagedFields };

interface Writer {
  entry: ManagedFields;
  fields: FieldSet;
}

const KUBERNETES =
  /^(kube-(controller-manager|scheduler|apiserver)|kubelet|k3s|leadline-sandbox|.*cloud-controller-manager)$/;
const AUTOSCALER = /autoscal|^keda|\bhpa\b/i;

/**
 * How an object has left its manifest, told by who owns its fields, so it takes no dry run. Whoever changes a field
 * takes it from the stack; where the stack still has one, a difference is the server's own respelling.
 */
export function departures(comparison: Comparison): Departure[] {
  const { manifest, live, schema, manager } = comparison;
  if (isOn(manifest, "create-only")) return [];
  const writers = managersOf(live).map((entry): Writer => ({ entry, fields: parseFields(entry.fieldsV1) }));
  const others = writers
    .filter(({ entry }) => entry.manager !== manager)
    .sort((a, b) => (b.entry.time ?? "").localeCompare(a.entry.time ?? ""));
  const held = union(writers.filter(({ entry }) => entry.manager === manager).map(({ fields }) => fields));
  const declared = declaredFields(manifest, schema);

  const isIntact = holdsAsApplied(comparison, declared);
  const lost = isIntact ? [] : leaves(declared).filter((path) => !subset(held, path));
  const added = others.flatMap((writer) => addedBy(writer, comparison));
  const left = pathsOf(manifest, "leave");
  const applied = overlay(without(live, added), manifest, schema);

  const differences = [
    ...diff(content(applied), content(live), schema),
    ...diff(instructionsOf(applied), instructionsOf(live)),
  ];
  return differences.flatMap((difference): Departure[] => {
    const { path, change, before, after } = difference;
    const isTouched = change === "move" ? !isIntact : [...lost, ...added].some((other) => overlaps(path, other));
    if (!isTouched || left.some((other) => isWithin(path, other)) || isRespelled(path, before, after)) return [];
    const isDefault = change === "add" && equal(after, schemaAt(schema, path)?.default);
    if (isDefault && !added.some((other) => overlaps(path, other))) return [];
    const owner = others.find(({ fields }) => leaves(fields).some((leaf) => overlaps(leaf, path)))?.entry;
    return owner && isExpected(owner, path) ? [] : [{ ...difference, owner }];
  });
}

/** Whether every declared field holds what the last apply left, even if it was changed and changed back. */
function holdsAsApplied({ live, manager, state }: Comparison, declared: FieldSet): boolean {
  // The hash follows the order of the keys, which the server sorts.
  const fieldsV1 = parseJson(canonical(toFieldsV1(declared))) as JsonObject;
  const managedFields: ManagedFields[] = [{ manager, operation: "Apply", fieldsV1 }];
  const regained = { ...live, metadata: { ...live.metadata, managedFields } };
  return [live, regained].some((object) => ownedState(object, manager) === state);
}

/** The undeclared fields that one writer set. A list entry of theirs counts whole, with its defaults. */
function addedBy({ entry, fields }: Writer, { manifest, live, schema }: Comparison): Path[] {
  const kind = kindOf(live);
  const assigned = [...(kind.allocated?.(live) ?? []), ...(kind.derived?.(live) ?? [])];
  const isUndeclared = (path: Path): boolean => valueAt(manifest, path) === undefined;
  return leaves(fields).flatMap((leaf) => {
    if (!isUndeclared(leaf) || isExpected(entry, leaf) || assigned.some((path) => isWithin(leaf, path))) return [];
    const end = leaf.findIndex((step, index) => isObject(step) && isUndeclared(leaf.slice(0, index + 1)));
    if (end >= 0) return [leaf.slice(0, end + 1)];
    // Who only made a map, such as the annotations, did not add what others have put in it.
    const value = valueAt(live, leaf);
    return isAtomic(value, schemaAt(schema, leaf)) || equal(value, {}) ? [leaf] : [];
  });
}

function isExpected({ manager = "" }: ManagedFields, path: Path): boolean {
  return manager === UNTRACKED || KUBERNETES.test(manager) || (isWithin(path, REPLICAS) && AUTOSCALER.test(manager));
}

/** The server stores `0.5` as `500m`. */
function isRespelled(path: Path, before: Json | undefined, after: Json | undefined): boolean {
  const isQuantity = ["requests", "limits", "hard", "capacity"].some((name) => path.at(-2) === name);
  return isQuantity && amountOf(before) > 0 && amountOf(before) === amountOf(after);
}
