/**
 * The cluster deletes some objects along with another, their host: a Namespace's contents, a CRD's objects, a
 * ServiceAccount's tokens, what an owner owns. Each of the stack's objects that goes that way must be in the plan, where
 * it has its own harms and protections. Otherwise the plan is refused, or needs consent if the stack lets go of it anyway.
 */
import { claimsLostBy } from "../../kinds/claims.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { isNamespace } from "../../kinds/namespace.ts";
import { isKept, isOn } from "../../object/annotations.ts";
import { groupBy } from "../../object/group.ts";
import { listAt, textAt } from "../../object/json.ts";
import { describe, keyInCluster, keyOf, type Manifest } from "../../object/manifest.ts";
import { overlaps } from "../../object/path.ts";
import { some } from "../../object/words.ts";
import { SECRETS, stateName } from "../../state/location.ts";
import { expectedAction } from "../decide/decision.ts";
import {
  type DecidedStack,
  declaredPlans,
  type Finding,
  isWritten,
  type LocatedObject,
  type ObjectPlan,
  ownershipOf,
} from "../object-plan.ts";
import { type Graph, precedes } from "../order/graph.ts";
import { problemOf } from "../problems.ts";

/** An object of the stack that the plan does not delete. */
interface Staying extends Pick<LocatedObject, "key" | "ref" | "live" | "entry"> {
  /** Absent for one that `--target` leaves out. */
  plan?: ObjectPlan;
  /** Absent for one that is dropped. */
  manifest?: Manifest;
}

export function checkCascades(stack: DecidedStack, graph: Graph): Finding[] {
  const harmful = [...stack.plans.values()].filter((plan) => removalIn(plan) || plan.harms.size > 0);
  if (harmful.length === 0) return [];
  const staying = stayingIn(stack);
  const hostsOf = hostsAmong(harmful.filter(removalIn));
  const taken = staying.flatMap((object) =>
    hostsOf(object).flatMap(({ host, isOwner }) =>
      !isOwner && isMadeAgain(object, host, graph) ? [] : { host, isOwner, object },
    ),
  );
  const ofHosts = [...groupBy(taken, ({ host }) => host)].flatMap(([host, all]) => {
    const refusals = all.flatMap(({ object, isOwner }) => whyRefused(stack, host, object, isOwner) ?? []);
    const [first] = refusals;
    if (!first)
      return lossOfForgotten(
        stack,
        host,
        all.flatMap(({ object, isOwner }) => (isOwner ? [] : object)),
      );
    const alike = refusals.filter(({ why }) => why === first.why).map(({ ref }) => describe(ref));
    const message = `${describe(host.object.ref)} would be ${removalIn(host)}d, and with it ${some(alike)}, ${first.why}`;
    return [problemOf(host, first.code, message)];
  });
  return [...ofHosts, ...checkLostClaims(harmful, staying)];
}

/** How a plan removes the live object, if it does, now or once its values are known. */
function removalIn(plan: ObjectPlan): "delete" | "replace" | undefined {
  if (plan.type === "dropped") return plan.action === "delete" ? "delete" : undefined;
  return isWritten(plan) && expectedAction(plan) === "replace" ? "replace" : undefined;
}

/** The stack's own record is among them, unless the stack is destroyed. */
function stayingIn({ stack, isDestroy, plans, untargeted }: DecidedStack): Staying[] {
  const planned = [...plans.values()].filter(({ action }) => action !== "delete");
  const all: Staying[] = [
    ...planned.map((plan) => {
      const { key, ref, live, entry } = plan.object;
      return { key, ref, live, entry, plan, manifest: plan.type === "declared" ? plan.manifest : undefined };
    }),
    ...untargeted.map((object) => {
      const { key, ref, live, entry } = object;
      return { key, ref, live, entry, manifest: "declared" in object ? (live ?? object.manifest) : undefined };
    }),
  ];
  const declaredUids = new Set(all.map(({ manifest, live }) => manifest && live?.metadata.uid));
  const isStillOurs = (object: Staying, live: Manifest): boolean =>
    !live.metadata.deletionTimestamp &&
    !declaredUids.has(live.metadata.uid) &&
    (isKept(live) || ownershipOf(stack, object, live).whose === "ours");
  const ref = { ...SECRETS, namespace: stack.namespace, name: stateName(stack) };
  return [
    ...all.filter((object) => object.manifest ?? (object.live && isStillOurs(object, object.live))),
    ...(isDestroy ? [] : [{ key: keyOf(ref), ref, manifest: { ...SECRETS, metadata: ref } }]),
  ];
}

/** Gives, for an object, those of the `removed` that take it along. */
function hostsAmong(removed: ObjectPlan[]) {
  const containers = removed.filter(({ object }) => kindOf(object.ref).contents);
  const byKey = new Map(removed.map((plan) => [plan.object.key, plan]));
  // A replace that leaves the old pods serving orphans all that the object owns.
  const cascading = removed.filter((plan) => plan.type === "dropped" || !plan.replacement?.survivors?.serving);
  const byUid = new Map(cascading.map((plan) => [plan.object.live?.metadata.uid, plan]));

  return (object: Staying): { host: ObjectPlan; isOwner: boolean }[] => {
    const { ref, live, manifest = live } = object;
    const holding = containers.filter(
      ({ object: other }) =>
        other.live && other.ref.cluster === ref.cluster && kindOf(other.ref).contents?.holds(other.live, ref),
    );
    const vital = ((manifest && kindOf(ref).needs?.(manifest)) ?? []).flatMap((need) =>
      need.vital ? (byKey.get(keyInCluster(ref.cluster, need)) ?? []) : [],
    );
    // The garbage collector waits for the last owner.
    const owners = ownerUidsOf(object).map((uid) => byUid.get(uid));
    const [owner] = owners.includes(undefined) ? [] : owners;
    return [
      ...[...holding, ...vital].map((host) => ({ host, isOwner: false })),
      ...(owner ? [{ host: owner, isOwner: true }] : []),
    ];
  };
}

/** An object that takes its owner's UID by reference is made again for the new owner, so only protection holds it back. */
function ownerUidsOf(object: Staying): (string | undefined)[] {
  const { plan, live } = object;
  const path = ["metadata", "ownerReferences"];
  const follows = plan?.type === "declared" && plan.unknowns.some((unknown) => overlaps(unknown.path, path));
  if (follows && !isProtected(object)) return [];
  const future = plan?.type === "declared" && !follows ? plan.future : live;
  return listAt(future, "metadata.ownerReferences").map((reference) => textAt(reference, "uid"));
}

function isProtected({ live, plan }: Staying): boolean {
  return isOn(live, "protect") || (live !== undefined && plan?.type === "declared" && isOn(plan.manifest, "protect"));
}

/** Whether the plan shows an object as made after its host's replace, or there is nothing of it to lose. */
function isMadeAgain(object: Staying, host: ObjectPlan, graph: Graph): boolean {
  const { plan, live, key } = object;
  if (removalIn(host) !== "replace" || isNamespace(host.object.ref)) return false;
  if (plan?.type !== "declared" || !isWritten(plan)) return !live || plan?.action === "refused";
  // `checkProtection` sees only a replace that is already decided.
  if (plan.action === "deferred" && isProtected(object)) return false;
  return ["create", "replace"].includes(expectedAction(plan)) && precedes(graph, host.object.key, key);
}

/** Why an object may not go with its host, and what to do about it. */
function whyRefused({ flags }: DecidedStack, host: ObjectPlan, object: Staying, isOwner: boolean) {
  const { ref, live, entry, plan, manifest } = object;
  const refusal = (why: string, code: "still-used" | "protected" = "still-used") => ({ ref, code, why });
  const isReplace = removalIn(host) === "replace";
  if (isProtected(object) && (!manifest || plan?.action === "deferred"))
    return refusal(
      "which leadline/protect guards. To allow it, remove the annotation and apply that first.",
      "protected",
    );
  if (!manifest && !(live && isKept(live))) {
    const isLeftOut = !plan && !entry?.hook && Boolean(flags.targets?.length);
    return isLeftOut ? refusal("which --target leaves out. Target both, or neither.") : undefined;
  }
  if (isOwner) {
    const held = manifest ? "the stack still declares" : "the stack has marked to be kept";
    return refusal(`which it owns and ${held}. First remove it from that object's ownerReferences.`);
  }
  if (!manifest) {
    const way = isReplace
      ? "Do without the replace, or declare both."
      : `First apply both with leadline/keep: "true", or neither.`;
    return refusal(`which the stack has marked to be kept. ${way}`);
  }
  if (!isReplace)
    return refusal(
      `which the stack still needs. Declare it again; to let go of it without deleting it, first apply it with leadline/keep: "true".`,
    );
  if (isNamespace(host.object.ref)) return refusal("which the stack still needs. Leave it out of --replace.");
  return refusal(
    plan
      ? `which would not be made again, since the ${host.object.ref.kind} waits for it. Remove the reference or the order that makes it wait.`
      : "which --target leaves out. Target both, so that both are made again.",
  );
}

/** What the stack only lets go of counts like another's object. A hook's does with `--target`, or if it holds data. */
function lossOfForgotten({ flags }: DecidedStack, { object: host, harms }: ObjectPlan, objects: Staying[]): Finding[] {
  const { contents } = kindOf(host.ref);
  const lost = objects.filter(({ live, entry, plan }) => {
    if (!live || contents?.isIncidental?.(live, [])) return false;
    return plan ?? (!entry?.hook || Boolean(flags.targets?.length) || kindOf(live).dataLoss?.(live));
  });
  if (lost.length === 0 || harms.has("data-loss")) return [];
  const reason = `it holds objects that this deploy would not otherwise delete: ${some(lost.map(({ ref }) => describe(ref)))}`;
  return [{ key: host.key, harm: "data-loss", reason }];
}

/** Nor does a change to one object take another away that is declared, kept or protected, as a scale-down may a claim. */
function checkLostClaims(plans: ObjectPlan[], staying: Staying[]): Finding[] {
  return declaredPlans(plans).flatMap((plan) => {
    const { live, ref } = plan.object;
    const loss = live && claimsLostBy(live, plan.future);
    const isHeld = (other: Staying): boolean =>
      other.live !== undefined && (other.manifest !== undefined || isKept(other.live) || isProtected(other));
    const held =
      loss && staying.find((other) => other.ref.cluster === ref.cluster && isHeld(other) && loss.takes(other.ref));
    if (!loss || !held) return [];
    const why = held.manifest
      ? "the stack declares"
      : isProtected(held)
        ? "leadline/protect guards"
        : "is marked to be kept";
    const message = `This change to ${describe(ref)} may delete ${describe(held.ref)}, which ${why}: ${loss.reason}. ${loss.advice}`;
    return problemOf(plan, "still-used", message);
  });
}
