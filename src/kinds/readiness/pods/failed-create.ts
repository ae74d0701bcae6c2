import { dig, own } from "../../../object/json.ts";
import type { Manifest } from "../../../object/manifest.ts";
import { blockingObjectIn, exceededQuotaIn, withoutPodName } from "../../admission-message.ts";
import { QUOTAS } from "../../quota.ts";
import { eventsOf, type ObjectLookup, writtenAt } from "../related.ts";
import { GRACE_MS, type Blocker } from "../blocker.ts";

/** Why the API server will not create the rest of `creator`'s pods. `stated` is what its status says of that. */
export function failedCreateBlockers(
  creator: Manifest,
  pods: Manifest[],
  stated: string | undefined,
  lookup: ObjectLookup,
): Blocker[] {
  const event = eventsOf(creator, ["FailedCreate"], lookup).at(-1);
  const overtaken = pods.some(({ metadata }) => Date.parse(metadata.creationTimestamp ?? "") > (event?.at ?? 0));
  const message = event && !overtaken ? event.message : stated;
  if (message === undefined) return [];

  // The controller backs off for minutes, so a refusal outlives the change that cures it.
  const blocking = blockingObjectIn(message);
  const used = exceededQuotaIn(message)?.used ?? {};
  const changed = (found: Manifest): boolean => writtenAt(found) > (event?.at ?? Infinity) || useHasMoved(found, used);
  const namespace = blocking?.namespaced ? creator.metadata.namespace : undefined;
  const fixed = blocking && lookup({ resource: blocking.resource, name: blocking.name, namespace })?.some(changed);
  const why = withoutPodName(message);
  const quota = blocking?.resource === QUOTAS ? blocking.name : undefined;
  return [
    {
      cause: quota ? "quota-exceeded" : "pods-refused",
      key: `${creator.metadata.uid}/${fixed ? "retried" : "refused"}/${pods.length}`,
      graceMs: fixed ? Infinity : GRACE_MS.retried,
      summary: fixed ? `its pods will be tried again, after: ${why}` : `its pods cannot be created: ${why}`,
      advice:
        quota && `Fit the pods to the ResourceQuota ${quota}, or raise it. A rolling update needs room for its surge.`,
    },
  ];
}

/** Whether a quota's use is no longer what a refusal `quoted`. */
function useHasMoved(quota: Manifest, quoted: Record<string, string>): boolean {
  const used = dig(quota, "status.used");
  return Object.entries(quoted).some(([resource, amount]) => (own(used, resource) ?? amount) !== amount);
}
