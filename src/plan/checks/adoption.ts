import { foreignControllerOf, managersOf, namesWriter } from "../../object/managers.ts";
import { describe } from "../../object/manifest.ts";
import type { PlanFlags } from "../input.ts";
import { type DecidedStack, declaredPlans, type Finding, type ObjectPlan } from "../object-plan.ts";
import { problemOf } from "../problems.ts";
import { expectedAction } from "../decide/decision.ts";

/** An object that exists and is not the stack's is taken over only when the user says so, and never from a controller. */
export function checkAdoption({ plans, flags }: DecidedStack): Finding[] {
  return declaredPlans(plans.values()).flatMap((plan) => {
    const { ownership, object } = plan;
    const { live } = object;
    if (!live || !ownership || ownership.whose === "ours") return [];
    const name = describe(object.ref);
    const otherwise = object.declared.isSharedCrd
      ? "--skip-crds to leave it as it is, which is not as the chart has it"
      : "rename it";
    if (ownership.whose === "another stack's") {
      const { stack } = ownership;
      if (isAdoptedFrom(stack, flags)) return [];
      const message = `${name} belongs to the stack ${stack}.`;
      const advice = `Pass --adopt-from ${stack} to move it to this one, or ${otherwise}.`;
      return problemOf(plan, "other-stack", [message, advice]);
    }
    const controller = foreignControllerOf(live);
    if (controller) {
      const message = `${name} is controlled by ${controller.kind} ${controller.name}, which would undo changes to it and make it again if it were deleted.`;
      const advice = "Leave it out of the sources, and declare its controller instead.";
      return problemOf(plan, "controller-owned", [message, advice]);
    }
    if (flags.adopt) return [];
    const managers = [...new Set(managersOf(live).map(({ manager }) => manager))].filter(namesWriter).join(", ");
    const message = `${name} exists and is not this stack's${managers && ` (written by ${managers})`}.`;
    return problemOf(plan, "not-owned", [message, `Pass --adopt to take it over in place, or ${otherwise}.`]);
  });
}

/** `stack` is `namespace/name`. */
function isAdoptedFrom(stack: string, { adoptFrom = [] }: PlanFlags): boolean {
  return adoptFrom.some((given) => stack === given || stack.endsWith(`/${given}`));
}

/** Whether this is a CRD of a chart's `crds/` that someone else holds as the chart has it, and that is left to them. */
export function isLeftToHolder(plan: ObjectPlan, flags: PlanFlags): boolean {
  if (plan.type !== "declared" || !plan.object.declared.isSharedCrd || plan.action === "refused") return false;
  const { ownership } = plan;
  if (!ownership || ownership.whose === "ours" || expectedAction(plan) !== "unchanged") return false;
  return ownership.whose === "another stack's" ? !isAdoptedFrom(ownership.stack, flags) : !flags.adopt;
}
