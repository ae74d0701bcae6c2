import { isCustom, kindOf } from "../../kinds/kinds.ts";
import { isOn, pathsOf } from "../../object/annotations.ts";
import { LAST_APPLIED, withoutServerFields } from "../../object/content.ts";
import {
  branches,
  fieldsAt,
  type FieldSet,
  fieldsOf,
  filterFields,
  leaves,
  NO_FIELDS,
  parseFields,
  subset,
  union,
} from "../../object/field-set.ts";
import { entries, equal, isObject, type Json, jsonIn } from "../../object/json.ts";
import {
  CLIENT_SIDE_APPLY,
  deployTool,
  isHelm,
  managersOf,
  UNTRACKED,
  untrackedFields,
} from "../../object/managers.ts";
import type { ManagedFields, Manifest } from "../../object/manifest.ts";
import { carriesInAnyOrder } from "../../object/overlay.ts";
import { isWithin, overlaps, parentsOf, type Path, pathsWhere, valueAt, without } from "../../object/path.ts";
import { byIdentity, isAtomic, type Schema, schemaAt } from "../../object/schema.ts";
import { type DecideInput, prepare } from "./decision.ts";
import { rekeyed } from "../../object/rekeyed-fields.ts";

/** Who has which of a live object's fields. */
export interface FieldOwnership {
  /** The stack's own, with those that it takes over from the previous deploy tool. */
  held: FieldSet;
  /** The entries that it takes over. */
  absorbed: ManagedFields[];
  others: Owner[];
}

export interface Owner {
  entry?: ManagedFields;
  fields: FieldSet;
}

export const REPLICAS: Path = ["spec", "replicas"];

export function isScalable({ resource }: DecideInput): boolean {
  return resource.subresources.includes("scale");
}

/** The fields that applying a manifest would own. Nobody owns an object's name. */
export function declaredFields(manifest: Manifest, schema: Schema | undefined): FieldSet {
  return fieldsOf(
    without(manifest, [["apiVersion"], ["kind"], ["metadata", "name"], ["metadata", "namespace"]]),
    schema,
  );
}

export function fieldOwnershipOf(input: DecideInput, live: Manifest): FieldOwnership {
  const managers = managersOf(live);
  if (managers.length === 0) {
    const everything = declaredFields(withoutServerFields(live), input.schema);
    return { held: declaredBy({ manager: UNTRACKED }, everything, input, live), absorbed: [], others: [] };
  }
  const owners = managers.map((entry) => ({ entry, fields: storedFields(entry, live, input.schema) }));
  const { ours, previous, others } = sortOwners(input, live, owners);
  const held = union(ours.concat(previous.map(({ entry, fields }) => declaredBy(entry, fields, input, live))));
  return {
    held: union([held, unrecorded(input, live, held, owners, others)]),
    absorbed: previous.map(({ entry }) => entry),
    others: others.concat(scaledUnseen(input, live, owners)),
  };
}

/** Tells the stack's own fields from those of the tools that it takes over from, and those of all others. */
function sortOwners(input: DecideInput, live: Manifest, owners: Required<Owner>[]) {
  const ours = owners.flatMap(({ entry, fields }) => (entry.manager === input.manager ? fields : []));
  if (ours.length === owners.length) return { ours, previous: [], others: [] };
  const rest = owners.filter(({ entry }) => entry.manager !== input.manager);
  const previous = previousTools(input, rest, ours.length > 0);
  const others = rest.flatMap((owner): Owner[] =>
    previous.includes(owner) ? [] : [{ entry: owner.entry, fields: withAliases(owner.fields, live) }],
  );
  return { ours, previous, others };
}

/** What is the stack's, though no manager's entry says so. */
function unrecorded(input: DecideInput, live: Manifest, held: FieldSet, owners: Owner[], others: Owner[]): FieldSet {
  // Several fields may share one alias, which cannot be removed in part.
  const aliases = aliasesOf(held, live).filter((path) => !others.some(({ fields }) => subset(fields, path)));
  const { earlier = [] } = input;
  const emptyLists = () => fieldsAt(droppedEmptyLists(input, live, others).filter((path) => isIn(earlier, path)));
  const ofEarlier =
    earlier.length > 0 ? [removedByHand(input, live, owners), reorderedByHand(input, live), emptyLists()] : [];
  return union(ofEarlier.concat(fieldsAt(aliases), onceWhole(input, live, held, owners), untracked(input, live)));
}

/**
 * An apply owns a list with keys entry by entry, so nobody owns an empty one, though a custom resource stores it. These are
 * the empty lists that the manifest lacks, and that are no part of what others own, nor of what is owned whole.
 */
function droppedEmptyLists({ manifest, schema }: DecideInput, live: Manifest, others: Owner[]): Path[] {
  if (!isCustom(live)) return [];
  const theirs = others.flatMap(({ fields }) => leaves(fields));
  const isInWhole = (path: Path): boolean =>
    parentsOf(path).some((parent) => isAtomic(valueAt(live, parent), schemaAt(schema, parent)));
  return pathsWhere(withoutServerFields(live), (value) => Array.isArray(value) && value.length === 0)
    .filter((path) => !isInWhole(path))
    .map((path) => byIdentity(live, schema, path))
    .filter((path) => valueAt(manifest, path) === undefined && !theirs.some((other) => overlaps(other, path)));
}

/** Where the server keeps no owners, a field is the stack's if the stack, or the tool before it, declared it. */
function untracked(input: DecideInput, live: Manifest): FieldSet {
  const { manifest, schema, adopt, earlier = [] } = input;
  const roots = untrackedFields(live, manifest);
  if (roots.length === 0) return NO_FIELDS;
  const fields = filterFields(declaredFields(withoutServerFields(live), schema), ([root]) =>
    roots.some((one) => one === root),
  );
  return adopt
    ? declaredBy({ manager: UNTRACKED }, fields, input, live)
    : filterFields(fields, (path) => isIn(earlier, path));
}

/**
 * When a CRD starts to merge a value part by part, whoever had it whole is left with none of its parts. In a structure,
 * only an earlier manifest tells those from the defaults.
 */
function onceWhole(input: DecideInput, live: Manifest, held: FieldSet, owners: Owner[]): FieldSet {
  if (!isCustom(live)) return NO_FIELDS;
  const { manifest, schema, earlier = [] } = input;
  const declared = declaredFields(manifest, schema);
  const wholes = leaves(held).filter((path) => subset(declared, path)?.children.size);
  if (wholes.length === 0) return NO_FIELDS;
  return filterFields(ownerless(live, schema, owners), (path) =>
    wholes.some((whole) => isWithin(path, whole) && (!schemaAt(schema, whole)?.properties || isIn(earlier, path))),
  );
}

/**
 * The stack's fields that a hand edit removed. The map or list that held them stays behind, with no owner. So does a value
 * that the server put back, as it does for a Service's address families.
 */
function removedByHand({ schema, earlier = [] }: DecideInput, live: Manifest, owners: Owner[]): FieldSet {
  const isPutBack = (before: Manifest, path: Path): boolean =>
    equal(valueAt(live, path), valueAt(before, path)) && !owners.some(({ fields }) => subset(fields, path));
  const removed = earlier.flatMap((before) =>
    leaves(declaredFields(before, schema)).filter(
      (path) => path[0] !== "metadata" && (valueAt(live, path) === undefined || isPutBack(before, path)),
    ),
  );
  return fieldsAt(removed);
}

/**
 * A server-side apply owns fields and not the maps that hold them, and leaves no manifest behind. So once a hand edit has
 * removed what such a tool declared, only an empty map with no owner is left. A default can look the same.
 */
export function emptiedBeforeAdoption(input: DecideInput, { held, others, absorbed }: FieldOwnership): Path[] {
  const { live, manifest, schema } = input;
  if (!live || isOn(manifest, "create-only") || !absorbed.some(({ operation }) => operation === "Apply")) return [];
  const owned = union([held, ...others.map(({ fields }) => fields)]);
  const isHollow = (value: Json): boolean =>
    Array.isArray(value) ? value.length === 0 : isObject(value) && entries(value).every(([, part]) => isHollow(part));
  const undeclaredIn = (fields: FieldSet, parent: Path): Path[] =>
    branches(fields).flatMap(([step, below]) => {
      const path = [...parent, step];
      if (valueAt(manifest, path) !== undefined) return undeclaredIn(below, path);
      return isHollow(valueAt(live, path) ?? null) && !subset(owned, path) ? [path] : [];
    });
  const stored = union([
    declaredFields(withoutServerFields(live), schema),
    fieldsAt(droppedEmptyLists(input, live, others)),
  ]);
  return undeclaredIn(stored, []).filter(
    (path) => path[0] !== "metadata" && !pathsOf(manifest, "leave").some((left) => overlaps(left, path)),
  );
}

/** A list that is owned whole goes to whoever reorders it. While its entries are the stack's, it is the stack's to drop. */
function reorderedByHand({ schema, manifest, earlier = [] }: DecideInput, live: Manifest): FieldSet {
  const reordered = earlier.flatMap((before) =>
    leaves(declaredFields(before, schema)).filter((path) => {
      const [declared, now] = [valueAt(before, path), valueAt(live, path)];
      return (
        valueAt(manifest, path) === undefined &&
        Array.isArray(declared) &&
        Array.isArray(now) &&
        carriesInAnyOrder(now, declared)
      );
    }),
  );
  return fieldsAt(reordered);
}

function isIn(manifests: Manifest[], path: Path): boolean {
  return manifests.some((manifest) => valueAt(manifest, path) !== undefined);
}

function ownerless(live: Manifest, schema: Schema | undefined, owners: Owner[]): FieldSet {
  return filterFields(
    declaredFields(withoutServerFields(live), schema),
    (path) => path[0] !== "metadata" && !owners.some(({ fields }) => subset(fields, path)),
  );
}

function storedFields(entry: ManagedFields, live: Manifest, schema: Schema | undefined): FieldSet {
  const fields = parseFields(entry.fieldsV1);
  return isCustom(live) ? rekeyed(fields, live, schema) : fields;
}

function aliasesOf(fields: FieldSet, live: Manifest): Path[] {
  const { aliases } = kindOf(live);
  return aliases ? leaves(fields).flatMap(aliases) : [];
}

function withAliases(fields: FieldSet, object: Manifest): FieldSet {
  return union([fields, fieldsAt(aliasesOf(fields, object))]);
}

function previousTools(
  { adopt, manifest, schema }: DecideInput,
  owners: Required<Owner>[],
  hasOwnEntry: boolean,
): Required<Owner>[] {
  if (typeof adopt === "function") return owners.filter(({ entry }) => adopt(entry));
  // The stack's own object has this manager in place of the stack's once someone has cleared its managers.
  if (!adopt) return hasOwnEntry ? [] : owners.filter(({ entry }) => entry.manager === UNTRACKED);
  const declared = leaves(declaredFields(manifest, schema));
  const share = (owner: Owner): number => {
    const fields = withAliases(owner.fields, manifest);
    return declared.filter((path) => subset(fields, path)).length;
  };
  const tools = owners.filter(({ entry }) => deployTool(entry));
  const largest = Math.max(...tools.map(share));
  const wholes = tools.filter(({ entry }) => deployTool(entry) === "whole");
  if (largest === 0 && wholes.length > 0) return wholes;
  // A tool that has little of what is declared, beside one that has most of it, only patched the object.
  return tools.filter((owner) => wholes.includes(owner) || share(owner) * 2 >= largest);
}

/** Of a previous tool's fields, those that it may have declared. A client-side write owns the server's defaults too. */
function declaredBy(entry: ManagedFields, fields: FieldSet, input: DecideInput, live: Manifest): FieldSet {
  if (entry.operation === "Apply") return fields;
  const isUntracked = entry.manager === UNTRACKED;
  if (isUntracked && input.isAsApplied) return NO_FIELDS;
  const applied = isUntracked || entry.manager === CLIENT_SIDE_APPLY ? lastApplied(live, input) : undefined;
  if (applied) return filterFields(fields, (path) => isIn([applied], path));
  const kind = kindOf(live);
  // With no record of who wrote what, metadata other than labels is more likely a controller's than the tool's.
  const doubtful = isUntracked
    ? [
        ...(kind.derived?.(live) ?? []),
        ...["annotations", "finalizers", "ownerReferences"].map((key) => ["metadata", key]),
      ]
    : [];
  const spared = [...(kind.defaults?.(live) ?? []), ...doubtful];
  const isSpared = (path: Path): boolean =>
    spared.some((other) => isWithin(path, other)) && !(isUntracked && isIn(input.earlier ?? [], path));
  const released = isHelm(entry) ? (input.earlier ?? []) : [];
  if (released.length === 0) return filterFields(fields, (path) => !isSpared(path));
  // An entry of a map or a list that the release lacks is no default: an earlier release left it there.
  const isEntry = (path: Path): boolean => !schemaAt(input.schema, path.slice(0, -1))?.properties;
  return filterFields(fields, (path) => isIn(released, path) || (isEntry(path) && !isSpared(path)));
}

function lastApplied(live: Manifest, { schema, manager }: DecideInput): Manifest | undefined {
  const applied = jsonIn(live.metadata.annotations?.[LAST_APPLIED] ?? "");
  return isObject(applied) && isObject(applied.metadata) ? prepare(applied as Manifest, schema, manager) : undefined;
}

/**
 * Scaling to zero leaves the count with no manager, and so does any scaling after that. If such a count is neither the
 * default nor what the last apply left, somebody set it.
 */
function scaledUnseen(input: DecideInput, live: Manifest, owners: Owner[]): Owner[] {
  if (!isScalable(input)) return [];
  const unowned = !owners.some(({ fields }) => subset(fields, REPLICAS));
  const count = valueAt(live, REPLICAS);
  const isMoved = count !== undefined && count !== (input.lastCount ?? 1);
  return unowned && isMoved ? [{ fields: fieldsAt([REPLICAS]) }] : [];
}
