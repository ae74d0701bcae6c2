import { kindOf } from "../../kinds/kinds.ts";
import { reservationsOf } from "../../kinds/reservations.ts";
import { isOn, pathsOf } from "../../object/annotations.ts";
import { toolBookkeeping } from "../../object/content.ts";
import {
  branches,
  fieldsAt,
  type FieldSet,
  filterFields,
  isCoveredBy,
  leaves,
  NO_FIELDS,
  subset,
  union,
} from "../../object/field-set.ts";
import { entries, isObject, type Json } from "../../object/json.ts";
import { lazy } from "../../object/lazy.ts";
import { managersOf } from "../../object/managers.ts";
import type { Manifest } from "../../object/manifest.ts";
import { hasDuplicateKeys, overlay } from "../../object/overlay.ts";
import { childAt, isWithin, overlaps, parentsOf, type Path, valueAt, without, withValue } from "../../object/path.ts";
import { type Schema, schemaAt } from "../../object/schema.ts";
import type { DecideInput } from "./decision.ts";
import { declaredFields, type FieldOwnership, fieldOwnershipOf, isScalable, REPLICAS } from "./ownership.ts";
import { withAddedFieldsHeld } from "./remove-added.ts";

/**
 * What the stack means to do to a live object, worked out before the server is asked whether it can. This is the one
 * place where Leadline merges locally, and the server still judges the result.
 */
export interface UpdateCandidate extends FieldOwnership {
  live: Manifest;
  /** What is declared, less what is left to others. */
  manifest: Manifest;
  declared: () => FieldSet;
  /** What stays the stack's while it is create-only, so that it can be dropped once it no longer is. */
  retained: FieldSet;
  /** Undeclared values that stay, whoever had them. */
  kept: Path[];
  /** Those of them that a replacement takes along. */
  carried: Path[];
  /** The single fields that the stack had and no longer declares. */
  dropped: Path[];
  /** The live object, less what was dropped, with what is declared. */
  merged: () => Manifest;
  /** Why a server-side apply is known to fall short, if it is. */
  needsFullUpdate?:
    | "adoption"
    | "added-by-hand"
    | "outdated-default"
    | "crd-changes"
    | "no-sole-apply-entry"
    | "kept-field"
    | "co-owned-field"
    | "emptied-parent"
    | "duplicate-keys";
}

export function updateCandidateOf(input: DecideInput, live: Manifest): UpdateCandidate {
  const { schema } = input;
  const recorded = fieldOwnershipOf(input, live);
  const ownership = (input.removeAdded && withAddedFieldsHeld(input, live, recorded)) || recorded;
  const { held, absorbed, others } = ownership;
  const theirs = union(others.map(({ fields }) => fields));
  const { manifest, left } = leaveToOthers(input, live, theirs);
  const sides = { live, manifest, held };
  const { carried, kept, stale, isOutdated } = undeclaredValues(input, sides, theirs, left);
  const { removals, dropped } = removalsFor(schema, sides, theirs, stale, kept);

  const candidate: UpdateCandidate = {
    live,
    held,
    absorbed,
    others,
    manifest,
    retained: isOn(input.manifest, "create-only") ? filterFields(held, (path) => isAmong(kept, path)) : NO_FIELDS,
    kept,
    carried,
    dropped,
    // A plain apply settles most objects, and needs neither of these.
    declared: lazy(() => declaredFields(manifest, schema)),
    merged: lazy(() =>
      merge(without(live, [...removals, ...(input.adopt ? toolBookkeeping(live) : [])]), manifest, kept, schema),
    ),
  };
  const isAddedByHand = ownership !== recorded;
  candidate.needsFullUpdate = needsFullUpdate(input, candidate, { theirs, isAddedByHand, isOutdated });
  return candidate;
}

/** Those of the paths that the live object has and the manifest lacks. */
function undeclared({ live, manifest }: Pick<UpdateCandidate, "live" | "manifest">, paths: Path[] = []): Path[] {
  return paths.filter((path) => valueAt(manifest, path) === undefined && valueAt(live, path) !== undefined);
}

function isAmong(ancestors: Path[], path: Path): boolean {
  return ancestors.some((other) => isWithin(path, other));
}

/** Which undeclared values stay, and which are `stale`, and so go even if the stack does not own them. */
function undeclaredValues(
  input: DecideInput,
  sides: Pick<UpdateCandidate, "live" | "manifest" | "held">,
  theirs: FieldSet,
  left: Path[],
) {
  const { live, manifest, held } = sides;
  const kind = kindOf(live);
  const carried = undeclared(sides, isScalable(input) && manifest.spec ? [...left, REPLICAS] : left);
  const moved = undeclared(sides, reassigned(live, manifest));
  const rederived = moved.concat(kind.rederived ?? []).filter((path) => !subset(theirs, path));
  if (isOn(input.manifest, "create-only"))
    return { carried, kept: everythingBut(live), stale: rederived, isOutdated: false };

  const drops = (path: Path): boolean =>
    undeclared(sides, [path]).length > 0 && subset(held, path) !== undefined && !isAmong(carried, path);
  const outdated = undeclared(sides, kind.outdated?.(live, manifest, drops));
  const gone = moved.concat(outdated);
  const allocated = undeclared(sides, kind.allocated?.(live)).filter(
    (path) => !gone.some((other) => overlaps(path, other)),
  );
  return {
    carried,
    kept: carried.concat(allocated),
    stale: rederived.concat(outdated),
    isOutdated: outdated.length > 0,
  };
}

/** What is taken out of the live object, and the single fields within that. */
function removalsFor(
  schema: Schema | undefined,
  sides: Pick<UpdateCandidate, "live" | "manifest" | "held">,
  theirs: FieldSet,
  stale: Path[],
  kept: Path[],
) {
  const { live, manifest } = sides;
  if (stale.every((path) => isAmong(kept, path)) && isCoveredBy(sides.held, manifest))
    return { removals: [], dropped: [] };
  const held = filterFields(union([sides.held, fieldsAt(stale)]), (path) => !isAmong(kept, path));
  const removals = droppedFrom(live, held, manifest, union([theirs, fieldsAt(kept)]), schema, []).paths;
  const dropped = removals.flatMap((removal) => {
    const within = undeclared(sides, leaves(subset(held, removal) ?? NO_FIELDS, removal));
    return within.length > 0 ? within : [removal];
  });
  return { removals, dropped };
}

/** What is kept may lie within a declared value that is written whole, as a Job's UID does in its selector. */
function merge(pruned: Manifest, manifest: Manifest, kept: Path[], schema: Schema | undefined): Manifest {
  return kept.reduce(
    (object, path) => withValue(object, path, valueAt(object, path) ?? valueAt(pruned, path)),
    overlay(pruned, manifest, schema),
  );
}

function needsFullUpdate(
  { manager, schema, deploy }: DecideInput,
  { live, manifest, held, absorbed, kept, dropped, merged, declared }: UpdateCandidate,
  { theirs, isAddedByHand, isOutdated }: { theirs: FieldSet; isAddedByHand: boolean; isOutdated: boolean },
): UpdateCandidate["needsFullUpdate"] {
  const ours = managersOf(live).filter((entry) => entry.manager === manager);
  if (absorbed.length > 0) return "adoption";
  if (isAddedByHand) return "added-by-hand";
  if (isOutdated) return "outdated-default";
  // What an apply removes goes by the CRD, and the dry run sees the old one.
  if (deploy?.crd?.state === "changed" && dropped.length > 0) return "crd-changes";
  if (ours.length !== 1 || ours[0]?.operation !== "Apply") return "no-sole-apply-entry";
  if (kept.some((path) => subset(held, path))) return "kept-field";
  if (dropped.some((path) => subset(theirs, path))) return "co-owned-field";
  if (dropped.some((path) => isLastIn(merged(), declared(), path))) return "emptied-parent";
  return hasDuplicateKeys(manifest, schema) || hasDuplicateKeys(live, schema) ? "duplicate-keys" : undefined;
}

/** Where an object holds a reservation that its manifest now makes in another place. */
function reassigned(live: Manifest, manifest: Manifest): Path[] {
  return reservationsOf(manifest).flatMap((wanted) =>
    reservationsOf(live)
      .filter(({ what, paths }) => what === wanted.what && paths.every((path) => valueAt(manifest, path) === undefined))
      .flatMap(({ paths }) => paths),
  );
}

/**
 * Whether a dropped field was the last declared one in something that is to stay. An apply removes that whole, though
 * `{}` may mean something, and though it may hold what nobody owns, such as the finalizer that protects a claim.
 */
function isLastIn(merged: Manifest, declared: FieldSet, path: Path): boolean {
  return parentsOf(path).some(
    (parent) => valueAt(merged, parent) !== undefined && !subset(declared, parent)?.children.size,
  );
}

/** Every part of an object except for the stack's own annotations. */
function everythingBut(live: Manifest): Path[] {
  const parts = (value: Json | undefined, path: Path, skip: RegExp): Path[] =>
    entries(value).flatMap(([key]) => (skip.test(key) ? [] : [[...path, key]]));
  return [
    ...parts(live, [], /^metadata$/),
    ...parts(live.metadata, ["metadata"], /^annotations$/),
    ...parts(live.metadata.annotations, ["metadata", "annotations"], /^leadline\//),
  ];
}

/** Honours `leadline/leave` and `leadline/create-only`. */
function leaveToOthers(
  { manifest, schema }: DecideInput,
  live: Manifest,
  theirs: FieldSet,
): { manifest: Manifest; left: Path[] } {
  if (isOn(manifest, "create-only")) {
    const { apiVersion, kind, metadata } = manifest;
    const annotations = Object.fromEntries(
      Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith("leadline/")),
    );
    return {
      manifest: { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace, annotations } },
      left: [],
    };
  }
  const left: Path[] = [];
  let rest = manifest;
  for (const path of pathsOf(manifest, "leave")) {
    // Part of a value that is owned as a whole cannot be let go of, so it is declared as it stands.
    const isPart = leaves(declaredFields(manifest, schema)).some(
      (leaf) => leaf.length < path.length && isWithin(path, leaf),
    );
    if (isPart) rest = withValue(rest, path, valueAt(live, path) ?? valueAt(rest, path));
    else if (valueAt(manifest, path) === undefined || leaves(theirs).some((leaf) => overlaps(leaf, path)))
      left.push(path);
  }
  return { manifest: without(rest, left), left };
}

/**
 * What to remove below one value, and whether all of that value goes. A dropped list entry goes whole. A dropped
 * structure takes its defaults along, but what others put in it, or in a map or a list, stays.
 */
function droppedFrom(
  live: Json,
  held: FieldSet,
  declared: Json | undefined,
  theirs: FieldSet | undefined,
  schema: Schema | undefined,
  path: Path,
): { paths: Path[]; whole: boolean } {
  const whole = { paths: [path], whole: true };
  if (declared === undefined && isObject(path.at(-1)) && held.member) return whole;
  if (declared === undefined && held.children.size === 0 && !theirs?.children.size) return whole;

  const below = branches(held).flatMap(([step, fields]) => {
    const child = childAt(live, step);
    // What is still declared in full has nothing to remove.
    if (child === undefined || isCoveredBy(fields, childAt(declared, step))) return [];
    return [
      {
        step,
        ...droppedFrom(child, fields, childAt(declared, step), subset(theirs, [step]), schemaAt(schema, [step]), [
          ...path,
          step,
        ]),
      },
    ];
  });
  const paths = below.flatMap((child) => child.paths);
  if (declared !== undefined) return { paths, whole: false };

  const rest = without(
    live,
    below.filter((child) => child.whole).map(({ step }) => [step]),
  );
  const isDefault = ([key]: [string, Json]): boolean =>
    schema?.properties !== undefined && !subset(theirs, [key]) && !subset(held, [key]);
  return (Array.isArray(rest) ? rest.length === 0 : entries(rest).every(isDefault)) ? whole : { paths, whole: false };
}
