/** A stack is planned again at its turn, and held to what the project's one plan showed. */
import { isWithinPlan } from "../../apply/replan.ts";
import { describe, keyOf, toRef } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import { type Change, describeHarm, HARMS, isPending, type Plan, type PlannedHook } from "../../plan/plan.ts";

const WAY_OUT = "The stack stopped before it. Apply again, to see it in a plan.";

/** What a plan would do beyond the one that was approved. */
export function beyondApproved(approved: Plan, now: Plan): Problem[] {
  const hookKey = (hook: PlannedHook): string => `${hook.event} ${keyOf(hook)}`;
  const changes = new Map(approved.changes.map((change) => [keyOf(change), change]));
  const hooks = new Map(approved.hooks?.map((hook) => [hookKey(hook), hook]));
  // Which hooks run depends on what changes, and that is open while a change is deferred.
  const isOpen = approved.changes.some(({ action }) => action === "deferred");
  return [
    ...now.changes.filter(isPending).flatMap((change) => {
      const shown = changes.get(keyOf(change));
      // A deferred object that is no longer declared has no source, and was shown as one that goes.
      const isDecidedNow =
        shown?.action === "deferred" && change.action !== "replace" && (change.action !== "delete" || !shown.source);
      const isAdoptedUnseen = change.adopts !== undefined && shown?.adopts === undefined && shown?.action !== "create";
      const isWithin =
        isDecidedNow || (!isAdoptedUnseen && (change.action === "deferred" || isWithinPlan(shown, change)));
      return excess(change, shown, isWithin);
    }),
    ...(now.hooks ?? []).flatMap((hook) => excess(hook, hooks.get(hookKey(hook)), isOpen || hooks.has(hookKey(hook)))),
  ];
}

function excess(now: Change, shown: Change | undefined, isWithin: boolean): Problem[] {
  const harm = HARMS.find((one) => now.harms?.[one] && !shown?.harms?.[one]);
  if (isWithin && !harm) return [];
  const what = harm
    ? `${describeHarm(now, harm, now.harms?.[harm] ?? "")} The plan did not show that.`
    : `${describe(now)} now needs ${now.action === "replace" ? "a replace, which the plan did not show" : "more than the plan showed"}.`;
  return [{ code: "changed-since-plan", message: `${what} ${WAY_OUT}`, object: toRef(now), source: now.source }];
}
