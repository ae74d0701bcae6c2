import type { Kind } from "./kind.ts";

export const horizontalPodAutoscaler: Kind = {
  // Version 1 has no fields for these, and shows them in annotations.
  storedAt(path) {
    const [root, field] = path;
    return root === "spec" && (field === "metrics" || field === "behavior")
      ? ["metadata", "annotations", `autoscaling.alpha.kubernetes.io/${field}`]
      : path;
  },
};
