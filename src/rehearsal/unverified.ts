import { isOfTheNetwork } from "../cluster/status.ts";
import { intercepts, isWebhookConfiguration } from "../kinds/admission.ts";
import { removesItself } from "../kinds/job.ts";
import { kindOf } from "../kinds/kinds.ts";
import { rehearsalOf } from "../kinds/rehearsal.ts";
import type { Declared } from "../object/declaration.ts";
import { describe, keyOf, refOf } from "../object/manifest.ts";
import type { Problem } from "../object/problem.ts";
import type { LocatedObject } from "../plan/object-plan.ts";
import type { Change, Plan } from "../plan/plan.ts";
import type { Rehearsal } from "./between-sources.ts";

/** Marks as unverified each verdict that rests on something which a real cluster has and a rehearsal lacks. */
export function markUnverified(plan: Plan, { plans, old, next }: Rehearsal): Plan {
  const declared = [...old, ...next];
  const webhooks = declared.filter(({ manifest }) => isWebhookConfiguration(manifest));
  const local = plan.problems.filter((problem) => {
    const refused = problem.object && plans.get(keyOf(problem.object));
    return (
      refused?.action === "refused" &&
      refused.status &&
      isOfTheNetwork(refused.status) &&
      refused.problems.includes(problem)
    );
  });
  const changes = plan.changes.map((change) => {
    const object = plans.get(keyOf(change))?.object;
    const unverified = local.some((problem) => problem.object && keyOf(problem.object) === keyOf(change))
      ? "it needs addresses or ports that the sandbox's network lacks"
      : object && change.verified && whyUnverified(change, object, webhooks);
    return unverified ? { ...change, verified: false, unverified } : change;
  });
  const policy = declared.find(({ manifest }) => rehearsalOf(manifest).gate === "policy");
  const message = "A rehearsal does not enforce the sources' admission policies, so the cluster may refuse more.";
  const warnings: Problem[] = policy ? [{ code: "policy-not-rehearsed", message }] : [];
  const problems = plan.problems.filter((problem) => !local.includes(problem));
  return { ...plan, changes, problems, warnings: [...plan.warnings, ...local, ...warnings] };
}

function whyUnverified(
  { action, impact }: Change,
  { ref, live, address }: LocatedObject,
  webhooks: Declared[],
): string | undefined {
  if (action === "unchanged" || action === "forget") return undefined;
  const kind = kindOf(ref);
  if (kind.contents && (action === "delete" || action === "replace") && impact !== "data-loss")
    return "in the cluster it may hold others' objects, which would go with it";
  if (action === "delete") return undefined;
  const { unverified } = rehearsalOf(ref);
  if (live && unverified) return unverified;
  if (live && removesItself(live)) return "it removes itself once it has run, and is then created, not replaced";
  const webhook = webhooks.find(({ manifest }) => intercepts(manifest, address.resource));
  return webhook && `${describe(refOf(webhook.manifest))} has a say in it, and no webhook runs in a rehearsal`;
}
