import { groupKindOf, groupOf, type KindName, type Manifest, type ObjectRef } from "../object/manifest.ts";
import { apiService, webhookConfiguration } from "./api-extension.ts";
import { horizontalPodAutoscaler } from "./autoscaler.ts";
import { certificateSigningRequest } from "./certificate-signing-request.ts";
import { customResource, customResourceDefinition } from "./custom-resource.ts";
import { daemonSet } from "./daemon-set.ts";
import { deployment } from "./deployment.ts";
import { cronJob, job } from "./job.ts";
import type { Kind } from "./kind.ts";
import { namespace } from "./namespace.ts";
import { ingress, ipAddress, networkPolicy } from "./networking.ts";
import { node } from "./node.ts";
import { pod, replicaSet, replicationController } from "./pod.ts";
import { clusterRole, roleBinding } from "./rbac.ts";
import { secret } from "./secret.ts";
import { endpoints, service } from "./service.ts";
import { statefulSet } from "./stateful-set.ts";
import { persistentVolume, persistentVolumeClaim } from "./storage.ts";

const support: Kind = { teardown: "support" };
const extension: Kind = { teardown: "extension" };
const definition: Kind = { teardown: "definition" };

const KINDS = new Map<string, Kind>([
  ["APIService.apiregistration.k8s.io", apiService],
  ["CertificateSigningRequest.certificates.k8s.io", certificateSigningRequest],
  ["ClusterRole.rbac.authorization.k8s.io", clusterRole],
  ["ClusterRoleBinding.rbac.authorization.k8s.io", roleBinding],
  ["ConfigMap", support],
  ["CronJob.batch", cronJob],
  ["CustomResourceDefinition.apiextensions.k8s.io", customResourceDefinition],
  ["DaemonSet.apps", daemonSet],
  ["Deployment.apps", deployment],
  ["Endpoints", endpoints],
  ["HorizontalPodAutoscaler.autoscaling", horizontalPodAutoscaler],
  ["Ingress.networking.k8s.io", ingress],
  ["IPAddress.networking.k8s.io", ipAddress],
  ["Job.batch", job],
  ["LimitRange", support],
  ["MutatingWebhookConfiguration.admissionregistration.k8s.io", webhookConfiguration],
  ["Namespace", namespace],
  ["NetworkPolicy.networking.k8s.io", networkPolicy],
  ["Node", node],
  ["PersistentVolume", persistentVolume],
  ["PersistentVolumeClaim", persistentVolumeClaim],
  ["Pod", pod],
  ["PriorityClass.scheduling.k8s.io", definition],
  ["ReplicaSet.apps", replicaSet],
  ["ReplicationController", replicationController],
  ["ResourceQuota", support],
  ["Role.rbac.authorization.k8s.io", support],
  ["RoleBinding.rbac.authorization.k8s.io", roleBinding],
  ["Secret", secret],
  ["Service", service],
  ["ServiceAccount", support],
  ["StatefulSet.apps", statefulSet],
  ["StorageClass.storage.k8s.io", definition],
  ["ValidatingAdmissionPolicy.admissionregistration.k8s.io", extension],
  ["ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io", extension],
  ["ValidatingWebhookConfiguration.admissionregistration.k8s.io", webhookConfiguration],
]);

const BUILT_IN_GROUP =
  /^(|apps|autoscaling|batch|extensions|policy|(admissionregistration|apiextensions|apiregistration|authentication|authorization|certificates|coordination|discovery|events|flowcontrol\.apiserver|internal\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io)$/;

/** Whether a kind comes from a CRD or another server, and not with Kubernetes. */
export function isCustom({ apiVersion }: Pick<ObjectRef, "apiVersion">): boolean {
  return !BUILT_IN_GROUP.test(groupOf(apiVersion));
}

export function kindOf(object: KindName): Kind {
  return KINDS.get(groupKindOf(object)) ?? (isCustom(object) ? customResource : {});
}

/** The manifest as it is sent, such as a Secret with its `stringData` in `data`. */
export function normalized(manifest: Manifest): Manifest {
  return kindOf(manifest).normalize?.(manifest) ?? manifest;
}
