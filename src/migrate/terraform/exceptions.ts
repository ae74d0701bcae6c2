/** Where the provider's typed resources depart from the rule that `typed.ts` follows. */
import { dig, type JsonObject, listAt, textAt } from "../../object/json.ts";
import { valueAt, withValue } from "../../object/path.ts";
import { KEPT } from "../marks.ts";

/** Attributes that steer the provider or that the server sets. */
export const NOT_CONTENT =
  /^(id|status|timeouts|wait_\w+|target_state|auto_approve|certificate|default_secret_name|\w+_wo(_revision)?)$/;
export const SERVER_METADATA = new Set(["uid", "resource_version", "generation"]);

/** Tried when the schema has no field of the attribute's own name. */
export const RENAMED = new Map([
  ["strategy", "updateStrategy"],
  ["storage_provisioner", "provisioner"],
  ["data_disk_uri", "diskURI"],
  ["endpoints_name", "endpoints"],
  ["ceph_monitors", "monitors"],
  ["rados_user", "user"],
  ["rbd_image", "image"],
  ["rbd_pool", "pool"],
]);

/** Blocks whose attributes belong to their parent, when the schema has no such field. */
export const INLINED = new Set(["persistent_volume_source", "label_selector"]);

/** Optional numbers whose zero the provider sends. Every other zero means unset. */
export const MEANT_ZERO = new Set([
  "backoff_limit",
  "failed_jobs_history_limit",
  "lun",
  "parallelism",
  "partition",
  "replicas",
  "revision_history_limit",
  "stabilization_window_seconds",
  "successful_jobs_history_limit",
  "termination_grace_period_seconds",
]);

/** What the provider works out from more than one attribute. */
export function adjust(kind: string, fields: JsonObject): JsonObject {
  switch (kind) {
    case "Deployment":
      return withoutIdleRollingUpdate(fields, "strategy");
    case "DaemonSet":
    case "StatefulSet":
      return withoutIdleRollingUpdate(fields, "updateStrategy");
    case "Service":
      return adjustService(fields);
    case "Job":
      return adjustJob(fields, ["spec"]);
    case "CronJob":
      return adjustJob(fields, ["spec", "jobTemplate", "spec"]);
    default:
      return fields;
  }
}

function withoutIdleRollingUpdate(fields: JsonObject, strategy: string): JsonObject {
  const type = textAt(fields, `spec.${strategy}.type`);
  if (type !== "Recreate" && type !== "OnDelete") return fields;
  return withValue(fields, ["spec", strategy, "rollingUpdate"], undefined);
}

function adjustService(fields: JsonObject): JsonObject {
  const balanced = textAt(fields, "spec.type") === "LoadBalancer";
  const service = balanced ? fields : withValue(fields, ["spec", "allocateLoadBalancerNodePorts"], undefined);
  const [first, ...others] = listAt(service, "spec.clusterIPs");
  if (others.length > 0) return service;
  // A single address is said once, so that its two spellings cannot disagree.
  const address = dig(service, "spec.clusterIP") ?? KEPT;
  const single = withValue(service, ["spec", "clusterIPs"], undefined);
  return first && address === KEPT ? withValue(single, ["spec", "clusterIP"], first) : single;
}

function adjustJob(fields: JsonObject, spec: string[]): JsonObject {
  // The state holds an emptied copy of the selector that the server generates.
  const job = valueAt(fields, [...spec, "manualSelector"])
    ? fields
    : withValue(fields, [...spec, "selector"], undefined);
  if (valueAt(job, [...spec, "completionMode"]) !== "Indexed") return job;
  return ["backoffLimitPerIndex", "maxFailedIndexes"].reduce(
    (rest, limit) => withValue(rest, [...spec, limit], valueAt(rest, [...spec, limit]) ?? 0),
    job,
  );
}
