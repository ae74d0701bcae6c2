/** What volume claims mean for other objects: who holds them, who may share them, and which changes delete them. */
import { type Json, listAt, numberAt, textAt } from "../object/json.ts";
import { groupKindOf, type Manifest, type ObjectRef } from "../object/manifest.ts";
import { some } from "../object/words.ts";
import type { ResourceName } from "./kind.ts";
import { kindOf } from "./kinds.ts";
import { PODS } from "./pod.ts";
import { claimTemplates, statefulSet } from "./stateful-set.ts";
import { CLAIMS, isBound } from "./storage.ts";

/** For an object that the cluster keeps, though deleted, for as long as another uses it: where to look for those. */
export function usersOf(
  live: Manifest,
): { resource: ResourceName; namespace?: string; includes(object: Manifest): boolean } | undefined {
  const { namespace, name } = live.metadata;
  if (groupKindOf(live) === CLAIMS.kind) {
    const mounts = (volume: Json): boolean => textAt(volume, "persistentVolumeClaim.claimName") === name;
    return {
      resource: PODS,
      namespace,
      includes: (pod) => Boolean(textAt(pod, "spec.nodeName")) && listAt(pod, "spec.volumes").some(mounts),
    };
  }
  if (groupKindOf(live) !== "PersistentVolume" || !isBound(live)) return undefined;
  return {
    resource: CLAIMS,
    namespace: textAt(live, "spec.claimRef.namespace"),
    includes: (claim) => claim.metadata.uid === textAt(live, "spec.claimRef.uid"),
  };
}

/** The claims that an object's pods mount. */
export function claimsMountedBy(object: Manifest): ObjectRef[] {
  return (kindOf(object).needs?.(object) ?? []).filter((need) => groupKindOf(need) === CLAIMS.kind);
}

/** Whether old and new pods can use a claim at the same time. */
export function isShareable(claim: Manifest): boolean {
  return listAt(claim, "spec.accessModes").some((mode) => mode === "ReadWriteMany" || mode === "ReadOnlyMany");
}

export interface ClaimLoss {
  /** It names what is lost, so another reason is another loss. */
  reason: string;
  /** Whether an object may go by it, and what to do about one that must not. */
  takes(ref: ObjectRef): boolean;
  advice: string;
}

/** The claims that a change deletes though the object itself stays, as a StatefulSet's scale-down may. */
export function claimsLostBy(live: Manifest, next: Manifest): ClaimLoss | undefined {
  if (groupKindOf(live) !== "StatefulSet.apps") return undefined;
  const { name, namespace } = live.metadata;
  const prefixes = claimTemplates(next).map((template) => `${textAt(template, "metadata.name")}-${name}-`);
  if (prefixes.length === 0 || !deletesWhenScaled(next)) return undefined;
  const claimsOf = (object: Manifest) => ordinals(object).flatMap((ordinal) => prefixes.map((one) => one + ordinal));
  const staying = new Set(claimsOf(next));
  const dropped = claimsOf(live).filter((claim) => !staying.has(claim));
  // A scale-down that is still under way comes under a new policy too. The status does not say which pods are left.
  const isUnderWay = !deletesWhenScaled(live) && (numberAt(live, "status.replicas") ?? 0) > ordinals(live).length;
  if (dropped.length === 0 && !isUnderWay) return undefined;

  const isAtRisk = (claim: string): boolean =>
    isUnderWay ? !staying.has(claim) && prefixes.includes(claim.replace(/\d+$/, "")) : dropped.includes(claim);
  const lost = [some(dropped), isUnderWay && "those of the pods that are still stopping"].filter(Boolean);
  return {
    reason: `its persistentVolumeClaimRetentionPolicy deletes claims (${lost.join(", and ")})`,
    takes: (ref) => groupKindOf(ref) === CLAIMS.kind && ref.namespace === namespace && isAtRisk(ref.name),
    advice: isUnderWay ? "Wait until those pods are gone." : "To keep it, scale down with whenScaled: Retain.",
  };
}

function deletesWhenScaled(object: Manifest): boolean {
  return textAt(object, "spec.persistentVolumeClaimRetentionPolicy.whenScaled") === "Delete";
}

/** A cluster holds no more pods than this, whatever count a manifest gives. */
const MOST_PODS = 150_000;

function ordinals(object: Manifest): number[] {
  const start = numberAt(object, "spec.ordinals.start") ?? 0;
  const length = Math.min(MOST_PODS, numberAt(object, "spec.replicas") ?? 1);
  return Array.from({ length }, (_, index) => start + index);
}

/** Whether the claims that a StatefulSet made stay once it is deleted. */
export function leavesClaims(object: Manifest): boolean {
  return claimTemplates(object).length > 0 && !statefulSet.dataLoss?.(object);
}
