/** The verdicts of a sandbox that was filled from sources, where they rest on something that only a real cluster has. */
import { isOfTheNetwork } from "../cluster/status.ts";
import { removesItself } from "../kinds/job.ts";
import { kindOf } from "../kinds/kinds.ts";
import { rehearsalOf } from "../kinds/rehearsal.ts";
import { keyOf } from "../object/manifest.ts";
import type { LocatedObject, ObjectPlan } from "../plan/object-plan.ts";
import type { Change, Plan } from "../plan/plan.ts";

type Plans = ReadonlyMap<string, ObjectPlan>;

/** A refusal that comes from the sandbox's own network is only a warning. */
export function withoutNetworkRefusals(plan: Plan, plans: Plans): Plan {
  const local = plan.problems.filter((problem) => {
    const refused = problem.object && plans.get(keyOf(problem.object));
    return (
      refused?.action === "refused" &&
      refused.status &&
      isOfTheNetwork(refused.status) &&
      refused.problems.includes(problem)
    );
  });
  const unverified = "it needs addresses or ports that the sandbox's network lacks";
  const changes = plan.changes.map((change) =>
    local.some(({ object }) => object && keyOf(object) === keyOf(change))
      ? { ...change, verified: false, unverified }
      : change,
  );
  const problems = plan.problems.filter((problem) => !local.includes(problem));
  return { ...plan, changes, problems, warnings: [...plan.warnings, ...local] };
}

export function markUnverified(plan: Plan, plans: Plans): Plan {
  const changes = plan.changes.map(({ verifiedBy: _, ...change }): Change => {
    const object = plans.get(keyOf(change))?.object;
    const unverified = object && change.verified && whyUnverified(change, object);
    if (unverified) return { ...change, verified: false, unverified };
    return change.verified ? { ...change, verifiedBy: "rehearsal" } : change;
  });
  return { ...plan, changes };
}

function whyUnverified({ action, impact }: Change, { ref, live }: LocatedObject): string | undefined {
  if (action === "unchanged" || action === "forget") return undefined;
  if (kindOf(ref).contents && (action === "delete" || action === "replace") && impact !== "data-loss")
    return "in the cluster it may hold others' objects, which would go with it";
  if (action === "delete" || !live) return undefined;
  return removesItself(live)
    ? "it removes itself once it has run, and is then created, not replaced"
    : rehearsalOf(ref).unverified;
}
