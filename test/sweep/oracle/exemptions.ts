/** All that the oracle knows of particular fields. docs/sweep.md gives the reason for each. */
import { entries } from "../../../src/object/json.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import type { FlatObject } from "./content.ts";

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

/** What a plan must mask, and what it may: an annotation of a Secret can repeat its data. */
export const SECRET_DATA = /^Secret:\/data\//;
export const MAY_BE_MASKED = /^Secret:\/(data|metadata\/annotations)\//;

/** Defaults that the server works out from another field: the default, and then that field, below one shared parent. */
const DERIVED_DEFAULTS = [
  ["policyTypes", "egress"],
  ["(ex|in)ternalTrafficPolicy|allocateLoadBalancerNodePorts|ipFamilies|ipFamilyPolicy|clusterIPs?", "type"],
  ["healthCheckNodePort|ports/[^/]+/nodePort", "type|externalTrafficPolicy|allocateLoadBalancerNodePorts"],
  ["externalTrafficPolicy", "externalIPs"],
  ["ipFamilies|ipFamilyPolicy|clusterIPs?", "clusterIPs?|selector|ipFamilies|ipFamilyPolicy"],
  ["sessionAffinityConfig", "sessionAffinity"],
  ["rollingUpdate", "type"],
  ["scaleUp", "scaleDown"],
  ["scaleDown", "scaleUp"],
  ["policies|selectPolicy", "policies|selectPolicy|stabilizationWindowSeconds|tolerance"],
  ["serviceAccount(Name)?", "serviceAccount(Name)?"],
  ["(initC|c)ontainers/[^/]+/ports/[^/]+/hostPort", "hostNetwork"],
  ["requests", "limits"],
  ["emptyDir", "[^/]+"],
  ["completions", "parallelism"],
  ["backoffLimit", "backoffLimitPerIndex"],
  ["podReplacementPolicy", "podFailurePolicy"],
  ["default|defaultRequest", "max|min|default"],
].map(([derived, from]) => new RegExp(String.raw`^(.*)/(${derived})(/.*)?\n\1/(${from})(/.*)?$`));

/** Whether the default at `path` follows from one of the fields that others set. */
export function followsFrom(path: string, theirs: string[]): boolean {
  return theirs.some((other) => DERIVED_DEFAULTS.some((pair) => pair.test(`${path}\n${other}`)));
}

/** A ReplicationController takes the selector or the labels that it lacks from its pods' labels, whoever set those. */
export function selectsLabelOf(theirs: string[], { kind }: Manifest, is: FlatObject, path: string): boolean {
  const label = path.replace(/^\/(spec\/selector|metadata\/labels)\//, "/spec/template/metadata/labels/");
  return kind === "ReplicationController" && label !== path && theirs.includes(label) && is.get(label) === is.get(path);
}

/** With no managers on record, nothing tells a hand edit from the fields of the tool that made the object. */
export function isUntracked({ metadata }: Manifest): boolean {
  return !metadata.managedFields?.length;
}

/** What controllers keep, whatever a manifest says. */
export function isKeptByControllers({ kind, aggregationRule }: Manifest, path: string): boolean {
  if (kind === "Namespace") return path.startsWith("/spec");
  if (kind === "Node") return path.startsWith("/spec/taints");
  return aggregationRule !== undefined && path.startsWith("/rules");
}

/** A Secret's `stringData` is another spelling of its `data`. */
export function asStored({ stringData, ...object }: Manifest): Manifest {
  const encoded = entries(stringData).map(([key, text]) => [key, btoa(text as string)]);
  return encoded.length > 0 ? { ...object, data: Object.fromEntries([...entries(object.data), ...encoded]) } : object;
}
