/** Stands where the tool leaves a value to the cluster, or hides one that does not change: it stays as it is. */
export const KEPT = "\0kept";

/** Stands for a secret value. */
export const HIDDEN = "\0hidden";
