import { dig, equal, listAt, numberAt, own, textAt } from "../object/json.ts";
import { selects } from "../object/labels.ts";
import type { Manifest } from "../object/manifest.ts";
import type { Kind } from "./kind.ts";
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

  lossOnChange(live, next) {
    if (!deletesWhenScaled(next)) return undefined;
    // A scale-down that is still under way comes under a new policy too.
    const lingering = deletesWhenScaled(live) ? 0 : (numberAt(live, "status.replicas") ?? 0);
    const staying = new Set(ordinals(next));
    const dropped = ordinals(live, lingering).filter((ordinal) => !staying.has(ordinal));
    const { name, namespace } = live.metadata;
    const takes = claimTemplates(next).flatMap((template) =>
      dropped.map((ordinal) => ({
        apiVersion: CLAIMS.apiVersion,
        kind: CLAIMS.kind,
        namespace,
        name: `${textAt(template, "metadata.name")}-${name}-${ordinal}`,
      })),
    );
    const reason = "the claims of the pods that it drops are deleted, by its persistentVolumeClaimRetentionPolicy";
    return takes.length > 0 ? { reason, takes } : undefined;
  },
};

function deletesWhenScaled(object: Manifest): boolean {
  return textAt(object, "spec.persistentVolumeClaimRetentionPolicy.whenScaled") === "Delete";
}

/** A cluster holds no more pods than this, whatever count a manifest gives. */
const MOST_PODS = 150_000;

/** The ordinals of its pods, of which there are `atLeast` so many. */
function ordinals(object: Manifest, atLeast = 0): number[] {
  const start = numberAt(object, "spec.ordinals.start") ?? 0;
  const length = Math.min(MOST_PODS, Math.max(atLeast, numberAt(object, "spec.replicas") ?? 1));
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
