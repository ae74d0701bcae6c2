/** How the server counts an object against a ResourceQuota. */
import { dig, entries, type Json, listAt, own, stringifyJson, textAt } from "../object/json.ts";
import { selects } from "../object/labels.ts";
import { groupKindOf, groupOf, type KindName, type Manifest } from "../object/manifest.ts";
import { amountOf } from "../object/quantity.ts";
import type { ResourceName } from "./kind.ts";
import { containersOf } from "./pod-template.ts";
import { isActivePod } from "./pod.ts";
import { CLAIMS, classOfClaim } from "./storage.ts";

export const QUOTAS: ResourceName = { apiVersion: "v1", kind: "ResourceQuota", plural: "resourcequotas" };

/** By the resource's name in a quota, such as `requests.cpu` or `count/jobs.batch`. */
export type Amounts = ReadonlyMap<string, number>;

export function isQuota(ref: KindName): boolean {
  return groupKindOf(ref) === QUOTAS.kind;
}

export function amountsOf(quantities: Json | undefined): Amounts {
  return new Map(entries(quantities).map(([resource, quantity]) => [resource, amountOf(quantity)]));
}

/** The kinds that a quota may also count by their plain names. */
const COUNTED = [
  "pods",
  "services",
  "secrets",
  "configmaps",
  "persistentvolumeclaims",
  "replicationcontrollers",
  "resourcequotas",
];

/** What an object uses of each resource that a quota could limit. Given a `quota`, it uses nothing outside its scopes. */
export function usageOf(object: Manifest | undefined, { apiVersion, plural }: ResourceName, quota?: Manifest): Amounts {
  if (!object?.metadata.namespace || !scopesOf(quota).every((scope) => isInScope(object, scope))) return new Map();
  const group = groupOf(apiVersion);
  const counted: [string, number] = [group ? `count/${plural}.${group}` : `count/${plural}`, 1];
  if (group || !COUNTED.includes(plural) || (plural === "pods" && !isActivePod(object))) return new Map([counted]);
  return new Map([counted, [plural, 1], ...(MEASURES.get(plural)?.(object) ?? [])]);
}

const MEASURES = new Map([
  ["pods", podUsage],
  ["services", serviceUsage],
  ["persistentvolumeclaims", claimUsage],
]);

/** Whether an object's use depends on its content. Any other only counts as one, so no update changes its use. */
export function isMeasured({ apiVersion, plural }: ResourceName): boolean {
  return apiVersion === "v1" && MEASURES.has(plural);
}

function podUsage(pod: Manifest): [string, number][] {
  const specified = ["requests", "limits"].flatMap((side) =>
    [...containersOf(pod.spec), pod.spec].flatMap((part) =>
      entries(dig(part, `resources.${side}`)).map(([name]) => name),
    ),
  );
  return [...new Set(["cpu", "memory", ...specified])].flatMap((name): [string, number][] => {
    const [requests, limits] = [podAmount(pod, "requests", name), podAmount(pod, "limits", name)];
    return [
      [name, requests],
      [`requests.${name}`, requests],
      [`limits.${name}`, limits],
    ];
  });
}

/** Init containers run one at a time, each beside the sidecars that were started before it. */
function podAmount(pod: Manifest, side: "requests" | "limits", name: string): number {
  // A request that is left out is the limit.
  const given = (part: Json | undefined) =>
    own(dig(part, `resources.${side}`), name) ?? own(dig(part, "resources.limits"), name);
  let [sidecars, peak] = [0, 0];
  for (const container of listAt(pod, "spec.initContainers")) {
    peak = Math.max(peak, sidecars + amountOf(given(container)));
    if (textAt(container, "restartPolicy") === "Always") sidecars += amountOf(given(container));
  }
  const running = listAt(pod, "spec.containers").reduce<number>((sum, one) => sum + amountOf(given(one)), sidecars);
  const whole = own(dig(pod, `spec.resources.${side}`), name);
  const amount = whole === undefined ? Math.max(peak, running) : amountOf(whole);
  return amount + (side === "requests" || amount > 0 ? amountOf(own(dig(pod, "spec.overhead"), name)) : 0);
}

function serviceUsage(service: Manifest): [string, number][] {
  const type = textAt(service, "spec.type");
  const isBalanced = type === "LoadBalancer";
  const allocates = type === "NodePort" || (isBalanced && dig(service, "spec.allocateLoadBalancerNodePorts") !== false);
  const nodePorts = listAt(service, "spec.ports").filter((port) => allocates || (isBalanced && own(port, "nodePort")));
  return [
    ["services.loadbalancers", Number(isBalanced)],
    ["services.nodeports", nodePorts.length],
  ];
}

function claimUsage(claim: Manifest): [string, number][] {
  const storage = Math.ceil(amountOf(dig(claim, "spec.resources.requests.storage")));
  const ofClass = `${classOfClaim(claim) ?? ""}.storageclass.storage.k8s.io`;
  return [
    ["requests.storage", storage],
    [`${ofClass}/requests.storage`, storage],
    [`${ofClass}/persistentvolumeclaims`, 1],
  ];
}

/**
 * Stands for a quota that has denied an object and may not be read. It has every scope that the object is in, so nothing
 * counts as freeing its room that might not.
 */
export function narrowestQuotaOver(object: Manifest, name: string): Manifest {
  const exists = ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity"];
  const classes = { PriorityClass: "spec.priorityClassName", VolumeAttributesClass: "spec.volumeAttributesClassName" };
  const scopes: Json[] = [
    ...exists.map((scopeName) => ({ scopeName, operator: "Exists" })),
    ...Object.entries(classes).map(([scopeName, path]) => {
      const value = textAt(object, path);
      return value ? { scopeName, operator: "In", values: [value] } : { scopeName, operator: "DoesNotExist" };
    }),
  ];
  const scopeSelector = { matchExpressions: scopes.filter((scope) => isInScope(object, scope)) };
  return { apiVersion: QUOTAS.apiVersion, kind: QUOTAS.kind, metadata: { name }, spec: { scopeSelector } };
}

export function scopesOf(quota: Manifest | undefined): Json[] {
  return [
    ...listAt(quota, "spec.scopes").map((scopeName) => ({ scopeName, operator: "Exists" })),
    ...listAt(quota, "spec.scopeSelector.matchExpressions"),
  ];
}

function isInScope(object: Manifest, scope: Json): boolean {
  const name = textAt(scope, "scopeName");
  const isSelected = (value: string | undefined): boolean =>
    selects(
      { matchExpressions: [{ ...Object.fromEntries(entries(scope)), key: "name" }] },
      value ? { name: value } : {},
    );
  if (name === "VolumeAttributesClass")
    return groupKindOf(object) === CLAIMS.kind && isSelected(textAt(object, "spec.volumeAttributesClassName"));
  if (groupKindOf(object) !== "Pod") return false;
  const isBestEffort = ["cpu", "memory"].every((resource) => podAmount(object, "requests", resource) === 0);
  const isTerminating = dig(object, "spec.activeDeadlineSeconds") !== undefined;
  switch (name) {
    case "Terminating":
      return isTerminating;
    case "NotTerminating":
      return !isTerminating;
    case "BestEffort":
      return isBestEffort;
    case "NotBestEffort":
      return !isBestEffort;
    case "PriorityClass":
      return isSelected(textAt(object, "spec.priorityClassName"));
    case "CrossNamespacePodAffinity":
      return /"(namespaces|namespaceSelector)":/.test(stringifyJson(dig(object, "spec.affinity") ?? null));
    default:
      return false;
  }
}
