/** All that the oracle knows of particular fields. docs/sweep.md gives the reason for each. */
import { entries } from "../../../src/object/json.ts";
import type { Manifest } from "../../../src/object/manifest.ts";

const JOB_IDENTITY = String.raw`/labels/(batch\.kubernetes\.io[/~])?(controller-uid|job-name)$`;

/** What the server hands out, so that two creates of one manifest differ in it. */
export const ALLOCATED = new RegExp(
  String.raw`^/spec/(clusterIP|clusterIPs(/0)?|healthCheckNodePort|ports/[^/]+/nodePort)$|${JOB_IDENTITY}|controller-uid$`,
);

/** What only repeats another field or the object's identity, so that a plan need not show it. */
export const RESTATED = new RegExp(
  String.raw`/spec/serviceAccount$|^/spec/clusterIPs$|${JOB_IDENTITY}|controller-uid$`,
);

/** The count that stays when a manifest stops declaring it. */
export const REPLICAS = "/spec/replicas";

/** A Secret's `stringData` is another spelling of `data`. A Namespace's finalizers and an aggregated role's rules are the cluster's. */
export function asStored({ stringData, ...object }: Manifest): Manifest {
  const encoded = entries(stringData).map(([key, text]) => [key, btoa(text as string)]);
  if (encoded.length > 0) return { ...object, data: Object.fromEntries([...entries(object.data), ...encoded]) };
  if (object.kind === "Namespace") return { ...object, spec: undefined };
  return object.aggregationRule ? { ...object, rules: undefined } : object;
}
