import { kindOf } from "../../kinds/kinds.ts";
import { describe } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import type { ProblemCode } from "../../object/problem-code.ts";
import {
  actionOf,
  type DecidedStack,
  declaredPlans,
  type Finding,
  isWritten,
  type ObjectPlan,
  planBeside,
} from "../object-plan.ts";
import { aboutPlan, problemAbout } from "../problems.ts";

/** Warns of pods that use something which the deploy deletes, or that will not see a change to their settings. */
export function checkPodInputs(stack: DecidedStack): Finding[] {
  if (![...stack.plans.values()].some((plan) => plan.object.live && isWritten(plan))) return [];
  return declaredPlans(stack.plans.values()).flatMap((plan) => {
    const { ref, live } = plan.object;
    const kind = kindOf(ref);
    const staysUp = kind.rollout && live && !plan.rollout && actionOf(plan) !== "deferred";
    const warnings = new Map<ObjectPlan, Problem>();
    for (const need of kind.podTemplate ? (kind.needs?.(plan.manifest) ?? []) : []) {
      const other = planBeside(stack, plan, need);
      if (!other) continue;
      const warn = (code: ProblemCode, cause: string, advice: string) =>
        warnings.set(other, problemAbout(aboutPlan(plan), code, [cause, advice]));
      const used = describe(other.object.ref);
      if (other.action === "delete" && !need.optional) {
        warn(
          "uses-deleted",
          `${describe(ref)} uses ${used}, which this deploy deletes. Its pods may then fail to start.`,
          "Declare it again, or stop using it.",
        );
      } else if (need.config && staysUp && changesData(other)) {
        const way = kind.podTemplate?.length
          ? `To restart them on such a change, annotate it with leadline/restart-on-config: "true".`
          : "";
        warn(
          "stale-config",
          `The pods of ${describe(ref)} read ${used}, which changes, and they will not restart.`,
          way,
        );
      }
    }
    return [...warnings.values()].map((warning) => ({ warning }));
  });
}

function changesData(plan: ObjectPlan): boolean {
  if (plan.type === "dropped" || !["update", "replace"].includes(actionOf(plan))) return false;
  return plan.differences.some(({ path: [field] }) => field === "data" || field === "binaryData");
}
