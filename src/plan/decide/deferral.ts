/** Refusals that may not hold once the rest of the deploy is done. */
import type { ApiStatus, StatusCategory } from "../../cluster/cluster.ts";
import { isBreachOf, mentionsKind, pathOfCause } from "../../cluster/status.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { equal, type Json, listAt } from "../../object/json.ts";
import type { Manifest, ObjectRef } from "../../object/manifest.ts";
import { type Schema, schemaAt } from "../../object/schema.ts";
import type { Comparison, DecideInput } from "./decision.ts";

export const CRD_CHANGES = "its CustomResourceDefinition changes in the same deploy";

/** The parts of admission that other objects configure. */
const CONFIGURED: StatusCategory[] = ["quota-exceeded", "quota-requirement", "limit-range", "pod-security", "policy"];

/** Nothing for a refusal that stands, whatever else is written. */
export function deferralFor(
  input: DecideInput,
  refusal: ApiStatus,
): Pick<Comparison, "unverified" | "denial"> | undefined {
  const { manifest, deploy } = input;
  if (refusal.category === "not-asked") return { unverified: refusal.message };
  if (!deploy || refusal.category === "missing-right" || refusal.category === "conflict") return undefined;
  if (CONFIGURED.includes(refusal.category)) return { denial: refusal };
  if (deploy.crd) return breaksKeptRule(input, refusal) ? undefined : { unverified: CRD_CHANGES };
  return needsBehind(manifest, refusal).length > 0 ? { denial: refusal } : undefined;
}

/** The objects that admission looked up for a manifest, and that a refusal may be about. */
export function needsBehind(manifest: Manifest, refusal: ApiStatus): ObjectRef[] {
  const isAbout = ({ kind }: ObjectRef): boolean =>
    refusal.category === "not-found" || (refusal.status === 403 && mentionsKind(refusal, kind));
  return (kindOf(manifest).needs?.(manifest) ?? []).filter((need) => need.checkedAt && isAbout(need));
}

/** Whether a refusal comes from a CEL rule that a changed CRD has both before and after. */
export function breaksKeptRule({ deploy, schema: after }: DecideInput, { causes }: ApiStatus): boolean {
  if (deploy?.crd?.state !== "changed") return false;
  const { before } = deploy.crd;
  return causes.some((cause) => {
    const rulesOf = (schema: Schema | undefined): Json[] =>
      listAt(schemaAt(schema, pathOfCause(cause)) as Json | undefined, "x-kubernetes-validations");
    const broken = rulesOf(before).filter((rule) => isBreachOf(cause, rule));
    return broken.length > 0 && broken.every((rule) => rulesOf(after).some((other) => equal(rule, other)));
  });
}
