import { placeOf } from "../object/declaration.ts";
import { type FieldChange, UNKNOWN } from "../object/field-change.ts";
import type { Manifest } from "../object/manifest.ts";
import { formatPath, type Path, valueAt, withValue } from "../object/path.ts";
import { type Problem, problemsOf } from "../object/problem.ts";
import { byIdentity, type Schema } from "../object/schema.ts";
import { mask } from "../object/secrets.ts";
import type { DeclaredStep, Target, Unknown } from "./draft.ts";
import type { Planning } from "./planning.ts";
import { absenceOf, evaluate } from "./values.ts";

export interface Inputs extends Pick<DeclaredStep, "manifest" | "unknowns" | "blockers"> {
  /** Where a value came from a secret. */
  secret: Path[];
  problems: Problem[];
}

/** Fills in what a manifest takes from other objects, as far as that is known. */
export async function resolveInputs(planning: Planning, { declared, manifest, ref }: Target): Promise<Inputs> {
  const inputs: Inputs = { manifest, unknowns: [], blockers: [], secret: [], problems: [] };
  for (const { path, value: expression, isHash } of planning.links.inputs.get(declared) ?? []) {
    const value = await evaluate(expression, planning.resolve, isHash).catch((error: unknown): Unknown => {
      inputs.problems.push(
        ...problemsOf(error).map((problem) => ({ object: ref, source: placeOf(declared.origin), ...problem })),
      );
      return { known: false, waitsFor: [], awaits: [] };
    });
    if (!value.known) inputs.unknowns.push({ path, value });
    else inputs.manifest = withValue(inputs.manifest, path, value.value);
    if (value.known && value.secret) inputs.secret.push(path);
  }
  for (const referent of planning.links.after.get(declared) ?? []) {
    const resolved = await planning.resolve(referent);
    const absence = resolved.type === "declared" ? undefined : absenceOf(resolved);
    if (absence) inputs.blockers.push(absence);
  }
  return inputs;
}

/** A manifest that has the live values where its own are not known yet, so that the rest of it can be decided. */
export function assumingUnchanged(
  { manifest, unknowns }: Inputs,
  live: Manifest,
  schema: Schema | undefined,
): Manifest {
  return unknowns.reduce(
    (object, { path }) => withValue(object, path, valueAt(live, byIdentity(manifest, schema, path)) ?? null),
    manifest,
  );
}

export function unknownFields(
  { manifest, unknowns, live, secrets }: DeclaredStep,
  schema: Schema | undefined,
): FieldChange[] {
  return unknowns.map(({ path: position, value }) => {
    const path = byIdentity(manifest, schema, position);
    const before = valueAt(live, path);
    return {
      path: formatPath(path),
      change: before === undefined ? "add" : "change",
      ...(before !== undefined && { before: mask(before, path, secrets) }),
      after: UNKNOWN,
      unknown: value.waitsFor[0] ?? "another object",
    };
  });
}
