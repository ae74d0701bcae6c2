/** Builds what the first two stages would give, so that order rules and checks are tested with no server. */
import { keyOf, refOf } from "../../src/object/manifest.ts";
import { secretsOf } from "../../src/object/secrets.ts";
import { changesOf } from "../../src/plan/change.ts";
import { check, checkHooks } from "../../src/plan/checks/check.ts";
import { uncompared } from "../../src/plan/decide/decision.ts";
import { order } from "../../src/plan/order/order.ts";
import { afterPreHooks, deletionOf } from "../../src/plan/releases/release-plan.ts";

const RBAC = "rbac.authorization.k8s.io/v1";
const ADMISSION = "admissionregistration.k8s.io/v1";
const API_VERSIONS = {
  Deployment: "apps/v1",
  Job: "batch/v1",
  Role: RBAC,
  ValidatingWebhookConfiguration: ADMISSION,
  RoleBinding: RBAC,
  ClusterRole: RBAC,
  CustomResourceDefinition: "apiextensions.k8s.io/v1",
  Widget: "example.com/v1",
  ValidatingAdmissionPolicy: ADMISSION,
  ValidatingAdmissionPolicyBinding: ADMISSION,
};

/** A manifest in the namespace `shop`, unless its kind has none. */
export function manifest(kind, name, body = {}, metadata = {}) {
  const apiVersion = API_VERSIONS[kind] ?? "v1";
  const namespace =
    ["Namespace", "ClusterRole", "CustomResourceDefinition"].includes(kind) || apiVersion === ADMISSION
      ? undefined
      : "shop";
  return { apiVersion, kind, metadata: { name, namespace, uid: `uid-${name}`, ...metadata }, ...body };
}

function located(object, live) {
  const ref = refOf(object);
  const resource = { apiVersion: ref.apiVersion, kind: ref.kind, plural: `${ref.kind.toLowerCase()}s` };
  return { key: keyOf(ref), ref, address: { resource, namespace: ref.namespace, name: ref.name }, resource, live };
}

function declared(action, live, future, more = {}) {
  return {
    type: "declared",
    action,
    ...(action !== "unchanged" && { write: { method: "apply", body: future }, reason: "the server says so" }),
    ...uncompared(future, true),
    object: { ...located(future, live), manifest: future, declared: { manifest: future, origin: { file: "a.yaml" } } },
    manifest: future,
    secrets: secretsOf([], [], []),
    ownership: live && { whose: "ours" },
    harms: new Map(),
    unknowns: [],
    blockers: [],
    problems: [],
    ...more,
  };
}

export const create = (future, more) => declared("create", undefined, future, more);
export const update = (live, future, more) => declared("update", live, future, more);
export const replace = (live, future, more) => declared("replace", live, future, more);
export const unchanged = (live) => declared("unchanged", live, live);
export const drop = (live) => ({ type: "dropped", action: "delete", object: located(live, live), harms: new Map() });

/** One run of a hook, with the plan of its write. `isDeleted` stands for the policy `hook-succeeded`. */
export function hook(event, plan, { isDeleted = false, release = "shop" } = {}) {
  const { object, unverified } = plan;
  object.declared.hook = { events: [event], deletePolicies: isDeleted ? ["hook-succeeded"] : [] };
  return {
    event,
    release,
    object,
    plan,
    cleanup: isDeleted ? deletionOf(object) : undefined,
    unverified,
    findings: [],
  };
}

/** Orders and checks these plans. `others` are live objects that are not the stack's, and `after` has pairs of plans. */
export function judge(plans, { others = [], after = [], hooks = [], ...more } = {}) {
  const waits = new Map();
  for (const [later, first] of after)
    waits.set(later.object.declared, [...(waits.get(later.object.declared) ?? []), first.object.declared]);
  const read = {
    stack: { namespace: "home", name: "shop" },
    flags: {},
    isDestroy: false,
    links: { inputs: new Map(), after: waits, reads: [] },
    plans: new Map(plans.map((plan) => [plan.object.key, plan])),
    earlier: new Map(),
    untargeted: [],
    related: [...others.map((live) => located(live, live)), ...[...plans, ...hooks].map(({ object }) => object)],
    hiddenHolders: new Set(),
    hiddenQuotas: new Set(),
    deleteRefusals: new Map(),
    podRefusals: new Map(),
    deployers: [],
    recorded: 1000,
    isNew: false,
    lacksNamespace: false,
    ...more,
  };
  const stack = afterPreHooks(read, hooks);
  const graph = order(stack);
  const runs = checkHooks(read, hooks);
  const findings = [...check(stack, graph), ...runs.flatMap((run) => run.findings)];
  const changes = changesOf(stack, graph, findings);
  const nameOf = (key) => stack.plans.get(key).object.ref.name;
  return {
    stack,
    graph,
    changes,
    /** Each as `first > then`. */
    edges: [...graph.edgesTo.values()].flat().map(({ first, then }) => `${nameOf(first)} > ${nameOf(then)}`),
    problems: findings.flatMap(({ problem }) => problem ?? []),
    /** Each as `code name`. */
    refusals: findings.flatMap(({ problem }) => (problem ? `${problem.code} ${problem.object?.name}` : [])),
    unverified: [
      ...changes.filter(({ verified }) => !verified).map(({ name }) => name),
      ...runs.filter((run) => run.unverified).map(({ event, object }) => `${event} ${object.ref.name}`),
    ],
  };
}
