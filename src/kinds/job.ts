import { dig, listAt, numberAt, textAt } from "../object/json.ts";
import { groupKindOf, type KindName, type Manifest } from "../object/manifest.ts";
import { type Path, valueAt, without } from "../object/path.ts";
import type { Kind } from "./kind.ts";
import { inheritedLabels, TEMPLATE, withPods } from "./pod-template.ts";

const UID_LABEL = ["spec", "selector", "matchLabels", "batch.kubernetes.io/controller-uid"];
const pods = withPods(TEMPLATE);

/** The labels that the server makes from a Job's name or UID. */
function generated(object: Manifest, ...names: ("controller-uid" | "job-name")[]): Path[] {
  // Someone may turn `manualSelector` on later, and the selector is still the server's.
  const selectsOwnUid = object.metadata.uid !== undefined && valueAt(object, UID_LABEL) === object.metadata.uid;
  if (dig(object, "spec.manualSelector") && !selectsOwnUid) return [];
  const maps = [["metadata", "labels"], [...TEMPLATE, "metadata", "labels"], UID_LABEL.slice(0, -1)];
  return maps.flatMap((map) =>
    names.flatMap((name) => [name, `batch.kubernetes.io/${name}`].map((key) => [...map, key])),
  );
}

const identity = (object: Manifest): Path[] => generated(object, "controller-uid", "job-name");

export const job: Kind = {
  ...pods,
  // An exported Job carries another Job's UID.
  normalize(manifest) {
    const isExported = valueAt(manifest, UID_LABEL) && !dig(manifest, "spec.manualSelector");
    return without(pods.normalize(manifest), isExported ? [["spec", "selector"], ...identity(manifest)] : []);
  },
  allocated: (object) => generated(object, "controller-uid"),
  derived: (object) => [...identity(object), ...pods.derived(object)],

  defaults: (live) => [
    ...(numberAt(live, "spec.completions") === 1 ? [["spec", "completions"]] : []),
    ...inheritedLabels(live),
    ...pods.defaults(live),
  ],

  replace: (live) => ({
    impact: "restart",
    notes: [numberAt(live, "status.active") ? "Its running pods are stopped, and it runs again." : "It runs again."],
    stopsFirst: (numberAt(live, "status.ready") ?? 0) > 0,
  }),
};

/** Whether an object deletes itself once it has done its work. */
export function removesItself(object: Manifest): boolean {
  return groupKindOf(object) === "Job.batch" && numberAt(object, "spec.ttlSecondsAfterFinished") !== undefined;
}

export const cronJob: Kind = withPods(["spec", "jobTemplate", ...TEMPLATE]);

/** Whether it does its work and ends, as the hooks that are waited for do. */
export function runsToCompletion(ref: KindName): boolean {
  return ["Job.batch", "Pod"].includes(groupKindOf(ref));
}

/** How a Job or a Pod has ended; nothing while it runs. */
export function outcomeOf(object: Manifest | undefined): "succeeded" | "failed" | undefined {
  const conditions = listAt(object, "status.conditions").filter((one) => textAt(one, "status") === "True");
  const states = new Set([textAt(object, "status.phase"), ...conditions.map((one) => textAt(one, "type"))]);
  if (states.has("Failed") || states.has("FailureTarget")) return "failed";
  return states.has("Complete") || states.has("Succeeded") ? "succeeded" : undefined;
}
