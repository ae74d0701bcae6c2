import type { Answer, ApiStatus, StatusCategory } from "../../cluster/cluster.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { leaves, toFieldsV1, union } from "../../object/field-set.ts";
import { equal } from "../../object/json.ts";
import { withSoleEntry } from "../../object/managers.ts";
import type { Manifest } from "../../object/manifest.ts";
import { carries } from "../../object/overlay.ts";
import { isWithin, namesSeveral, type Path, valueAt, without, withValue } from "../../object/path.ts";
import type { UpdateCandidate } from "./candidate.ts";
import type { DecideInput, Write } from "./decision.ts";
import { dryRun } from "./dry-run.ts";
import { fewest, obstaclesIn } from "./blame.ts";
import { emptiedBeforeAdoption } from "./ownership.ts";

export type InPlace =
  | { found: "way"; write: Write; future: Manifest; cleared: Path[]; warnings: string[] }
  | { found: "refusal"; refusal: ApiStatus }
  /** The server takes the update, but leaves these fields as they were. */
  | { found: "no-effect"; paths: Path[] };

/** The request itself was not judged: the object had moved on, or the server failed. */
const NO_VERDICT: StatusCategory[] = ["not-found", "conflict", "server-error", "webhook-unavailable"];

/** Looks for an update that reaches the declared state: an apply, then a full update, then one with less in its way. */
export async function findInPlace(
  input: DecideInput,
  candidate: UpdateCandidate,
  fresh: () => Promise<Manifest | undefined>,
): Promise<InPlace> {
  let unanswered: InPlace | undefined;
  const judge = async (write: Write, answer: Answer, cleared: Path[] = []): Promise<InPlace> => {
    if (!answer.ok) return { found: "refusal", refusal: answer.refusal };
    const paths = await ignoredIn(answer.object, candidate, fresh);
    if (paths.length > 0) return { found: "no-effect", paths };
    return { found: "way", write, future: answer.object, cleared, warnings: answer.warnings };
  };
  const update = async (merged: Manifest, cleared: Path[] = []): Promise<InPlace> => {
    const write = fullUpdate(input, candidate, without(merged, cleared));
    const result = await judge(write, await dryRun(input, "update", write.body), cleared);
    if (result.found === "refusal" && NO_VERDICT.includes(result.refusal.category)) unanswered = result;
    return result;
  };

  if (!candidate.needsFullUpdate) {
    const applied = await judge(
      { method: "apply", body: candidate.manifest },
      await dryRun(input, "apply", candidate.manifest),
    );
    if (applied.found === "way" || (applied.found === "refusal" && applied.refusal.status === 403)) return applied;
  }
  // The server puts back those that are defaults. The others are not worth a replace, so they may stay.
  const emptied = emptiedBeforeAdoption(input, candidate);
  const tidied = emptied.length > 0 ? await update(without(candidate.merged(), emptied)) : undefined;
  if (tidied?.found === "way") return tidied;

  const first = await update(candidate.merged());
  if (first.found === "way" || (first.found === "refusal" && first.refusal.category !== "invalid")) return first;

  const merged = asCreated(candidate, await fresh());
  const second = merged === candidate.merged() ? first : await update(merged);
  if (second.found === "way") return second;

  // The spelling of a create can itself be in the way, as where the server discards a list entry for one of its fields.
  for (const body of new Set([merged, candidate.merged()])) {
    const opens = async (cleared: Path[]): Promise<boolean> => (await update(body, cleared)).found === "way";
    for (const obstacles of obstaclesIn(body, candidate, input.schema)) {
      if (await opens(obstacles)) return update(body, await fewest(obstacles, opens));
    }
  }
  // A way that could not be tried may be open, so there is no ground for a replace.
  return unanswered ?? first;
}

/** The same write moves ownership, so that no kill can leave the content changed and the old tool still in charge. */
function fullUpdate(
  { manager }: DecideInput,
  { live, declared, retained, absorbed }: UpdateCandidate,
  merged: Manifest,
): Write {
  const owns = toFieldsV1(union([declared(), retained]));
  return {
    method: "update",
    owns,
    body: withValue(merged, ["metadata", "managedFields"], withSoleEntry(live, manager, owns, absorbed)),
  };
}

/**
 * The merged object with its declared and dropped fields as a create stores them. Some defaults are filled in only at
 * creation, and an update may be refused for a spelling that is never stored, such as an empty map.
 */
function asCreated(candidate: UpdateCandidate, fresh: Manifest | undefined): Manifest {
  const { manifest, declared, dropped } = candidate;
  const merged = candidate.merged();
  if (!fresh) return merged;
  const defaulted = dropped.filter((path) => valueAt(merged, path.slice(0, -1)) !== undefined);
  const spelled = leaves(declared()).filter((path) => equal(valueAt(merged, path), valueAt(manifest, path)));
  const differing = [...defaulted, ...spelled].filter(
    (path) => !equal(valueAt(fresh, path), valueAt(merged, path)) && !namesSeveral(merged, path),
  );
  const respelled = differing.reduce((object, path) => withValue(object, path, valueAt(fresh, path)), merged);
  // A field that the server discards, as for a feature that is off, may take its structure along.
  const emptied = differing
    .map((path) => path.slice(0, -1))
    .filter((parent) => equal(valueAt(respelled, parent), {}) && valueAt(fresh, parent) === undefined);
  return without(respelled, emptied);
}

/**
 * The declared and dropped fields that an accepted update left as they were, though a fresh create would not have.
 * The comparison tells them from a default that came back, a respelling, and a rewrite by admission.
 */
async function ignoredIn(
  future: Manifest,
  candidate: UpdateCandidate,
  fresh: () => Promise<Manifest | undefined>,
): Promise<Path[]> {
  const { live, manifest, dropped } = candidate;
  const untouched = (path: Path): boolean => equal(valueAt(future, path), valueAt(live, path));
  const holds = (object: Manifest, path: Path): boolean =>
    carries(valueAt(object, path), valueAt(manifest, path) ?? null);
  const isAbsent = (object: Manifest, path: Path): boolean => valueAt(object, path) === undefined;
  // The server's own notes, such as a DaemonSet's count of its templates, differ in a fresh create for no fault.
  const isNote = (path: Path): boolean =>
    path[0] === "metadata" && (kindOf(live).derived?.(live) ?? []).some((other) => isWithin(path, other));
  const stayed = dropped.filter((path) => untouched(path) && !isNote(path));
  const doubtful = carries(future, manifest) ? [] : leaves(candidate.declared());
  const unmet = doubtful.filter((path) => !holds(future, path) && untouched(path));
  const created = stayed.length + unmet.length > 0 ? await fresh() : undefined;
  if (!created) return [];
  return [
    ...stayed.filter((path) => !equal(valueAt(created, path), valueAt(future, path))),
    ...unmet.filter((path) => holds(created, path) || (isAbsent(created, path) && !isAbsent(future, path))),
  ];
}
