import type { Plan } from "../plan/plan.ts";
import type { ExecutablePlan } from "../plan/planner.ts";

/** A copy with what a command has found beyond the planner's own findings. A finished plan is never changed. */
export function addToPlan(
  executable: ExecutablePlan,
  { problems = [], warnings = [] }: Partial<Pick<Plan, "problems" | "warnings">>,
): ExecutablePlan {
  const { plan } = executable;
  return {
    ...executable,
    plan: { ...plan, problems: [...plan.problems, ...problems], warnings: [...plan.warnings, ...warnings] },
  };
}
