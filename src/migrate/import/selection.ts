import pLimit from "p-limit";
import type { Cluster, Resource } from "../../cluster/cluster.ts";
import { managersOf } from "../../object/managers.ts";
import { describe, groupKindOf, type Manifest, refOf } from "../../object/manifest.ts";
import { problemsOf } from "../../object/problem.ts";
import type { Holdings, LeftOut } from "../holding.ts";
import { isControlPlane } from "./declared.ts";

/** Records of what happened, which nobody deploys. */
const TRANSIENT = /^(Event(\.events\.k8s\.io)?|Lease\.coordination\.k8s\.io|PodMetrics\.metrics\.k8s\.io)$/;

/** What people put in a namespace, as against what controllers made from that. */
export async function readSelection(cluster: Cluster, namespace: string, labelSelector?: string): Promise<Holdings> {
  const kinds = new Map<string, Resource>();
  for (const resource of (await cluster.discovery()).resources) {
    const kind = groupKindOf(resource);
    const stored = resource.namespaced && resource.verbs.includes("list") && resource.verbs.includes("patch");
    if (stored && !TRANSIENT.test(kind) && !kinds.has(kind)) kinds.set(kind, resource);
  }
  const leftOut: LeftOut[] = [];
  const lists = await pLimit(8).map(kinds, ([kind, resource]) =>
    cluster.list({ resource, namespace }, { labelSelector, metadataOnly: true }).catch((error: unknown) => {
      if (problemsOf(error)[0]?.code !== "forbidden") throw error;
      leftOut.push({ address: `every ${kind}`, reason: "you may not list them" });
      return [];
    }),
  );
  const objects = lists
    .flat()
    .filter(isDeployed)
    .map((object) => {
      const { apiVersion, kind, metadata } = object;
      const content = { apiVersion, kind, metadata: { name: metadata.name, namespace } };
      return { address: describe(refOf(object)), draft: { content } };
    });
  return { tool: "cluster", objects, releases: [], leftOut, letGo: () => [] };
}

function isDeployed(object: Manifest): boolean {
  const { name, ownerReferences = [], deletionTimestamp, labels = {} } = object.metadata;
  const managers = managersOf(object);
  if (ownerReferences.length > 0 || deletionTimestamp) return false;
  if (managers.length > 0 ? managers.every(isControlPlane) : object.kind === "ServiceAccount" && name === "default")
    return false;
  return labels.owner !== "helm" && !Object.keys(labels).some((key) => key.startsWith("leadline/"));
}
