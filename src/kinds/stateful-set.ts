import { dig, equal, listAt, numberAt, own, textAt } from "../object/json.ts";
import { selects } from "../object/labels.ts";
import { groupKindOf, type Manifest } from "../object/manifest.ts";
import { some } from "../object/words.ts";
import type { Kind, Loss } from "./kind.ts";
import { onDeleteNote, TEMPLATE, templateRollout, withPods } from "./pod-template.ts";
import { CLAIMS } from "./storage.ts";

const claimTemplates = (object: Manifest) => listAt(object, "spec.volumeClaimTemplates");

export const statefulSet: Kind = {
  ...withPods(TEMPLATE),

  rollout(live, next) {
    const partition = numberAt(next, "spec.updateStrategy.rollingUpdate.partition");
    return templateRollout(
      live,
      next,
      partition ? `Only pods from ordinal ${partition} up change, by its partition.` : onDeleteNote(next),
    );
  },

  replace(live, next) {
    if (!selects(dig(next, "spec.selector"), dig(live, "spec.template.metadata.labels"))) {
      return { impact: "downtime", reason: "its new selector does not match its running pods, so they all stop first" };
    }
    return {
      impact: templateRollout(live, next) ? "restart" : "none",
      notes: ["Its pods and claims stay, and the new StatefulSet adopts them.", ...notPickedUp(live, next)],
      survivors: {
        resources: [
          { apiVersion: "v1", kind: "Pod", plural: "pods" },
          { apiVersion: "apps/v1", kind: "ControllerRevision", plural: "controllerrevisions" },
        ],
        until: "adopted",
        serving: true,
      },
    };
  },

  dataLoss: (live) =>
    claimTemplates(live).length > 0 &&
    textAt(live, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted") === "Delete"
      ? "its claims are deleted with it, by its persistentVolumeClaimRetentionPolicy"
      : undefined,

  lossOnChange: claimsLost,
};

function claimsLost(live: Manifest, next: Manifest): Loss | undefined {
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

function notPickedUp(live: Manifest, next: Manifest): string[] {
  const notes = claimTemplates(next).flatMap((template) => {
    const name = textAt(template, "metadata.name");
    const old = claimTemplates(live).find((old) => textAt(old, "metadata.name") === name);
    if (!old) return [`Running pods get no ${name} claim, and the rollout stalls, until each is deleted in turn.`];
    return equal(own(old, "spec"), own(template, "spec"))
      ? []
      : [`Existing ${name} claims keep their size and settings: change each claim itself.`];
  });
  const renamed = textAt(live, "spec.serviceName") !== textAt(next, "spec.serviceName");
  return renamed ? [...notes, "Running pods keep their old subdomain until each is deleted."] : notes;
}
