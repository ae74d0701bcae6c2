import { pathsOf } from "../../object/annotations.ts";
import { withCertificatesNamed } from "../../object/certificates.ts";
import { SECRET } from "../../object/field-change.ts";
import { type Json, stringifyJson } from "../../object/json.ts";
import { namesWriter } from "../../object/managers.ts";
import { describe, type Manifest } from "../../object/manifest.ts";
import { formatPath, overlaps, valueAt } from "../../object/path.ts";
import type { Problem } from "../../object/problem.ts";
import { mask, scrub } from "../../object/secrets.ts";
import type { Conflict } from "../decide/decision.ts";
import { type DecidedStack, declaredPlans, type Finding } from "../object-plan.ts";
import { type About, aboutPlan, problemAbout, problemOf } from "../problems.ts";

/** A field that someone else set is overwritten only with consent: for this deploy, or for good by `leadline/take`. */
export function checkConflicts({ plans, flags }: DecidedStack): Finding[] {
  return (flags.forceConflicts ? [] : declaredPlans(plans.values()))
    .filter(({ ownership, conflicts }) => ownership && conflicts.length > 0)
    .flatMap((plan) => conflictProblems(aboutPlan(plan), plan.manifest, plan.conflicts))
    .map((problem) => ({ problem }));
}

function conflictProblems(about: About, manifest: Manifest, conflicts: Conflict[]): Problem[] {
  const taken = pathsOf(manifest, "take");
  return conflicts
    .filter(({ path }) => !taken.some((other) => overlaps(path, other)))
    .map(({ path, owner, theirs, ours }) => {
      const shown = (value: Json): string =>
        mask(value, path, about.secrets) === SECRET ? "a secret value" : quote(mask(value, path, about.secrets));
      const through = owner?.subresource ? ` (through ${owner.subresource})` : "";
      const who = namesWriter(owner?.manager) ? `${owner?.manager}${through}` : undefined;
      const how = `${theirs === undefined ? "" : ` to ${shown(theirs)}`}${owner?.time ? ` at ${owner.time}` : ""}`;
      const would = ours !== undefined ? `make it ${shown(ours)}` : theirs === undefined ? "change it" : "remove it";
      const ways =
        "Pass --force-conflicts to overwrite it, change the manifest to agree, or settle it for good by naming the field in the annotation leadline/take or leadline/leave.";
      // The values are masked already, and a manager or a field may be spelled like a secret by chance.
      const plain = about.secrets.derived.length > 0 ? about : { ...about, secrets: { ...about.secrets, values: [] } };
      const rest = `${how}, and this deploy would ${would}.`;
      const message = `${describe(about.ref)}: ${who ?? "Someone"} set ${formatPath(path)}${rest}`;
      // Many managers are named for a verb, as `kubectl-set` is, so the short form does not begin with one.
      const brief = scrub(`It was set by ${who ?? "someone"}${rest} ${ways}`, plain.secrets);
      return { ...problemAbout(plain, "conflict", [message, ways], path), brief };
    });
}

/** A value within a sentence. */
function quote(value: Json): string {
  const text = stringifyJson(withCertificatesNamed(value));
  return text.length > 120 ? `${text.slice(0, 119)}…` : text;
}

/** A value that `leadline/leave` names may be the only copy of a password, so it never goes with what holds it. */
export function checkLeftFields({ plans }: DecidedStack): Finding[] {
  return declaredPlans(plans.values()).flatMap((plan) => {
    const { object, future } = plan;
    return (plan.ownership && plan.action !== "refused" ? pathsOf(plan.manifest, "leave") : [])
      .filter((path) => valueAt(object.live, path) !== undefined && valueAt(future, path) === undefined)
      .map((path) => {
        const message = `${describe(object.ref)}: leadline/leave names ${formatPath(path)}, but this deploy removes or renames what holds it, and the value would be lost. Declare the value in its new place, and take the path out of the annotation.`;
        return problemOf(plan, "drops-left-field", message, path);
      });
  });
}
