import type { Path } from "../object/path.ts";
import type { Kind } from "./kind.ts";

const METRICS = ["spec", "metrics"];
const CPU_TARGET = ["spec", "targetCPUUtilizationPercentage"];

/** Version 1 shows in annotations what it has no field for. */
const annotation = (name: string): Path => ["metadata", "annotations", `autoscaling.alpha.kubernetes.io/${name}`];

const ALIASES = new Map<unknown, Path[]>([
  ["metrics", [CPU_TARGET, annotation("metrics")]],
  ["behavior", [annotation("behavior")]],
  ["targetCPUUtilizationPercentage", [METRICS]],
]);

export const horizontalPodAutoscaler: Kind = {
  aliases: ([root, field]) => (root === "spec" && ALIASES.get(field)) || [],
};
