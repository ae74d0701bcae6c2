import { parseFields, subset } from "./field-set.ts";
import { type JsonObject, own } from "./json.ts";
import type { ManagedFields, Manifest, OwnerReference } from "./manifest.ts";

/** A stack within its cluster. */
export interface StackId {
  namespace: string;
  name: string;
}

/** With the longest namespace, 55 characters fill the 128 that a field manager may have. */
export const STACK_NAME = /^[a-z0-9]([-a-z0-9]{0,53}[a-z0-9])?$/;
export const STACK_NAME_RULE =
  "Use up to 55 lower-case letters, digits and hyphens, with a letter or digit at each end.";

const PREFIX = "leadline/";

/** The stack's field manager. It depends on nothing else, so it is the same from every machine. */
export function managerOf({ namespace, name }: StackId): string {
  return `${PREFIX}${namespace}/${name}`;
}

/** `namespace/name` of the stack that a manager belongs to, if it is a stack's. */
export function stackOf(manager: string | undefined): string | undefined {
  return manager?.startsWith(PREFIX) ? manager.slice(PREFIX.length) : undefined;
}

/** The managers of an object's content. Who reports its status is of no account. */
export function managersOf(object: Manifest): ManagedFields[] {
  return (object.metadata.managedFields ?? []).filter((entry) => entry.subresource !== "status");
}

const NEVER_OWNED = new Set(["apiVersion", "kind", "metadata", "status"]);

/**
 * The top-level fields that are declared and stored, and of which no manager has any part. The server keeps no owners for
 * what it lets nobody update, such as the spec of a CertificateSigningRequest.
 */
export function untrackedFields(live: Manifest, manifest: Manifest): string[] {
  const isOwned = (key: string): boolean => managersOf(live).some(({ fieldsV1 }) => own(fieldsV1, `f:${key}`));
  return Object.keys(manifest).filter((key) => !NEVER_OWNED.has(key) && own(live, key) && !isOwned(key));
}

export function isManagedBy(object: Manifest, manager: string): boolean {
  return managersOf(object).some((entry) => entry.manager === manager);
}

/** Holds whatever an object had when it was first applied to, if it had no managers until then. */
export const UNTRACKED = "before-first-apply";

/** Whether a manager's name tells a user who wrote. The server's placeholder stands for nobody. */
export function namesWriter(manager: string | undefined): boolean {
  return manager !== undefined && manager !== UNTRACKED;
}

export const CLIENT_SIDE_APPLY = "kubectl-client-side-apply";

const WHOLE_OBJECT_TOOLS = new RegExp(
  `^(${[
    UNTRACKED,
    "kubectl-(client-side-apply|create|replace|last-applied)",
    "helm|HashiCorp|pulumi-(resource-)?kubernetes",
    "argocd-(application-)?controller|kustomize-controller|helm-controller",
    "timoni|kluctl|kapp|werf.*",
  ].join("|")})(\\.exe)?$`,
);
const PATCHING_TOOLS = /^(kubectl|Terraform|pulumi-kubernetes-[0-9a-f]{8})$/;

/** Whether a manager is Helm, by itself or within Flux. */
export function isHelm({ manager = "" }: ManagedFields): boolean {
  return /^helm(-controller|\.exe)?$/.test(manager);
}

/**
 * Whether a manager is a tool that deploys: one that always declares the `whole` object, or one that may only `patch`
 * an object that is another's. Plain `kubectl` is a deploy only when it applies; otherwise it is a scale or an undo.
 */
export function deployTool({ manager = "", operation, subresource }: ManagedFields): "whole" | "patch" | undefined {
  if (subresource) return undefined;
  if (WHOLE_OBJECT_TOOLS.test(manager) || stackOf(manager)) return "whole";
  return operation === "Apply" && PATCHING_TOOLS.test(manager) ? "patch" : undefined;
}

/** The managers of an object once `manager` has one Apply entry with just these fields, and `absorbed` have none. */
export function withSoleEntry(
  object: Manifest,
  manager: string,
  fieldsV1: JsonObject,
  absorbed: ManagedFields[] = [],
): ManagedFields[] {
  const entries = object.metadata.managedFields ?? [];
  const time = entries.findLast((entry) => entry.manager === manager)?.time;
  return [
    ...entries.filter((entry) => entry.manager !== manager && !absorbed.includes(entry)),
    { manager, operation: "Apply", apiVersion: object.apiVersion, time, fieldsType: "FieldsV1", fieldsV1 },
  ];
}

/** The controller that has made an object its own. One that only a deploy tool or a person named as such is none. */
export function foreignControllerOf(object: Manifest): OwnerReference | undefined {
  const controller = object.metadata.ownerReferences?.find((reference) => reference.controller);
  if (!controller) return undefined;
  const path = ["metadata", "ownerReferences", { uid: controller.uid }];
  const isByController = (entry: ManagedFields): boolean =>
    !deployTool(entry) &&
    !entry.manager?.startsWith("kubectl") &&
    subset(parseFields(entry.fieldsV1), path) !== undefined;
  return managersOf(object).some(isByController) ? controller : undefined;
}
