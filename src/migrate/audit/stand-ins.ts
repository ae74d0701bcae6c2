import type { Refusal } from "../../cluster/cluster.ts";
import { dig, type JsonObject, listAt, numberAt, textAt } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";
import { withValue } from "../../object/path.ts";

/** A cluster-scoped object that a rehearsal needs, where the plan does not hold the real one. */
export interface StandIn {
  manifest: Manifest;
  /** Present when the real one might lead to another verdict. */
  assumption?: string;
}

const SANDBOX_NETWORK = "10.96";

export function standInsFor(object: Manifest): StandIn[] {
  const standIns: StandIn[] = [];
  const add = (apiVersion: string, kind: string, name: string | undefined, fields: JsonObject, assumption?: string) => {
    if (name) standIns.push({ manifest: { apiVersion, kind, metadata: { name }, ...fields }, assumption });
  };
  add("v1", "Namespace", object.metadata.namespace, {});
  if (object.kind === "Pod") {
    const value = numberAt(object, "spec.priority") ?? 0;
    add("scheduling.k8s.io/v1", "PriorityClass", textAt(object, "spec.priorityClassName"), { value });
    add("node.k8s.io/v1", "RuntimeClass", textAt(object, "spec.runtimeClassName"), { handler: "stand-in" });
  }
  if (object.kind === "PersistentVolumeClaim" && textAt(object, "spec.volumeName")) {
    const name = textAt(object, "spec.storageClassName");
    const assumption = `The plan does not hold StorageClass ${name}. The rehearsal assumes that it allows expansion.`;
    const fields = { provisioner: "example.com/stand-in", allowVolumeExpansion: true };
    add("storage.k8s.io/v1", "StorageClass", name, fields, assumption);
  }
  // The real cluster hands out Service addresses from a range of its own.
  const network = /^\d+\.\d+(?=\.\d+\.\d+$)/.exec(textAt(object, "spec.clusterIP") ?? "")?.[0];
  if (object.kind === "Service" && network && network !== SANDBOX_NETWORK) {
    add("networking.k8s.io/v1", "ServiceCIDR", `range-${network}`, { spec: { cidrs: [`${network}.0.0/16`] } });
  }
  return standIns;
}

/** The object without its power to make the sandbox call out, or to refuse the rest of the rehearsal. */
export function harmless(object: Manifest): Manifest {
  if (object.kind.endsWith("WebhookConfiguration")) {
    const never = { name: "rehearsal", expression: "false" };
    const webhooks = listAt(object, "webhooks").map((webhook) =>
      withValue(webhook, ["matchConditions", { name: never.name }], never),
    );
    return { ...object, webhooks };
  }
  return dig(object, "spec.conversion.webhook.clientConfig.url")
    ? withValue(object, ["spec", "conversion"], undefined)
    : object;
}

/** The sandbox's Service ranges are not the real cluster's, so such a refusal there proves nothing. */
export function isAboutAddress({ message }: Refusal): boolean {
  return message.includes("failed to allocate IP");
}
