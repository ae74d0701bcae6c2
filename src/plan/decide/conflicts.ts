import { leaves, parseFields, subset } from "../../object/field-set.ts";
import { equal, isObject, type Json } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";
import { overlay } from "../../object/overlay.ts";
import { isWithin, matches, type Path, valueAt } from "../../object/path.ts";
import { isAtomic, type Schema, schemaAt } from "../../object/schema.ts";
import type { UpdateCandidate } from "./candidate.ts";
import type { Conflict } from "./decision.ts";

/**
 * Others' fields that the declared ones overwrite, and others' among the `cleared` fields that stood in their way.
 * It goes by values and not by the server's 409, so that a respelling is no conflict, and a replace has them too.
 */
export function conflictsOf(
  candidate: UpdateCandidate,
  future: Manifest,
  cleared: Path[],
  schema: Schema | undefined,
): Conflict[] {
  const { live, manifest, others } = candidate;
  if (others.length === 0) return [];
  const overwritten = overlay(live, manifest, schema);
  return others.flatMap(({ entry: owner, fields }) => {
    const conflict = (path: Path): Conflict => ({
      path,
      owner,
      theirs: valueAt(live, path),
      ours: valueAt(future, path),
    });
    const changed = leaves(fields).filter((path) => {
      const [theirs, ours] = [valueAt(live, path), valueAt(overwritten, path)];
      if (theirs === undefined || equal(theirs, ours) || equal(theirs, valueAt(future, path))) return false;
      const atomic = (value: typeof ours): boolean => isAtomic(value, schemaAt(schema, path));
      return (atomic(theirs) || atomic(ours)) && !cleared.some((other) => isWithin(path, other));
    });
    const removed = cleared.filter((path) => subset(fields, path));
    const repeated = leaves(fields).flatMap((path) =>
      changed.includes(path) ? [] : amongRepeats(live, future, path).map((values) => ({ path, owner, ...values })),
    );
    return [...[...changed, ...removed].map(conflict), ...repeated];
  });
}

/** Others' fields that an update leaves alone and the server then clears, as it does those that a Service's type rules out. */
export function clearedByServer(candidate: UpdateCandidate, future: Manifest): Path[] {
  return candidate.others
    .flatMap(({ fields }) => leaves(fields))
    .filter((path) => valueAt(future, path) === undefined && valueAt(candidate.live, path) !== undefined)
    .filter(
      (path) => valueAt(candidate.manifest, path) === undefined && valueAt(candidate.merged(), path) !== undefined,
    );
}

/** List entries that share a key are owned as one value. Gives the first of them that the deploy overwrites or removes. */
function amongRepeats(live: Manifest, future: Manifest, path: Path): Pick<Conflict, "theirs" | "ours">[] {
  const step = path.at(-1);
  if (!isObject(step)) return [];
  const [theirs = [], ours = []] = [live, future].map((object) => {
    const list = valueAt(object, path.slice(0, -1));
    return Array.isArray(list) ? list.filter((entry) => matches(entry, step)) : [];
  });
  if (theirs.length <= 1 || ours.length === 0) return [];
  const isAmong = (entries: Json[], entry: Json): boolean => entries.some((other) => equal(entry, other));
  const index = ours.findIndex((entry, at) => !isAmong(theirs, entry) && at < theirs.length);
  if (index >= 0) return [{ theirs: theirs[index], ours: ours[index] }];
  const lost = theirs.findIndex((entry) => !isAmong(ours, entry));
  if (ours.length < theirs.length) return [{ theirs: theirs.at(lost), ours: undefined }];
  return lost >= 0 ? [{ theirs: theirs[lost], ours: ours[lost] }] : [];
}

/** Who wrote in another version of the API has other paths, which only the server can match: it took those away. */
export function conflictsAcrossVersions({ live, others }: UpdateCandidate, applied: Manifest): Conflict[] {
  return others.flatMap(({ entry: owner, fields }) => {
    if (!owner || owner.apiVersion === live.apiVersion) return [];
    const after = applied.metadata.managedFields?.find(
      ({ manager, operation, apiVersion }) =>
        manager === owner.manager && operation === owner.operation && apiVersion === owner.apiVersion,
    );
    const remaining = parseFields(after?.fieldsV1);
    return leaves(fields)
      .filter(
        (path) => !subset(remaining, path) && valueAt(live, path) === undefined && valueAt(applied, path) === undefined,
      )
      .map((path) => ({ path, owner, theirs: undefined, ours: undefined }));
  });
}
