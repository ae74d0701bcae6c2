/** The operations as the package exports them. Their callers may have no type check, so the options are checked here. */
import { LeadlineError } from "../object/problem.ts";
import type { Plan } from "../plan/plan.ts";
import { parseOptions, type Foreign, IGNORED } from "./library/check.ts";
import type { ApplyOptions, ApplyResult, DestroyOptions, PlanOptions } from "./options.ts";
import { type Route, routeApply, routeDestroy, routePlan } from "./project/route.ts";

const ONLY_PLAN_SAVES = "Only plan() saves a plan.";
const ONLY_PLAN_READS = "Only plan() can do without writing to the cluster.";
const ONLY_APPLY_OPENS = "Only apply() carries out a saved plan.";

const NOT_OF_PLAN: Foreign<PlanOptions> = {
  plan: ONLY_APPLY_OPENS,
  wait: IGNORED,
  timeoutMs: IGNORED,
  message: IGNORED,
  rollbackOnFailure: IGNORED,
  onPlan: IGNORED,
  confirm: IGNORED,
  onProgress: IGNORED,
};

const NOT_OF_APPLY: Foreign<ApplyOptions> = {
  out: ONLY_PLAN_SAVES,
  readOnly: ONLY_PLAN_READS,
  snapshot: ONLY_PLAN_READS,
};

const NOT_OF_DESTROY: Foreign<DestroyOptions> = {
  out: ONLY_PLAN_SAVES,
  plan: ONLY_APPLY_OPENS,
  readOnly: ONLY_PLAN_READS,
  snapshot: ONLY_PLAN_READS,
  rehearse: IGNORED,
  kubernetes: IGNORED,
  rollbackOnFailure: IGNORED,
  helm: IGNORED,
  images: IGNORED,
  kustomizeFlags: IGNORED,
  adopt: IGNORED,
  adoptFrom: IGNORED,
  forceConflicts: IGNORED,
  removeAdded: IGNORED,
  replace: IGNORED,
  recheck: IGNORED,
  createNamespace: IGNORED,
};

/**
 * Asks the cluster what an apply would do, and writes nothing to it. A refused plan resolves too, with its `problems`.
 * It rejects with a `LeadlineError` when there can be no plan: an option is wrong, the sources cannot be read, or the
 * cluster cannot be reached.
 */
export async function plan(options: PlanOptions = {}): Promise<Plan> {
  return oneStack(await routePlan(parseOptions("plan", options, NOT_OF_PLAN)));
}

/**
 * Plans, and does what the plan says. It rejects with a `LeadlineError` when the plan is refused or declined, in which
 * case nothing was written, or when a step fails, in which case the error says what was done.
 */
export async function apply(options: ApplyOptions = {}): Promise<ApplyResult> {
  return oneStack(await routeApply(parseOptions("apply", options, NOT_OF_APPLY)));
}

/**
 * Deletes every object of a stack, and then its record. It fails as `apply` does. Where there is no such stack it
 * resolves, and the plan has the warning `unknown-stack`.
 */
export async function destroy(options: DestroyOptions = {}): Promise<ApplyResult> {
  return oneStack(await routeDestroy(parseOptions("destroy", options, NOT_OF_DESTROY)));
}

function oneStack<Result>(route: Route<Result, unknown>): Promise<Result> {
  if ("one" in route) return route.one({});
  const message = "This covers several stacks of the project, and a call is for one. Name it with the stack option.";
  throw new LeadlineError({ code: "no-stack", message });
}
