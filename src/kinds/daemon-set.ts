import { withValue } from "../object/path.ts";
import type { Kind } from "./kind.ts";
import { onDeleteNote, TEMPLATE, templateRollout, withPods } from "./pod-template.ts";

const GENERATION = ["metadata", "annotations", "deprecated.daemonset.template.generation"];
const pods = withPods(TEMPLATE);

export const daemonSet: Kind = {
  ...pods,
  normalize: (manifest) => withValue(pods.normalize(manifest), GENERATION, undefined),
  derived: (object) => [GENERATION, ...pods.derived(object)],
  rollout: (live, next) => templateRollout(live, next, onDeleteNote(next)),
  // No handover: a new DaemonSet can adopt an old pod and take it for current.
  replace: () => ({ impact: "downtime", reason: "its pods stop on every node before their replacements start" }),
};
