import { dig, entries, numberAt, own } from "../object/json.ts";
import type { Manifest } from "../object/manifest.ts";
import { type Path, valueAt, without } from "../object/path.ts";
import type { Kind } from "./kind.ts";
import { TEMPLATE, withPods } from "./pod-template.ts";

const GENERATED = ["controller-uid", "job-name"].flatMap((label) => [label, `batch.kubernetes.io/${label}`]);
const UID_LABEL = ["spec", "selector", "matchLabels", "batch.kubernetes.io/controller-uid"];
const pods = withPods(TEMPLATE);

/** The selector and labels that the server makes from a Job's name and UID. */
function generated(object: Manifest): Path[] {
  if (dig(object, "spec.manualSelector")) return [];
  const labels = GENERATED.flatMap((label) => [
    ["metadata", "labels", label],
    [...TEMPLATE, "metadata", "labels", label],
  ]);
  return [["spec", "selector"], ...labels];
}

export const job: Kind = {
  ...pods,
  // An exported Job carries another Job's UID.
  normalize: (manifest) => (valueAt(manifest, UID_LABEL) ? without(manifest, generated(manifest)) : manifest),
  derived: (object) => [...generated(object), ...(pods.derived?.(object) ?? [])],

  defaults(live) {
    const inherited = entries(dig(live, "spec.template.metadata.labels"));
    const inherits = inherited.every(([key, value]) => own(live.metadata.labels, key) === value);
    return [
      ...(numberAt(live, "spec.completions") === 1 ? [["spec", "completions"]] : []),
      ...(inherits ? inherited.map(([key]) => ["metadata", "labels", key]) : []),
      ...(pods.defaults?.(live) ?? []),
    ];
  },

  replace: (live) => ({
    impact: "restart",
    notes: [numberAt(live, "status.active") ? "Its running pods are stopped, and it runs again." : "It runs again."],
  }),
  removesItself: (manifest) => numberAt(manifest, "spec.ttlSecondsAfterFinished") !== undefined,
};

export const cronJob: Kind = withPods(["spec", "jobTemplate", ...TEMPLATE]);
