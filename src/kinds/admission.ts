/** The objects that configure admission, and which requests each of them has a say in. */
import { dig, equal, type Json, listAt, own, stringifyJson, textAt } from "../object/json.ts";
import { selects } from "../object/labels.ts";
import { groupKindOf, groupOf, type KindName, type Manifest, type ObjectRef } from "../object/manifest.ts";
import type { ResourceName } from "./kind.ts";
import { isNamespace } from "./namespace.ts";
import { isQuota } from "./quota.ts";
import { CLAIMS } from "./storage.ts";

/** An object before a deploy and after it. Both are the same value if it does not change. */
export interface ObjectChange {
  ref: ObjectRef;
  before?: Manifest;
  after?: Manifest;
}

export interface AdmissionRequest extends ObjectChange {
  resource: ResourceName;
  operations: readonly string[];
}

/** How the change of one object alters admission. */
export interface AdmissionChange {
  by: ObjectRef;
  /** The name of the admission policy whose verdicts it changes, if it is about one. */
  policy?: string;
  /** The one namespace that it concerns, if not all. */
  namespace?: string;
  /** `isDenied` says that the request is denied today, in a way that this change `explains`. */
  judges(request: AdmissionRequest, isDenied: boolean): boolean;
  /** Whether the change may put an end to a denial. */
  explains(denial: { category: string; policy?: string }): boolean;
  /** What must not take effect before it: a binding denies everything while its parameter is missing. */
  neededBy?: ObjectRef[];
}

const GROUP = "admissionregistration.k8s.io";

export const POLICIES: ResourceName = {
  apiVersion: `${GROUP}/v1`,
  kind: "ValidatingAdmissionPolicy",
  plural: "validatingadmissionpolicies",
};

/** Whether a policy's verdict may depend on who asks. */
export function readsRequester(policy: Manifest): boolean {
  return /\b(userInfo|authorizer)\b/.test(stringifyJson(policy.spec ?? null));
}

export function isWebhookConfiguration({ apiVersion, kind }: KindName): boolean {
  return groupOf(apiVersion) === GROUP && kind.endsWith("WebhookConfiguration");
}

/** A validating or mutating admission policy, or a binding of one. */
export function isPolicyPart({ apiVersion, kind }: KindName): boolean {
  return groupOf(apiVersion) === GROUP && /AdmissionPolicy(Binding)?$/.test(kind);
}

export function isLimitRange(ref: KindName): boolean {
  return groupKindOf(ref) === "LimitRange";
}

/** Whether the server calls one of a configuration's webhooks to create or update objects of a resource. */
export function intercepts(configuration: Manifest, resource: ResourceName): boolean {
  const rules = listAt(configuration, "webhooks").flatMap((webhook) => listAt(webhook, "rules"));
  return coversAny(rules, { resource, operations: ["CREATE", "UPDATE"] });
}

/** The keys of the labels that an existing object gains, loses or changes. */
export function changedLabels(before: Manifest | undefined, after: Manifest | undefined): string[] {
  if (!before || !after) return [];
  const [old, next] = [before.metadata.labels, after.metadata.labels];
  return Object.keys({ ...old, ...next }).filter((key) => key !== NAME_LABEL && own(old, key) !== own(next, key));
}

/** What a deploy changes in one cluster's admission. `objects` are all that is known there, others' objects too. */
export function admissionChanges(objects: readonly ObjectChange[]): AdmissionChange[] {
  const changed = objects.filter(({ before, after }) => before !== after);
  const namespaces = new Map(objects.filter(({ ref }) => isNamespace(ref)).map((one) => [one.ref.name, one]));
  const parts = objects.filter(({ ref }) => isPolicyPart(ref));
  const policies = parts.filter(({ ref }) => ref.kind.endsWith("Policy"));
  return [
    ...changed.flatMap(builtInChange),
    ...policies.flatMap((policy) => policyChanges(policy, parts, changed, namespaces)),
    ...objects
      .filter(({ ref }) => isWebhookConfiguration(ref))
      .flatMap((webhook) => webhookChanges(webhook, [...namespaces.values()])),
  ];
}

const ENFORCE = "pod-security.kubernetes.io/enforce";
const LEVELS = ["privileged", "baseline", "restricted"];
const NAME_LABEL = "kubernetes.io/metadata.name";

/** Pod security, LimitRanges, what a quota demands of pods, and whether a class lets claims grow. */
function builtInChange({ ref, before, after }: ObjectChange): AdmissionChange[] {
  const isOf = (kind: string, request: AdmissionRequest, operation?: string): boolean =>
    groupKindOf(request.ref) === kind &&
    request.operations.some((one) => (operation ? one === operation : one !== "DELETE"));
  const change = (judges: AdmissionChange["judges"], ...categories: string[]): AdmissionChange[] => [
    {
      by: ref,
      namespace: isNamespace(ref) ? ref.name : ref.namespace,
      judges,
      explains: ({ category }) => categories.includes(category),
    },
  ];

  if (isNamespace(ref)) {
    const labels = changedLabels(before, after).filter((key) => key.startsWith(ENFORCE));
    const [old = -1, next = -1] = [before, after].map((one) => LEVELS.indexOf(one?.metadata.labels?.[ENFORCE] ?? ""));
    const isTighter = old >= 0 && next > old && labels.length === 1;
    const judges = (request: AdmissionRequest) => isOf("Pod", request);
    return labels.length > 0 ? change(judges, ...(isTighter ? [] : ["pod-security"])) : [];
  }
  if (isLimitRange(ref) && !equal(before?.spec, after?.spec)) {
    const judges = (request: AdmissionRequest) => isOf("Pod", request, "CREATE") || isOf(CLAIMS.kind, request);
    return change(judges, "limit-range", "quota-requirement");
  }
  if (isQuota(ref) && before && !equal(before.spec, after?.spec))
    return change((_, isDenied) => isDenied, "quota-requirement");
  if (
    groupKindOf(ref) === "StorageClass.storage.k8s.io" &&
    before?.allowVolumeExpansion !== after?.allowVolumeExpansion
  ) {
    const grows = (request: AdmissionRequest) =>
      isOf(CLAIMS.kind, request, "UPDATE") &&
      textAt(request.before, "spec.storageClassName") === ref.name &&
      !equal(dig(request.before, "spec.resources"), dig(request.after, "spec.resources"));
    return change(grows);
  }
  return [];
}

/** A policy's verdicts change with itself, its bindings, their parameters, and the labels that it reads of a Namespace. */
function policyChanges(
  policy: ObjectChange,
  parts: readonly ObjectChange[],
  changed: readonly ObjectChange[],
  namespaces: ReadonlyMap<string, ObjectChange>,
): AdmissionChange[] {
  const versions = statesOf(policy);
  const bindings = parts.filter(({ ref }) => ref.kind === `${policy.ref.kind}Binding`);
  return bindings.flatMap((binding) => {
    const bound = statesOf(binding).filter((one) => textAt(one, "spec.policyName") === policy.ref.name && mayDeny(one));
    if (bound.length === 0) return [];
    const judges = (request: AdmissionRequest): boolean =>
      versions.some((one) => selectsRequest(dig(one, "spec.matchConstraints"), request, namespaces)) &&
      bound.some((one) => selectsRequest(dig(one, "spec.matchResources"), request, namespaces));
    const explains: AdmissionChange["explains"] = (denial) => denial.policy === policy.ref.name;
    const spec = stringifyJson([...versions, ...bound].map((one) => one.spec));

    return changed.flatMap((one): AdmissionChange[] => {
      const change = { by: one.ref, policy: policy.ref.name, judges, explains };
      if (one === policy || one === binding) {
        const neededBy = one === policy ? [binding.ref] : [];
        return equal(one.before?.spec, one.after?.spec) ? [] : [{ ...change, neededBy }];
      }
      // A dropped parameter goes last, and no sooner: its binding may deny everything without it.
      if (isParameter(one, versions, bound))
        return one.after ? [{ ...change, neededBy: [policy.ref, binding.ref] }] : [];
      return readsChangeOf(one, spec) ? [{ ...change, namespace: one.ref.name }] : [];
    });
  });
}

/** A Namespace's labels decide which webhooks are called for what is in it. */
function webhookChanges(configuration: ObjectChange, namespaces: readonly ObjectChange[]): AdmissionChange[] {
  const webhooks = statesOf(configuration).flatMap((one) => listAt(one, "webhooks"));
  return webhooks.flatMap((webhook) => {
    const selector = stringifyJson(own(webhook, "namespaceSelector") ?? null);
    const judges = (request: AdmissionRequest): boolean => coversAny(listAt(webhook, "rules"), request);
    return namespaces
      .filter((namespace) => readsChangeOf(namespace, selector))
      .map(({ ref }) => ({ by: ref, namespace: ref.name, judges, explains: () => false }));
  });
}

/** Whether some text of selectors and expressions may read what changes in a Namespace. */
function readsChangeOf({ ref, before, after }: ObjectChange, text: string): boolean {
  if (!isNamespace(ref) || !before || !after) return false;
  return (
    text.includes("namespaceObject") || changedLabels(before, after).some((key) => text.includes(JSON.stringify(key)))
  );
}

function statesOf({ before, after }: ObjectChange): Manifest[] {
  return [...new Set([before, after])].filter((one) => one !== undefined);
}

/** A mutating policy's binding has no actions, and may change an object into one that is refused. */
function mayDeny(binding: Manifest): boolean {
  const actions = listAt(binding, "spec.validationActions");
  return actions.length === 0 || actions.includes("Deny");
}

function isParameter(object: ObjectChange, policies: Manifest[], bindings: Manifest[]): boolean {
  const { ref } = object;
  const isOfKind = (policy: Manifest): boolean =>
    textAt(policy, "spec.paramKind.kind") === ref.kind &&
    groupOf(textAt(policy, "spec.paramKind.apiVersion") ?? "") === groupOf(ref.apiVersion);
  const isNamed = (paramRef: Json | undefined): boolean =>
    paramRef !== undefined &&
    (textAt(paramRef, "namespace") ?? ref.namespace) === ref.namespace &&
    (textAt(paramRef, "name") ?? ref.name) === ref.name &&
    statesOf(object).some(({ metadata }) => selects(own(paramRef, "selector"), metadata.labels));
  return policies.some(isOfKind) && bindings.some((binding) => isNamed(dig(binding, "spec.paramRef")));
}

/** The names of those of a configuration's webhooks that the server may call for a request. */
export function webhooksCalledFor(
  configuration: Manifest,
  request: AdmissionRequest,
  namespaces: ReadonlyMap<string, ObjectChange>,
): string[] {
  return listAt(configuration, "webhooks").flatMap((webhook) =>
    coversAny(listAt(webhook, "rules"), request) && selectsRequest(webhook, request, namespaces)
      ? (textAt(webhook, "name") ?? [])
      : [],
  );
}

/** Whether a policy may judge a request through one of its bindings. */
export function mayJudge(
  { policy, binding }: { policy: Manifest; binding: Manifest },
  request: AdmissionRequest,
  namespaces: ReadonlyMap<string, ObjectChange>,
): boolean {
  return (
    mayDeny(binding) &&
    selectsRequest(dig(policy, "spec.matchConstraints"), request, namespaces) &&
    selectsRequest(dig(binding, "spec.matchResources"), request, namespaces)
  );
}

/** Whether the `match` of a policy, a binding or a webhook may select a request. What cannot be told counts as selected. */
function selectsRequest(
  match: Json | undefined,
  request: AdmissionRequest,
  namespaces: ReadonlyMap<string, ObjectChange>,
): boolean {
  const rules = listAt(match, "resourceRules");
  const namespace = isNamespace(request.ref) ? request.ref.name : request.ref.namespace;
  return (
    !isPolicyPart(request.ref) &&
    (rules.length === 0 || coversAny(rules, request)) &&
    statesOf(request).some(({ metadata }) => selects(own(match, "objectSelector"), metadata.labels)) &&
    (namespace === undefined || maySelect(own(match, "namespaceSelector"), namespace, namespaces.get(namespace)))
  );
}

/** Of a Namespace that the stack does not declare, only the label with its name is known. */
function maySelect(selector: Json | undefined, name: string, namespace: ObjectChange | undefined): boolean {
  const named = { [NAME_LABEL]: name };
  if (namespace) return statesOf(namespace).some(({ metadata }) => selects(selector, { ...metadata.labels, ...named }));
  const matchExpressions = listAt(selector, "matchExpressions").filter((one) => textAt(one, "key") === NAME_LABEL);
  return (own(own(selector, "matchLabels"), NAME_LABEL) ?? name) === name && selects({ matchExpressions }, named);
}

function coversAny(
  rules: Json[],
  { resource, operations }: Pick<AdmissionRequest, "resource" | "operations">,
): boolean {
  const covers = (rule: Json, list: string, names: readonly string[]): boolean =>
    listAt(rule, list).some((item) => typeof item === "string" && ["*", "*/*", ...names].includes(item));
  const group = groupOf(resource.apiVersion);
  // The server lets nothing stand in the way of admission's own configuration.
  return (
    group !== GROUP &&
    rules.some(
      (rule) =>
        covers(rule, "apiGroups", [group]) &&
        covers(rule, "resources", [resource.plural]) &&
        covers(rule, "operations", operations),
    )
  );
}
