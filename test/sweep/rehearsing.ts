/** Leadline with a rehearsal before each apply. The oracle then holds the rehearsed plan to what happens on the real server. */
import pLimit from "p-limit";
import { type ApplyOptions, type Change, LeadlineError, type Plan } from "../../src/index.ts";
import type { Tool } from "./stack.ts";

/** Each rehearsal starts an API server. */
const AT_ONCE = 3;

/**
 * With `read-only`, every dry run of the plan is made on the copy, and the apply that follows plans for itself, unseen.
 * `onUnverified` is told of each change that a plan with no problem leaves unverified.
 */
export function rehearsing(
  { plan, apply }: Tool,
  mode: "rehearse" | "read-only",
  onUnverified: (change: Change) => void,
): Tool {
  const inTurn = pLimit(AT_ONCE);
  function check({ problems, changes }: Plan): void {
    if (problems.length === 0) changes.filter(({ verified }) => !verified).forEach(onUnverified);
  }

  async function rehearseAndApply(options: ApplyOptions) {
    const onPlan = async (shown: Plan) => (check(shown), options.onPlan?.(shown));
    if (mode === "rehearse") return apply({ ...options, rehearse: true, onPlan });
    const shown = await plan({ ...options, readOnly: true });
    await onPlan(shown);
    if (shown.problems.length > 0) throw new LeadlineError(shown.problems);
    return apply({ ...options, onPlan: undefined });
  }

  return {
    plan,
    async apply(options = {}) {
      // What the cluster's own dry runs refuse stays refused, so it is not worth a copy.
      const isRefused = mode === "rehearse" && (await plan(options)).problems.length > 0;
      return isRefused ? apply(options) : inTurn(rehearseAndApply, options);
    },
  };
}
