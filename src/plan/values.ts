import { kindOf } from "../kinds/kinds.ts";
import { LAST_APPLIED } from "../object/content.ts";
import type { Expression, Referent } from "../object/declaration.ts";
import type { Json } from "../object/json.ts";
import { describe, type Manifest } from "../object/manifest.ts";
import { formatPath, overlaps, type Path, valueAt } from "../object/path.ts";
import { LeadlineError, problemsOf } from "../object/problem.ts";
import { byIdentity } from "../object/schema.ts";
import { scrub, secretsOf } from "../object/secrets.ts";
import { type DeclaredStep, futureOf, type Placed, type Unknown, type Value } from "./draft.ts";

/** What a referent comes to in this plan. */
export type Resolved =
  | { type: "declared"; step: DeclaredStep }
  /** `blockers` are what it is read after and is yet to be made. */
  | { type: "read"; at: Placed; blockers: Unknown[] }
  /** It is in a cluster that cannot be reached yet, or has a problem of its own. */
  | { type: "unplaced"; value: Unknown };

/** Works out an expression. It is unknown as long as any of its sources is. */
export async function evaluate(
  expression: Expression,
  resolve: (referent: Referent) => Promise<Resolved>,
  isHash = false,
): Promise<Value> {
  const values = await Promise.all(
    expression.sources.map(async ({ from, path }) => valueOf(await resolve(from), path, isHash)),
  );
  const unknown = values.filter((value) => !value.known);
  if (unknown.length > 0) return merged(unknown);
  const known = values.filter((value) => value.known);
  const secret = known.filter((value) => value.secret).map(({ value }) => value);
  try {
    const value = expression.compute(known.map(({ value }) => value));
    return { known: true, value, secret: !isHash && (expression.secret === true || secret.length > 0) };
  } catch (error) {
    const secrets = secretsOf([], [[]], secret);
    throw new LeadlineError(
      problemsOf(error).map((problem) => ({ ...problem, message: scrub(problem.message, secrets) })),
    );
  }
}

export function merged(unknowns: Unknown[], nearest?: string): Unknown {
  const waitsFor = [...new Set([...(nearest ? [nearest] : []), ...unknowns.flatMap((unknown) => unknown.waitsFor)])];
  return { known: false, waitsFor, awaits: [...new Set(unknowns.flatMap((unknown) => unknown.awaits))] };
}

/** What stands between now and a referent's being there, if anything does. An update does not. */
export function absenceOf(resolved: Resolved): Unknown | undefined {
  if (resolved.type === "unplaced") return resolved.value;
  const at = resolved.type === "read" ? resolved.at : resolved.step;
  if (resolved.type === "read") {
    if (resolved.blockers.length > 0) return merged(resolved.blockers, describe(at.ref));
    return at.live
      ? undefined
      : { known: false, waitsFor: [`${describe(at.ref)} to exist`], awaits: [{ at, path: [] }] };
  }
  const { change, unknowns } = resolved.step;
  if (change.action === "unchanged" || change.action === "update") return undefined;
  const name = `${describe(at.ref)} to be ${{ create: "created", replace: "replaced" }[change.action as string] ?? "decided"}`;
  return unknowns.length > 0
    ? merged(
        unknowns.map(({ value }) => value),
        name,
      )
    : { known: false, waitsFor: [name], awaits: [] };
}

/** What every write changes, and what else only a real create settles. */
const REWRITTEN: Path[] = ["resourceVersion", "generation", "managedFields"].map((key) => ["metadata", key]);
const ASSIGNED: Path[] = [...REWRITTEN, ["status"], ["metadata", "uid"], ["metadata", "creationTimestamp"]];

function valueOf(resolved: Resolved, path: Path, absentIsNull: boolean): Value {
  if (resolved.type === "unplaced") return resolved.value;
  const at = resolved.type === "read" ? resolved.at : resolved.step;
  const name = path.length > 0 ? `${formatPath(path)} of ${describe(at.ref)}` : describe(at.ref);
  const awaited: Unknown = { known: false, waitsFor: [name], awaits: [{ at, path }] };
  const secretFields = (kindOf(at.ref).secrets ?? []).map((field) => [field]);
  const found = (value: Json | undefined, secret: Path[]): Value =>
    value === undefined && !absentIsNull
      ? awaited
      : { known: true, value: value ?? null, secret: secret.some((other) => overlaps(path, other)) };

  if (resolved.type === "read") {
    return resolved.blockers.length > 0
      ? merged(resolved.blockers, name)
      : found(valueAt(at.live, path), [...secretFields, ["metadata", "annotations", LAST_APPLIED]]);
  }
  const { step } = resolved;
  const future = futureOf(step);
  const spellings = [path, byIdentity(future, step.asked?.subject.schema, path)];
  const touches = (others: Path[]): boolean => others.some((other) => spellings.some((one) => overlaps(one, other)));
  const secret = touches(step.secrets.derived) ? [path] : secretFields;
  const declared = valueAt(step.manifest, path);

  const blocking = step.unknowns.filter((unknown) => declared === undefined || touches([unknown.path]));
  if (blocking.length > 0)
    return merged(
      blocking.map(({ value }) => value),
      name,
    );
  if (touches(unsettled(step, future))) return awaited;
  return found(valueAt(future, path) ?? declared, secret);
}

function unsettled({ change, asked, manifest }: DeclaredStep, future: Manifest): Path[] {
  if (!asked?.decision.write && change.action === "unchanged") return [];
  const isNew = change.action === "create" || change.action === "replace";
  const derived = isNew
    ? (kindOf(future).derived?.(future) ?? []).filter((path) => valueAt(manifest, path) === undefined)
    : [];
  return [...(isNew ? ASSIGNED : REWRITTEN), ...(asked?.decision.invented ?? []), ...derived];
}
