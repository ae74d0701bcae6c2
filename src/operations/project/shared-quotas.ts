import type { ObjectChange } from "../../kinds/admission.ts";
import { removesItself } from "../../kinds/job.ts";
import { mayEnd } from "../../kinds/pod.ts";
import { amountsOf, isQuota } from "../../kinds/quota.ts";
import { groupBy } from "../../object/group.ts";
import { dig } from "../../object/json.ts";
import { keptIn } from "../../object/lazy.ts";
import { describe, keyOf, type Manifest, namespaceKey, type ObjectRef } from "../../object/manifest.ts";
import {
  type DecidedStack,
  declaredPlans,
  endStateOf,
  type Finding,
  isWritten,
  objectChanges,
  type ObjectPlan,
} from "../../plan/object-plan.ts";
import { problemOf } from "../../plan/problems.ts";
import { budgetsOf, demandOf, recordIn, sumOf, usesMore } from "../../plan/dependencies/quota-sum.ts";

/**
 * Adds up a stack together with the others of its project. The `earlier` ones are done by its turn. Those `beside` it run at
 * the same time, so their use counts, and the room that they free may come too late. What ends by itself may be gone
 * in time, so it refuses nothing.
 */
export function checkSharedQuotas(
  stack: DecidedStack,
  earlier: readonly DecidedStack[],
  beside: readonly DecidedStack[],
): Finding[] {
  const consumers = declaredPlans(stack.plans.values()).filter((plan) => isWritten(plan) && usesMore(plan));
  if (consumers.length === 0 || ![stack, ...earlier, ...beside].some(mayMeetQuota)) return [];
  const writes = [...earlier, ...beside].flatMap((other) =>
    [...other.plans.values()]
      .filter((plan) => isWritten(plan) && !plan.object.ref.cluster && !stack.plans.has(plan.object.key))
      .map((plan) => ({ plan, other, isEarlier: earlier.includes(other) })),
  );
  const byPlace = groupBy(writes, ({ plan }) => namespaceKey(plan.object.ref));
  const quotaWrites = writes.filter(({ plan }) => isQuota(plan.object.ref));

  /** What the other stacks add to a quota's use. */
  const sharesOf = (ref: ObjectRef, quota: Manifest) => [
    ...(byPlace.get(namespaceKey(ref)) ?? []).map((write) => ({
      ...write,
      isBrief: endsByItself(write.plan),
      net: demandOf(write.plan, quota).net,
    })),
    ...[...earlier, ...beside].map((other) => ({
      other,
      isEarlier: true,
      isBrief: false,
      net: recordIn(other, ref, quota),
    })),
  ];
  const atTurn = (isWorstCase: boolean) => (today: ReadonlyMap<string, ObjectChange>) => {
    const quotas = new Map(today);
    for (const { plan, isEarlier } of quotaWrites) {
      const { key, ref, live } = plan.object;
      const next = endStateOf(plan);
      const before = next && { ...next, status: { hard: dig(next, "spec.hard"), used: dig(live, "status.used") } };
      quotas.set(key, isEarlier ? { ref, before, after: before } : { ref });
    }
    return [...quotas.values()].flatMap(({ ref, before: live, after }) => {
      if (!live) return [];
      const used = new Map(amountsOf(dig(live, "status.used")));
      for (const { net, isEarlier, isBrief } of sharesOf(ref, live))
        for (const [name, amount] of net)
          if (isWorstCase ? amount > 0 || isEarlier : amount < 0 || !isBrief)
            used.set(name, sumOf([used], name) + amount);
      const before = { ...live, status: { hard: dig(live, "status.hard"), used: Object.fromEntries(used) } };
      return { ref, before, after: after === live ? before : after };
    });
  };

  const refusals = budgetsOf(stack, atTurn(false)).flatMap(({ quota: { ref, before }, over }) =>
    [...over].flatMap(([plan, resource]) => {
      const causes = [
        ...(before ? sharesOf(ref, before) : []).filter(({ net }) => sumOf([net], resource) > 0),
        ...quotaWrites.filter((write) => write.plan.object.key === keyOf(ref)),
      ];
      const names = [...new Set(causes.map(({ other }) => other.stack.name))];
      const message = `${describe(plan.object.ref)} does not fit ${describe(ref)}: together with the ${names.length > 1 ? "stacks" : "stack"} ${names.join(", ")}, this stack needs more ${resource} than it has left. Raise the quota, or ask for less.`;
      return names.length > 0 ? problemOf(plan, "denied", message) : [];
    }),
  );
  const waitsAnyway = new Set(budgetsOf(stack).flatMap((budget) => budget.waiting));
  const waiting = budgetsOf(stack, atTurn(true)).flatMap((budget) =>
    budget.waiting.filter((plan) => !waitsAnyway.has(plan)),
  );
  const unsummed = consumers.filter(
    ({ object: { ref } }) =>
      stack.hiddenQuotas.has(namespaceKey(ref)) &&
      byPlace
        .get(namespaceKey(ref))
        ?.some(({ plan }) => plan.type === "declared" && plan.object.ref.kind === ref.kind && usesMore(plan)),
  );
  return [
    ...refusals,
    ...waiting.map(({ object: { key } }) => ({
      key,
      unverified: "other stacks of the project may take its room in a quota",
    })),
    ...unsummed.map(({ object: { key } }) => ({
      key,
      unverified: "you may not list the quotas that it shares with another stack",
    })),
  ];
}

function endsByItself(plan: ObjectPlan): boolean {
  const object = endStateOf(plan);
  return object !== undefined && (mayEnd(object) || removesItself(object));
}

const quotasMet = new WeakMap<DecidedStack, boolean>();

/** Most projects have no quota, and then no stack has to go through the writes of all the others. */
function mayMeetQuota(stack: DecidedStack): boolean {
  return keptIn(quotasMet, stack, () => stack.hiddenQuotas.size > 0 || objectChanges(stack, isQuota).length > 0);
}
