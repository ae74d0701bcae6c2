/** What is asked of the server beyond each object's own dry run: whether deletes would pass, and the deployer's rights. */
import type { Address, Place } from "../../cluster/cluster.ts";
import type { ConnectedCluster, DryRunner } from "../../cluster/connected.ts";
import { ASK_FOR_RIGHT, complaintIn } from "../../cluster/status.ts";
import { NAMESPACES } from "../../kinds/namespace.ts";
import { groupBy } from "../../object/group.ts";
import type { StackId } from "../../object/managers.ts";
import { describe, refOf } from "../../object/manifest.ts";
import { withAdvice } from "../../object/problem.ts";
import { RECORD_LABEL, stateRights, WRITE } from "../../state/location.ts";
import { stateWrites } from "../../state/store.ts";
import { type DeclaredPlan, declaredPlans, type Finding, isWritten, type ObjectPlan } from "../object-plan.ts";
import { problemOf } from "../problems.ts";
import { expectedAction } from "./decision.ts";

/** What the server says against each delete, alone or within a replace, by key. */
export async function dryRunDeletes({ dryRunner }: ConnectedCluster, plans: readonly ObjectPlan[]) {
  const refusals = plans
    .filter((plan) => plan.action === "delete" || plan.action === "replace")
    .map(async ({ object: { key, servedAt } }) => {
      const answer = servedAt && (await dryRunner.delete(servedAt));
      if (!answer || answer.ok || ["not-found", "conflict"].includes(answer.refusal.category)) return [];
      return [[key, answer.refusal] as const];
    });
  return (await Promise.all(refusals)).flat();
}

/** The rights that an apply lacks for the record and the lock, which no dry run touches. */
export async function missingStateRights(
  { dryRunner }: ConnectedCluster,
  stack: StackId,
  createsNamespace: boolean,
): Promise<Finding[]> {
  const lacking = [...groupBy(stateRights(stack), ({ purpose }) => purpose)].map(async ([purpose, rights]) => {
    const missing = await deniedVerbs(dryRunner, rights);
    const { plural } = rights[0].at.resource;
    return missing ? [`${missing} ${plural} in ${stack.namespace}, where the stack keeps its ${purpose}`] : [];
  });
  const rights = (await Promise.all(lacking)).flat();
  if (createsNamespace && !(await dryRunner.can("create", { resource: NAMESPACES })))
    rights.push(`create the Namespace ${stack.namespace}`);
  return rights.map((right) => ({
    problem: withAdvice({ code: "forbidden", message: `You may not ${right}.` }, ASK_FOR_RIGHT),
  }));
}

/** Admission judges the record and the lock like any object, and an apply that cannot write them does nothing at all. */
export async function dryRunState(
  { dryRunner }: ConnectedCluster,
  stack: StackId,
  exists: boolean,
): Promise<Finding[]> {
  const findings = stateWrites(stack, exists).map(async ({ purpose, method, at, body }): Promise<Finding[]> => {
    const answer = await dryRunner.write(method, at, body, WRITE.manager);
    if (answer.ok || !["policy", "denied", "webhook-unavailable"].includes(answer.refusal.category)) return [];
    const message = `The cluster refuses the stack's ${purpose}, ${describe(refOf(body))}: ${complaintIn(answer.refusal)}. Exempt the objects that have the label ${RECORD_LABEL} from that rule, with kubectl if the stack declares it.`;
    return [
      {
        problem: {
          code: answer.refusal.category === "webhook-unavailable" ? "webhook-unavailable" : "denied",
          message,
        },
      },
    ];
  });
  return (await Promise.all(findings)).flat();
}

/** The rights that writes lack, beyond those that their dry runs proved. */
export async function missingWriteRights(
  { dryRunner }: ConnectedCluster,
  plans: readonly ObjectPlan[],
): Promise<Finding[]> {
  const findings = declaredPlans(plans)
    .filter((plan) => isWritten(plan) && unprovenVerbs(plan).length > 0)
    .map(async (plan) => {
      const { address: at, ref } = plan.object;
      const missing = await deniedVerbs(
        dryRunner,
        unprovenVerbs(plan).map((verb) => ({ verb, at })),
      );
      return missing ? [problemOf(plan, "forbidden", [`You may not ${missing} ${describe(ref)}.`, ASK_FOR_RIGHT])] : [];
    });
  return (await Promise.all(findings)).flat();
}

function unprovenVerbs(plan: DeclaredPlan): string[] {
  const isNew = expectedAction(plan) === "create" || expectedAction(plan) === "replace";
  if (!("write" in plan) || plan.unverified || plan.denial) return isNew ? ["create", "patch"] : ["patch"];
  // A replace is tried as a plain create, and a full update is followed by a patch of its ownership.
  return plan.write.method !== "apply" || plan.action === "replace" ? ["patch"] : [];
}

/** The verbs of those rights that the user lacks, as text. */
async function deniedVerbs(
  dryRunner: DryRunner,
  rights: { verb: string; at: Place & Partial<Address> }[],
): Promise<string> {
  const allowed = await Promise.all(rights.map(({ verb, at }) => dryRunner.can(verb, at)));
  return rights.flatMap(({ verb }, index) => (allowed[index] ? [] : verb)).join(", ");
}
