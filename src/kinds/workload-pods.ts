/** The pods that a workload's controller makes. */
import { dig, entries, isObject, type Json, listAt, numberAt, textAt } from "../object/json.ts";
import { groupKindOf, groupOf, type Manifest } from "../object/manifest.ts";
import { valueAt } from "../object/path.ts";
import { kindOf } from "./kinds.ts";
import { CLAIMS } from "./storage.ts";

/** What a pod gets of its template's metadata. */
const INHERITED = ["labels", "annotations", "finalizers"];

/** One of its pods, as the controller would ask for it. A bare Pod is no workload, and makes none. */
export function podOf(workload: Manifest): Manifest | undefined {
  const path = kindOf(workload).podTemplate;
  const template = path?.length ? valueAt(workload, path) : undefined;
  if (!isObject(template) || !isObject(template.spec)) return undefined;
  const { name, namespace } = workload.metadata;
  const claims = listAt(workload, "spec.volumeClaimTemplates").map((claim) => textAt(claim, "metadata.name") ?? "");
  const volumes = [
    ...claims.map((claim) => ({ name: claim, persistentVolumeClaim: { claimName: `${claim}-${name}-0` } })),
    ...listAt(template, "spec.volumes").filter((volume) => !claims.includes(textAt(volume, "name") ?? "")),
  ];
  const metadata = Object.fromEntries(entries(template.metadata).filter(([key]) => INHERITED.includes(key)));
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { ...metadata, name: `${name.slice(0, 50).replace(/[.-]+$/, "")}-xxxxx`, namespace },
    spec: { ...template.spec, volumes },
  };
}

/** The kinds that make their pods through another. */
const OWNERS = new Map([
  ["Deployment.apps", "ReplicaSet"],
  ["CronJob.batch", "Job"],
]);

/** Policies tell a controller's pods from bare ones by their owner, or by the labels that it gives them. */
export function ownedPodOf(workload: Manifest): Manifest | undefined {
  const { apiVersion, metadata } = workload;
  const kind = OWNERS.get(groupKindOf(workload)) ?? workload.kind;
  const owner = { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "unknown", controller: true };
  const pod = podOf(workload);
  if (!pod) return undefined;
  const labels = { ...controllerLabels(workload, kind), ...pod.metadata.labels };
  return { ...pod, metadata: { ...pod.metadata, labels, ownerReferences: [owner] } };
}

/** The labels that a workload's first pod gets beside its template's. A hash or a UID is not known yet. */
function controllerLabels(workload: Manifest, ownerKind: string): Record<string, string> {
  const { name } = workload.metadata;
  if (groupKindOf(workload) === "Deployment.apps") return { "pod-template-hash": "unknown" };
  if (ownerKind === "DaemonSet") return { "controller-revision-hash": "unknown", "pod-template-generation": "1" };
  if (ownerKind === "StatefulSet") {
    const index = String(numberAt(workload, "spec.ordinals.start") ?? 0);
    return {
      "controller-revision-hash": "unknown",
      "statefulset.kubernetes.io/pod-name": `${name}-${index}`,
      "apps.kubernetes.io/pod-index": index,
    };
  }
  if (ownerKind !== "Job" || dig(workload, "spec.manualSelector")) return {};
  return {
    "job-name": name,
    "controller-uid": "unknown",
    "batch.kubernetes.io/job-name": name,
    "batch.kubernetes.io/controller-uid": "unknown",
  };
}

/** The claims that are made for its first pod: a StatefulSet's own, and those of ephemeral volumes. */
export function claimsOf(workload: Manifest): Manifest[] {
  const { name, namespace } = workload.metadata;
  const pod = podOf(workload);
  const claim = (template: Json | undefined, claimName: string): Manifest => {
    const metadata = Object.fromEntries(entries(dig(template, "metadata")).filter(([key]) => INHERITED.includes(key)));
    const { apiVersion, kind } = CLAIMS;
    return { apiVersion, kind, metadata: { ...metadata, name: claimName, namespace }, spec: dig(template, "spec") };
  };
  const first = numberAt(workload, "spec.ordinals.start") ?? 0;
  return [
    ...listAt(workload, "spec.volumeClaimTemplates").map((template) =>
      claim(template, `${textAt(template, "metadata.name")}-${name}-${first}`),
    ),
    ...listAt(pod, "spec.volumes").flatMap((volume) => {
      const template = dig(volume, "ephemeral.volumeClaimTemplate");
      return template ? claim(template, `${pod?.metadata.name}-${textAt(volume, "name")}`) : [];
    }),
  ];
}

/** Whether its controller replaces the pods that do not match its template, without waiting for someone to delete them. */
export function restartsPodsItself(workload: Manifest): boolean {
  return textAt(workload, "spec.updateStrategy.type") !== "OnDelete";
}

/** How many pods it runs at once. Only the scheduler can say that of a new DaemonSet, which counts as one. */
export function podCountOf(workload: Manifest): number {
  if (dig(workload, "spec.suspend") || dig(workload, "spec.paused")) return 0;
  const counts = ["spec.replicas", "spec.parallelism", "status.desiredNumberScheduled"];
  const wanted = counts.map((path) => numberAt(workload, path)).find((count) => count !== undefined) ?? 1;
  return Math.min(wanted, numberAt(workload, "spec.completions") ?? wanted);
}

/** Whether its rollout stops no old pod before a new one runs, and so needs room for one more. */
export function surgesFirst(workload: Manifest): boolean {
  if (groupKindOf(workload) !== "Deployment.apps") return false;
  const allowed = dig(workload, "spec.strategy.rollingUpdate.maxUnavailable");
  const share = typeof allowed === "string" ? (Number.parseInt(allowed, 10) / 100) * podCountOf(workload) : allowed;
  const surge = dig(workload, "spec.strategy.rollingUpdate.maxSurge");
  return typeof share === "number" && share < 1 && surge !== 0 && surge !== "0%";
}

/** How many of its pods exist now, and so count against a quota. */
export function livePodCountOf(workload: Manifest): number {
  return numberAt(workload, "status.replicas") ?? numberAt(workload, "status.currentNumberScheduled") ?? 0;
}

/** Whether its pods end by themselves, so that they can take turns in a quota. */
export function makesFinitePods(workload: Manifest): boolean {
  return groupOf(workload.apiVersion) === "batch";
}
