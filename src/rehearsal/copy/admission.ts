/** The cluster's admission policies, which the copy enforces, and its webhooks, which it cannot. */
import type { Cluster } from "../../cluster/cluster.ts";
import {
  type AdmissionRequest,
  isPolicyPart,
  isWebhookConfiguration,
  mayJudge,
  type ObjectChange,
  webhooksCalledFor,
} from "../../kinds/admission.ts";
import { isCustom } from "../../kinds/kinds.ts";
import { PODS } from "../../kinds/pod.ts";
import { podOf } from "../../kinds/workload-pods.ts";
import { groupBy } from "../../object/group.ts";
import { dig, listAt, stringifyJson, textAt } from "../../object/json.ts";
import { selects } from "../../object/labels.ts";
import { describe, groupKindOf, keyOf, type Manifest, refOf } from "../../object/manifest.ts";
import { withValue } from "../../object/path.ts";
import { declaredPlans, isWritten } from "../../plan/object-plan.ts";
import { precedes } from "../../plan/order/graph.ts";
import type { ExecutablePlan } from "../../plan/planner.ts";
import { isBefore } from "../../plan/releases/release-plan.ts";
import type { StoredObject } from "../../sandbox/etcd.ts";
import { isDenial, type Limitation } from "../limitation.ts";
import {
  conversionLimitations,
  mergeRelated,
  readAll,
  readDefinitions,
  readNamed,
  type Related,
  resourceNamed,
} from "./related.ts";
import type { StackObject } from "./stack-objects.ts";

type Namespaces = ReadonlyMap<string, ObjectChange>;
type Bound = { policy: Manifest; binding: Manifest };

/** Every policy, binding and webhook configuration. Few clusters have more than some dozens. */
export async function readAdmissionObjects(source: Cluster): Promise<Related> {
  const { resources } = await source.discovery();
  const served = resources.filter((resource) => isPolicyPart(resource) || isWebhookConfiguration(resource));
  const lists = [...groupBy(served, groupKindOf).values()].map(([resource]) =>
    readAll(source, { resource }, () => true),
  );
  return mergeRelated(await Promise.all(lists));
}

/** Those of the `listed` policies that may judge the stack or its pods, with their bindings and parameters. */
export async function selectPolicies(
  source: Cluster,
  listed: readonly StoredObject[],
  own: readonly StackObject[],
  namespaces: Namespaces,
): Promise<Related> {
  const parts = [...listed.map(({ object }) => object), ...own.flatMap(({ manifest }) => manifest ?? [])];
  const all = boundPolicies(parts.filter(isPolicyPart));
  const requests = all.length > 0 ? own.flatMap(possibleRequests) : [];
  const selected = all.map(async (bound): Promise<Related> => {
    const judged = requests.filter((request) => mayJudge(bound, request, namespaces));
    if (judged.length === 0) return { objects: [], limitations: [] };
    const parameters = await readParameters(source, bound, judged);
    if (parameters.limitations.length > 0) return { objects: [], limitations: [lacksParameters(bound, namespaces)] };
    const objects = listed.filter(({ object }) => object === bound.policy || object === bound.binding);
    return { objects: [...objects, ...parameters.objects], limitations: dependsOnUser(bound, namespaces) };
  });
  return mergeRelated(await Promise.all(selected));
}

function boundPolicies(parts: Manifest[]): Bound[] {
  const byName = groupBy(parts, ({ kind, metadata }) => `${kind}Binding ${metadata.name}`);
  return parts.flatMap((binding) =>
    (byName.get(`${binding.kind} ${textAt(binding, "spec.policyName")}`) ?? []).map((policy) => ({ policy, binding })),
  );
}

function possibleRequests({ ref, address, live, manifest }: StackObject): AdmissionRequest[] {
  const pod = manifest && podOf(manifest);
  const operations = ["CREATE", "UPDATE", "DELETE"];
  return [
    { ref, resource: address.resource, operations, before: live, after: manifest },
    ...(pod ? [podRequest(pod)] : []),
  ];
}

export function podRequest(pod: Manifest): AdmissionRequest {
  return { ref: refOf(pod), resource: PODS, operations: ["CREATE"], after: pod };
}

/** For a sandbox that holds nothing but these manifests. */
export function policyLimitations(manifests: Manifest[], namespaces: Namespaces): Limitation[] {
  return boundPolicies(manifests.filter(isPolicyPart)).flatMap((bound) => {
    const kind = textAt(bound.policy, "spec.paramKind.kind");
    const name = textAt(bound.binding, "spec.paramRef.name");
    const isGiven =
      !kind || manifests.some((one) => one.kind === kind && (name ?? one.metadata.name) === one.metadata.name);
    return isGiven ? dependsOnUser(bound, namespaces) : lacksParameters(bound, namespaces);
  });
}

function lacksParameters(bound: Bound, namespaces: Namespaces): Limitation {
  const reason = `${describe(refOf(bound.policy))} judges it, and the rehearsal lacks its parameters`;
  return { reason, affects: (request) => mayJudge(bound, request, namespaces), excuses: isDenial };
}

/** The copy's user is an administrator, and not the one who deploys. */
function dependsOnUser(bound: Bound, namespaces: Namespaces): Limitation[] {
  if (!readsUser(bound.policy)) return [];
  return [
    {
      reason: `${describe(refOf(bound.policy))} judges it by who deploys`,
      affects: (request) => mayJudge(bound, request, namespaces),
      excuses: (problem) => isDenial(problem) && problem.policy === bound.policy.metadata.name,
      trustsAcceptance: !readsUser(withoutHarmlessConditions(bound.policy)),
    },
  ];
}

/**
 * Conditions that let the copy's user off no more easily than a deployer: they exempt others, or single out users by name,
 * as RBAC does, which a rehearsal takes for granted too.
 */
const HARMLESS_CONDITIONS = [
  /^request\.userInfo\.username(?:[=!]='(?!admin')[^']*'|in\[(?:'(?!admin')[^']*',?)*\])$/,
  /^!\('(?!system:masters'|system:authenticated')[^']*'inrequest\.userInfo\.groups\)$/,
  /^!request\.userInfo\.username\.startsWith\('system:[^']*'\)$/,
];

function withoutHarmlessConditions(policy: Manifest): Manifest {
  const rest = listAt(policy, "spec.matchConditions").filter((condition) => {
    const expression = (textAt(condition, "expression") ?? "").replace(/\s/g, "").replaceAll('"', "'");
    return !HARMLESS_CONDITIONS.some((pattern) => pattern.test(expression));
  });
  return withValue(policy, ["spec", "matchConditions"], rest);
}

export function readsUser(policy: Manifest): boolean {
  return /\b(?:userInfo|authorizer)\b/.test(stringifyJson(policy.spec ?? null));
}

async function readParameters(source: Cluster, { policy, binding }: Bound, judged: AdmissionRequest[]) {
  const [apiVersion = "", kind = ""] = ["apiVersion", "kind"].map((key) => textAt(policy, `spec.paramKind.${key}`));
  const resource = resourceNamed(await source.discovery(), groupKindOf({ apiVersion, kind }));
  const reference = dig(binding, "spec.paramRef");
  if (!resource || !reference) return { objects: [], limitations: [] };

  // With no namespace of their own, they are looked for in that of each request.
  const [name, given] = [textAt(reference, "name"), textAt(reference, "namespace")];
  const namespaces = resource.namespaced
    ? new Set(judged.flatMap(({ ref }) => given ?? ref.namespace ?? []))
    : [undefined];
  const reads = [...namespaces].map((namespace) =>
    name
      ? readNamed(source, [{ resource, namespace, name }], () => ({ affects: () => true }))
      : readAll(source, { resource, namespace }, () => true),
  );
  const { objects, limitations } = mergeRelated(await Promise.all(reads));
  const selected = objects.filter(({ object }) => selects(dig(reference, "selector"), object.metadata.labels));
  const definitions = await readDefinitions(source, [resource]);
  const converted = conversionLimitations(definitions.objects.map(({ object }) => object));
  return mergeRelated([definitions, { objects: selected, limitations: [...limitations, ...converted] }]);
}

/** One for each webhook configuration among the `live` objects, and for each that the deploy writes. */
export function webhookLimitations(
  { plans, graph, hooks }: ExecutablePlan,
  live: Manifest[],
  namespaces: Namespaces,
): Limitation[] {
  const early = new Set(hooks.filter(isBefore).map(({ object }) => object.key));
  const written = declaredPlans(plans.values()).filter(
    (plan) => isWritten(plan) && isWebhookConfiguration(plan.object.ref),
  );
  const standing = [...live, ...hooks.map(({ manifest }) => manifest)].filter(isWebhookConfiguration);
  return [
    ...standing.map((configuration) => webhookLimitation(configuration, namespaces)),
    ...written.map(({ future, object }) =>
      webhookLimitation(
        future,
        namespaces,
        ({ ref }) => !early.has(keyOf(ref)) && !precedes(graph, keyOf(ref), object.key),
      ),
    ),
  ];
}

/** `isThere` says whether the configuration is there by the time of a request. */
function webhookLimitation(
  configuration: Manifest,
  namespaces: Namespaces,
  isThere: Limitation["affects"] = () => true,
): Limitation {
  const mutates = configuration.kind.startsWith("Mutating");
  return {
    reason: `${describe(refOf(configuration))} has a say in it, and no webhook runs in a rehearsal`,
    affects: (request) => webhooksCalledFor(configuration, request, namespaces).length > 0 && isThere(request),
    // An operator's webhook may fill in what its CRD requires. No webhook is counted on to mend a built-in object.
    excuses: ({ code, object }) =>
      mutates && (code === "denied" || (code === "invalid-object" && object !== undefined && isCustom(object))),
  };
}
