import type { ConnectedCluster } from "../../cluster/connected.ts";
import { leavesClaims } from "../../kinds/claims.ts";
import { isCrd } from "../../kinds/custom-resource.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { secretFieldsOf } from "../../kinds/secret.ts";
import { isKept } from "../../object/annotations.ts";
import { foreignControllerOf, type StackId } from "../../object/managers.ts";
import type { ObjectRef } from "../../object/manifest.ts";
import { sparingUsedConfig } from "../dependencies/generated-config.ts";
import type { PlanInput } from "../input.ts";
import { type DeclaredPlan, type DroppedPlan, type LocatedObject, NO_HARMS, ownershipOf } from "../object-plan.ts";
import { lossOnDelete } from "../observe/data-loss.ts";
import type { ClusterSnapshot } from "../observe/snapshot.ts";

const SHARED_CRD = "other releases may use a chart's CRD";

/** Plans the objects that are recorded and no longer declared, and that `isChosen` picks. */
export async function planDropped(
  { stack, isDestroy, declaration, stored, others, flags }: PlanInput,
  snapshots: readonly ClusterSnapshot[],
  declared: readonly DeclaredPlan[],
  isChosen: (ref: ObjectRef) => boolean,
): Promise<DroppedPlan[]> {
  const declaredUids = new Set(
    snapshots.flatMap(({ objects }) => [...objects.values()].map(({ live }) => live?.metadata.uid)),
  );
  // With `--target`, the stacks that come before this one are not destroyed whole.
  const destroyed = flags.targets?.length ? [] : others?.destroyed;
  const planned = snapshots.map(async (snapshot) => {
    const { cluster, dropped } = snapshot;
    const chosen = dropped.filter(({ ref, entry }) => isChosen(ref) && (!entry?.hook || isDestroy));
    const plans = await Promise.all(
      chosen.map((object) => decideDrop(stack, cluster, object, { declaredUids, snapshot, others, destroyed })),
    );
    if (isDestroy) return sparingHookSecrets(plans);
    const mayBeOfChart = !stored.record.releases && declaration.objects.some(({ release }) => release);
    return sparingUsedConfig(cluster.reader, mayBeOfChart ? plans.map(sparingCrd) : plans, declared);
  });
  return (await Promise.all(planned)).flat();
}

function spared(plan: DroppedPlan, reason: string): DroppedPlan {
  return plan.action === "delete" ? { ...plan, action: "forget", reason, harms: NO_HARMS } : plan;
}

/** An older record does not say which of its CRDs came from a chart's `crds/`. */
function sparingCrd(plan: DroppedPlan): DroppedPlan {
  return isCrd(plan.object.ref) ? spared(plan, SHARED_CRD) : plan;
}

/** Helm leaves what hooks made, so charts keep the password of a volume that outlives the release in a hook's Secret. */
function sparingHookSecrets(plans: DroppedPlan[]): DroppedPlan[] {
  const leavesData = ({ action, object: { live } }: DroppedPlan): boolean =>
    live !== undefined &&
    (action === "forget" ? isKept(live) && kindOf(live).dataLoss?.(live) !== undefined : leavesClaims(live));
  if (!plans.some(leavesData)) return plans;
  return plans.map((plan) =>
    plan.object.entry?.hook && secretFieldsOf(plan.object.ref).length > 0
      ? spared(plan, "it may hold the password of a volume that stays")
      : plan,
  );
}

/** Whether a dropped object is deleted, and at what cost. An apply asks again, with the object as it then is. */
export async function decideDrop(
  stack: StackId,
  cluster: ConnectedCluster,
  object: LocatedObject,
  {
    declaredUids,
    snapshot,
    others,
    destroyed,
  }: {
    declaredUids?: ReadonlySet<string | undefined>;
    snapshot?: ClusterSnapshot;
    others?: PlanInput["others"];
    destroyed?: readonly StackId[];
  } = {},
): Promise<DroppedPlan> {
  const { live } = object;
  const plan = { type: "dropped", object, harms: NO_HARMS } as const;
  const forget = (reason: string): DroppedPlan => ({ ...plan, action: "forget", reason });
  if (!live) return forget("it is already gone");
  const ownership = ownershipOf(stack, object, live);
  if (ownership.whose === "someone else's") return forget("it is now someone else's");
  if (ownership.whose === "another stack's") return forget(`it now belongs to the stack ${ownership.stack}`);
  if (declaredUids?.has(live.metadata.uid)) return forget("the same object is declared in another way");
  if (isKept(live)) return forget("it is marked to be kept");
  if (object.entry?.sharedCrd || (object.entry?.hook && isCrd(live))) return forget(SHARED_CRD);
  const controller = foreignControllerOf(live);
  // A claim is the exception, since its delete needs consent, and whoever drops it means its data.
  if (controller && !kindOf(live).dataLoss?.(live))
    return forget(`it is left to its controller, ${controller.kind} ${controller.name}`);
  const claimant = await others?.claimantOf(object.ref);
  if (claimant)
    return forget(`it moves to the stack ${claimant.stack}${claimant.isApplied ? "" : ", when that is applied"}`);
  const loss = live.metadata.deletionTimestamp
    ? undefined
    : await lossOnDelete(stack, cluster, live, snapshot, destroyed);
  return { ...plan, action: "delete", ...(loss && { harms: new Map([["data-loss", loss]]) }) };
}
