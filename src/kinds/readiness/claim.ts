import { textAt } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";
import { eventsOf, type Look } from "./evidence.ts";
import { PATIENCE, type Trouble } from "./trouble.ts";
import { failed, READY, type Rules, waiting } from "./rules.ts";

const CLASSES = { apiVersion: "storage.k8s.io/v1", kind: "StorageClass", plural: "storageclasses" };

export const claim: Rules = {
  readiness(object) {
    const phase = textAt(object, "status.phase");
    if (phase === "Lost") return failed("its volume no longer exists");
    return phase === "Bound" ? READY : waiting("it is not bound to a volume yet");
  },

  /** A claim that waits for a consumer binds only once a pod uses it, and that pod's wait covers it. */
  excused(object, look) {
    const name = textAt(object, "spec.storageClassName");
    if (!name || textAt(object, "spec.volumeName")) return false;
    const found = look({ resource: CLASSES, name });
    return found
      ? textAt(found[0], "volumeBindingMode") === "WaitForFirstConsumer"
      : eventsOf(object, ["WaitForFirstConsumer", "WaitForPodScheduled"], look).length > 0;
  },

  troubles: claimTroubles,
};

export function claimTroubles(object: Manifest, look: Look): Trouble[] {
  if (textAt(object, "status.phase") === "Bound") return [];
  const last = eventsOf(object, ["ProvisioningFailed", "FailedBinding", "VolumeMismatch"], look).at(-1);
  if (!last) return [];
  // A provisioner reports a slow volume as a failure, and then carries on with it.
  const slow = /DeadlineExceeded|deadline exceeded|code = (Aborted|Unavailable)/.test(last.message);
  return [
    {
      cause: "no-volume",
      key: `${object.metadata.uid}/volume`,
      patienceMs: slow ? Infinity : PATIENCE.outside,
      summary: `claim ${object.metadata.name} gets no volume: ${last.message}`,
      advice: "Check the claim's storage class, size and access modes.",
    },
  ];
}
