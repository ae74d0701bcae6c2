import type { ApiStatus, StatusCause } from "../../cluster/cluster.ts";
import { detailOf } from "../../cluster/status.ts";
import { diff, type Difference } from "../../object/diff.ts";
import type { Manifest } from "../../object/manifest.ts";
import { childAt, isWithin, overlaps, type Path, type Step, valueAt, withValue } from "../../object/path.ts";
import type { Blamed, DecideInput } from "./decision.ts";
import { dryRun } from "./dry-run.ts";
import { subset } from "../../object/field-set.ts";
import { entries, isObject, type Json } from "../../object/json.ts";
import { entryStep, isAtomic, listKeys, type Schema, schemaAt } from "../../object/schema.ts";
import type { UpdateCandidate } from "./candidate.ts";

/** Beyond this many differences, the rest are not asked about. */
const MOST_QUESTIONS = 40;

/**
 * Marks the differences that the server will not make in place. Its message may name no field, or one that is in no
 * manifest, so each is tried alone: it is to blame when it draws one of the same complaints. Where none does,
 * as with the two halves of a rename, the fewest that draw one together are.
 */
export async function blame(
  input: DecideInput,
  live: Manifest,
  future: Manifest,
  differences: Difference[],
  refusal: ApiStatus,
): Promise<Blamed[]> {
  const complaints = new Set(refusal.causes.map(complaintOf));
  const drawnBy = async (some: Difference[]): Promise<StatusCause | undefined> => {
    if (some.length === differences.length) return refusal.causes[0];
    const body = some.reduce(
      (object, { path, change }) => {
        const at: Path = change === "move" || typeof path.at(-1) === "number" ? path.slice(0, -1) : path;
        return withValue(object, at, valueAt(future, at));
      },
      withValue(live, ["metadata", "managedFields"], undefined),
    );
    const answer = await dryRun(input, "update", body);
    return answer.ok ? undefined : answer.refusal.causes.find((cause) => complaints.has(complaintOf(cause)));
  };

  let causes = await Promise.all(differences.slice(0, MOST_QUESTIONS).map((difference) => drawnBy([difference])));
  if (!causes.some(Boolean)) {
    const together = await fewest(differences, async (some) => (await drawnBy(some)) !== undefined);
    const cause = await drawnBy(together);
    causes = differences.map((difference) => (together.includes(difference) ? cause : undefined));
  }
  return differences.map((difference, index) => {
    const cause = causes[index];
    return cause ? { ...difference, forcesReplace: detailOf(cause) } : difference;
  });
}

/** The server's complaints, each once. */
export function reasonOf({ causes }: ApiStatus): string {
  return [...new Set(causes.map(complaintOf))].join("; ");
}

/** Whether each of the server's complaints stands beside one of the differences. */
export function isAllBlamed({ causes }: ApiStatus, differences: Blamed[]): boolean {
  return causes.every((cause) => differences.some(({ forcesReplace }) => forcesReplace === detailOf(cause)));
}

function complaintOf(cause: StatusCause): string {
  return `${cause.field}: ${detailOf(cause)}`;
}

/**
 * Ever larger sets of undeclared fields, one of which may be what stands in an update's way: a default left behind in
 * a one-of, or someone else's half of one. The last set is all of them, which makes the update a plain PUT.
 */
export function obstaclesIn(
  merged: Manifest,
  { live, manifest, kept, carried, others }: UpdateCandidate,
  schema: Schema | undefined,
): Path[][] {
  // What was allocated to a list entry is no reason to keep that entry.
  const isKept = (path: Path): boolean =>
    (isObject(path.at(-1)) ? carried : kept).some((other) => overlaps(path, other));
  const all = undeclared(merged, manifest, schema, []).filter(
    (path) => path[0] !== "metadata" && path[0] !== "status" && !isKept(path),
  );
  const changes = diff(live, merged, schema);
  const isNear = (path: Path): boolean =>
    path.length > 2 && changes.some((change) => isWithin(change.path, path.slice(0, -1)));
  const isTheirs = (path: Path): boolean => others.some(({ fields }) => subset(fields, path));
  const sets = [all.filter(isNear), all.filter((path) => isNear(path) || isTheirs(path)), all];
  return sets.filter((set, index) => set.length > (sets[index - 1]?.length ?? 0));
}

function undeclared(value: Json, declared: Json | undefined, schema: Schema | undefined, path: Path): Path[] {
  if (declared === undefined) return [path];
  if (isAtomic(value, schema)) return [];
  const children: [Step, Json][] = Array.isArray(value)
    ? value.map((entry) => [entryStep(entry, listKeys(schema) ?? []), entry])
    : entries(value);
  return children.flatMap(([step, child]) =>
    undeclared(child, childAt(declared, step), schemaAt(schema, [step]), [...path, step]),
  );
}

/** A part of `items` that is still enough, and of which none can be spared. All of them are known to be enough. */
export async function fewest<T>(items: T[], isEnough: (items: T[]) => Promise<boolean>, given: T[] = []): Promise<T[]> {
  if (items.length <= 1) return items;
  const [front, back] = [items.slice(0, items.length >> 1), items.slice(items.length >> 1)];
  const needed = async (part: T[], rest: T[]): Promise<T[]> =>
    (await isEnough(rest)) ? [] : fewest(part, isEnough, rest);
  const ofBack = await needed(back, [...given, ...front]);
  return [...(await needed(front, [...given, ...ofBack])), ...ofBack];
}
