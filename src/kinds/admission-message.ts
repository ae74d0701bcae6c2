/**
 * What admission says when it refuses an object. Leadline meets these words in the answer to its own request, and in the
 * event or condition where a controller repeats them about a pod. So they are read here, below both readers.
 */
import type { ResourceName } from "./kind.ts";
import { QUOTAS } from "./quota.ts";
import { ACCOUNTS } from "./rbac.ts";

const PRIORITY_CLASSES = { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", plural: "priorityclasses" };

const BLOCKERS = [
  { named: /(?:exceeded|failed) quota: ([\w.-]+)/, resource: QUOTAS, namespaced: true },
  { named: /serviceaccount "([\w.-]+)" not found/, resource: ACCOUNTS, namespaced: true },
  { named: /no PriorityClass with name ([\w.-]+)/, resource: PRIORITY_CLASSES, namespaced: false },
];

/** The object that a refusal names, and whose change may cure it. */
export function blockingObjectIn(
  message: string,
): { resource: ResourceName; namespaced: boolean; name: string } | undefined {
  for (const { named, ...kind } of BLOCKERS) {
    const name = named.exec(message)?.[1];
    if (name) return { ...kind, name };
  }
  return undefined;
}

/** A quota's name, and its figures for each resource that ran out. */
export type ExceededQuota = { name: string } & Record<"requested" | "used" | "hard", Record<string, string>>;

export const EXCEEDED_QUOTA = /exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: (\S+)/;

export function exceededQuotaIn(message: string): ExceededQuota | undefined {
  const [, name, ...lists] = EXCEEDED_QUOTA.exec(message) ?? [];
  const [requested = {}, used = {}, hard = {}] = lists.map((list) =>
    Object.fromEntries(list.split(",").map((pair) => pair.split("=") as [string, string])),
  );
  return name ? { name, requested, used, hard } : undefined;
}

/** A pod's refusal without the words that name the pod, since its name is generated anew for each try. */
export function withoutPodName(message: string): string {
  return message.replace(/^(?:.*?pods? "[^"]*" is forbidden|pod "[^"]*" is invalid): /i, "");
}
