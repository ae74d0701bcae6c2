/** Says of an update or a replace whether it restarts pods, and what harm it does. */
import { resourceOf } from "../../cluster/discovery.ts";
import { ifAllowed } from "../../cluster/status.ts";
import { claimsLostBy, claimsMountedBy, isShareable } from "../../kinds/claims.ts";
import type { Replacement } from "../../kinds/kind.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { withoutOverlap } from "../../kinds/pod-template.ts";
import type { StackId } from "../../object/managers.ts";
import { describe, keyInCluster, keyOf, type Manifest, type ObjectRef } from "../../object/manifest.ts";
import { type DeclaredPlan, type DesiredObject, NO_HARMS } from "../object-plan.ts";
import { lossOnDelete } from "../observe/data-loss.ts";
import type { ClusterSnapshot } from "../observe/snapshot.ts";
import type { Harm } from "../plan.ts";
import { type Decision, expectedAction } from "./decision.ts";

export async function harmsOf(
  stack: StackId,
  snapshot: ClusterSnapshot,
  { ref }: DesiredObject,
  live: Manifest,
  decision: Decision,
): Promise<Pick<DeclaredPlan, "harms" | "rollout" | "replacement">> {
  const action = expectedAction(decision);
  if (action === "unchanged" || decision.action === "refused") return { harms: NO_HARMS };
  const { future } = decision;
  const kind = kindOf(live);
  const rollout = kind.rollout?.(live, future);
  const lostClaims = claimsLostBy(live, future)?.reason;
  if (action !== "replace") return { harms: lostClaims ? new Map([["data-loss", lostClaims]]) : NO_HARMS, rollout };

  const proposed = kind.replace?.(live, future) ?? { impact: "none" };
  const obstacle =
    proposed.survivors?.until === "ready" && (await obstacleToOverlap(snapshot, ref, live, future, proposed));
  const replacement = obstacle ? withoutOverlap(live, obstacle) : proposed;
  const loss = replacement.survivors
    ? lostClaims
    : ((await lossOnDelete(stack, snapshot.cluster, live, snapshot)) ?? lostClaims);

  const harms = new Map<Harm, string>();
  if ("reason" in replacement) harms.set(replacement.impact, replacement.reason);
  if (loss) harms.set("data-loss", loss);
  const restarts = kind.podTemplate !== undefined && replacement.impact !== "none";
  return { harms, replacement, rollout: restarts ? { pods: rollout?.pods } : undefined };
}

/** Why old and new pods cannot run side by side, where that takes more than the two manifests to tell. */
async function obstacleToOverlap(
  { objects, cluster: { reader, dryRunner, discovery } }: ClusterSnapshot,
  ref: ObjectRef,
  live: Manifest,
  future: Manifest,
  { survivors }: Replacement,
): Promise<string | undefined> {
  const mounted = new Set(claimsMountedBy(live).map(keyOf));
  for (const claim of claimsMountedBy(future).filter((claim) => mounted.has(keyOf(claim)))) {
    const resource = resourceOf(discovery, claim);
    const declared = objects.get(keyInCluster(ref.cluster, claim));
    const object = declared?.manifest ?? (resource && (await ifAllowed(reader.get({ ...claim, resource }))));
    if (!object || !isShareable(object)) return `${describe(claim)} may allow only one writer`;
  }
  for (const resource of survivors?.resources ?? []) {
    const rights = await Promise.all(
      ["list", "delete"].map((verb) => dryRunner.can(verb, { resource, namespace: ref.namespace })),
    );
    if (rights.includes(false)) return `you may not list and delete ${resource.plural}`;
  }
  return undefined;
}
