import type { ApiStatus } from "../../cluster/cluster.ts";
import { describe, type ObjectRef } from "../../object/manifest.ts";
import { decide } from "../../plan/decide/decide.ts";
import {
  addressOf,
  type Comparison,
  type DecideInput,
  expectedAction,
  type SameDeploy,
} from "../../plan/decide/decision.ts";
import { needsBehind } from "../../plan/decide/deferral.ts";
import { fitsOnceFreed } from "../../plan/dependencies/quota-sum.ts";

/** What else the tool's plan does. Its order is the tool's, so all that can be said of a denial is whether it may pass. */
export interface SamePlan extends SameDeploy {
  writes(ref: ObjectRef): boolean;
  /** Whether it deletes anything, or changes a quota. */
  easesQuota: boolean;
}

/** The planner's decision, as an audit reads it. With a `refusal`, the `action` is only what was meant. */
export type NeededAction = Comparison & {
  action: ReturnType<typeof expectedAction>;
  reason?: string;
  refusal?: ApiStatus;
};

export async function neededAction(input: DecideInput & { deploy?: SamePlan }): Promise<NeededAction> {
  const decision = await decide(input);
  const needed = { ...decision, action: expectedAction(decision) };
  if (decision.action === "refused") return { ...needed, refusal: decision.status };
  if (!decision.denial) return needed;
  const unverified = await whyLifted(decision.denial, decision.action === "replace", input);
  return unverified ? { ...needed, unverified } : { ...needed, refusal: decision.denial };
}

async function whyLifted(
  denial: ApiStatus,
  isReplace: boolean,
  input: DecideInput & { deploy?: SamePlan },
): Promise<string | undefined> {
  const { live, manifest, deploy } = input;
  if (isReplace && (await fitsOnceFreed(input, denial, manifest, [{ live, address: addressOf(input) }])))
    return "the old object still counts against the quota";
  if (denial.quota) return deploy?.easesQuota ? "it fits its quota only once the same deploy has made room" : undefined;
  const need = needsBehind(manifest, denial).find((need) => deploy?.writes(need));
  return need && `it depends on ${describe(need)}, which the same deploy writes`;
}
