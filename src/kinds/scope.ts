import { textAt } from "../object/json.ts";
import type { Manifest } from "../object/manifest.ts";
import { isCrd, isInstance } from "./custom-resource.ts";
import { isCustom } from "./kinds.ts";

const BUILT_IN = new Set(
  `APIService CertificateSigningRequest ClusterRole ClusterRoleBinding ClusterTrustBundle CSIDriver CSINode
  CustomResourceDefinition DeviceClass FlowSchema IngressClass IPAddress MutatingAdmissionPolicy
  MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume PriorityClass
  PriorityLevelConfiguration ResourceSlice RuntimeClass ServiceCIDR StorageClass ValidatingAdmissionPolicy
  ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment VolumeAttributesClass`.split(/\s+/),
);

/** A test for the objects that are known, with no cluster, to have no namespace: by their kind, or by a CRD among `objects`. */
export function clusterScopedAmong(objects: Manifest[]): (object: Manifest) => boolean {
  const definitions = objects.filter((object) => isCrd(object) && textAt(object, "spec.scope") === "Cluster");
  return (object) =>
    isCustom(object) ? definitions.some((definition) => isInstance(definition, object)) : BUILT_IN.has(object.kind);
}
