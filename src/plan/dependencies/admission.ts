/**
 * Pod security, LimitRanges and admission policies are set by objects, which the same deploy may change. What they judge
 * is written after that change. Its dry run saw the old rules, so it is unverified; and a denial that no change of the
 * deploy can lift is a problem.
 */
import type { ConnectedCluster } from "../../cluster/connected.ts";
import {
  type AdmissionChange,
  admissionChanges,
  type AdmissionRequest,
  changedLabels,
  isLimitRange,
  isPolicyPart,
  isWebhookConfiguration,
} from "../../kinds/admission.ts";
import { definitionName, DEFINITIONS } from "../../kinds/custom-resource.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { isInEveryNamespace, isNamespace, namespaceRef } from "../../kinds/namespace.ts";
import { groupBy } from "../../object/group.ts";
import { describe, groupKindOf, keyInCluster, keyOf, namespaceKey, refOf } from "../../object/manifest.ts";
import { RECORD_LABEL } from "../../state/location.ts";
import { stateWrites } from "../../state/store.ts";
import { expectedAction } from "../decide/decision.ts";
import { needsBehind } from "../decide/deferral.ts";
import {
  actionOf,
  type DecidedStack,
  declaredPlans,
  endStateOf,
  type Finding,
  isWritten,
  type LocatedObject,
  objectChanges,
  type ObjectPlan,
  planAt,
  planBeside,
} from "../object-plan.ts";
import { listLocated } from "../observe/list.ts";
import { edge, type Edge, type Graph, precedes } from "../order/graph.ts";
import { aboutPlan, explain, problemAbout, problemOf } from "../problems.ts";
import { earlierWebhookChanges, isByWebhook } from "./webhooks.ts";

/** The cluster's policies and their bindings, and its webhooks if a Namespace's labels change. */
export async function readAdmission(
  cluster: ConnectedCluster,
  written: readonly ObjectPlan[],
): Promise<LocatedObject[]> {
  if (written.length < 2) return [];
  const relabels = written.some(
    (plan) => isNamespace(plan.object.ref) && changedLabels(plan.object.live, endStateOf(plan)).length > 0,
  );
  const served = cluster.discovery.resources.filter(
    (resource) => isPolicyPart(resource) || (relabels && isWebhookConfiguration(resource)),
  );
  const lists = [...groupBy(served, groupKindOf).values()].map(([resource]) =>
    listLocated(cluster.reader, { resource }, cluster.name),
  );
  return (await Promise.all(lists)).flatMap((list) => list ?? []);
}

export function orderAdmission(stack: DecidedStack): Edge[] {
  const changes = changesIn(stack);
  const isAhead = ({ rulePlan }: (typeof changes)[number]): boolean => stack.plans.has(rulePlan.object.key);
  const parameters = changes.filter(isAhead).flatMap(({ rulePlan, neededBy: bindings = [] }) =>
    bindings.flatMap((binding) => {
      const other = planBeside(stack, rulePlan, binding);
      const why = `${describe(binding)} needs ${describe(rulePlan.object.ref)}`;
      return rulePlan.type === "declared" && other?.type === "declared"
        ? edge(rulePlan.object.key, other.object.key, why)
        : [];
    }),
  );
  const judged = requestsIn(stack, changes).flatMap(({ plan, ruleChanges }) =>
    ruleChanges
      .filter(isAhead)
      // What is dropped is deleted after every write, unless it stands in one's way, or may once its other parts change.
      .filter((change) => change.rulePlan.type === "declared" || change.mayLift || mayTighten(change, ruleChanges))
      .map(({ rulePlan }) => {
        const why = `${describe(plan.object.ref)} is judged by ${describe(rulePlan.object.ref)}`;
        return edge(rulePlan.object.key, plan.object.key, why, { until: "enforced" });
      }),
  );
  return [...parameters, ...judged, ...orderDefaults(stack)];
}

/** Whether a dropped policy or binding would judge by parts that change. One whose place another binding takes stays on. */
function mayTighten({ by, policy }: AdmissionChange, all: ReturnType<typeof changesIn>): boolean {
  const declared = all.filter((other) => policy && other.policy === policy && other.rulePlan.type === "declared");
  return declared.length > 0 && !declared.some((other) => other.by.kind === by.kind);
}

/** A workload's pods get their defaults from the LimitRanges that are there when they are made. */
function orderDefaults({ plans }: DecidedStack): Edge[] {
  const declared = declaredPlans(plans.values());
  const limitRanges = declared.filter((plan) => isLimitRange(plan.object.ref) && isWritten(plan));
  const byNamespace = groupBy(limitRanges, ({ object }) => namespaceKey(object.ref));
  return (limitRanges.length > 0 ? declared : [])
    .filter(({ object }) => kindOf(object.ref).podTemplate)
    .flatMap(({ object: { key, ref } }) =>
      (byNamespace.get(namespaceKey(ref)) ?? []).map(({ object }) =>
        edge(object.key, key, `${describe(ref)} gets defaults from ${describe(object.ref)}`),
      ),
    );
}

export function checkAdmission(stack: DecidedStack, graph: Graph): Finding[] {
  return requestsIn(stack, changesIn(stack)).flatMap(({ plan, denials, ruleChanges }): Finding[] => {
    const { key, ref } = plan.object;
    const isBefore = ({ object }: ObjectPlan): boolean =>
      stack.earlier.has(object.key) || precedes(graph, object.key, key);
    const needs = changedNeeds(stack, plan);

    const verdicts = denials.flatMap(({ status, doing }): Finding[] => {
      const behind = plan.type === "declared" ? needsBehind(plan.manifest, status) : [];
      const liftedBy = [
        ...ruleChanges.filter(({ explains }) => explains(status)).map(({ rulePlan }) => rulePlan),
        ...needs.filter((other) => behind.some((need) => keyInCluster(ref.cluster, need) === other.object.key)),
        ...(isByWebhook(status) ? earlierWebhookChanges(stack, plan) : []),
      ].find(isBefore);
      if (!liftedBy) return explain(aboutPlan(plan), status, doing).map((problem) => ({ problem }));
      return [{ key, unverified: `the cluster refuses it today, but ${whatHappensTo(liftedBy)} first` }];
    });

    const judge = ruleChanges.find(({ rulePlan, by }) => {
      const isGone =
        graph.awaited.has(rulePlan.object.key) || (stack.earlier.has(rulePlan.object.key) && !isPolicyPart(by));
      const isInForce = rulePlan.type === "declared" || (plan.type === "declared" && isGone);
      return isInForce && !precedes(graph, key, rulePlan.object.key);
    });
    // Admission copies from what it looks up, as a pod's priority from its class.
    const [lookedUp] =
      plan.action === "create" || plan.action === "replace" ? changedNeeds(stack, plan, { copiedFrom: true }) : [];
    const cause = judge?.rulePlan ?? lookedUp;
    return [
      ...verdicts,
      ...(verdicts.some((one) => "problem" in one) ? [] : checkDeletedNeeds(stack, plan)),
      ...(cause
        ? [
            {
              key,
              unverified: `${describe(cause.object.ref)}, which bears on its admission, changes in the same deploy`,
            },
          ]
        : []),
    ];
  });
}

/** No dry run can tell what a policy of this deploy will say to the record, and a no would stop every later apply. */
export function checkPoliciesOverState(stack: DecidedStack): Finding[] {
  const changes = changesIn(stack).filter(
    ({ by, rulePlan }) => isPolicyPart(by) && !by.cluster && rulePlan.type === "declared",
  );
  return stateWrites(stack.stack, true).flatMap(({ purpose, at, body }) => {
    const request = { ref: refOf(body), resource: at.resource, operations: ["CREATE", "UPDATE"], after: body };
    const rulePlan = changes.find((change) => change.judges(request, false))?.rulePlan;
    if (!rulePlan) return [];
    const message = `${describe(rulePlan.object.ref)} will also judge the stack's ${purpose}, ${describe(request.ref)}. If it denies that, no later apply can start. To exempt it, select only objects without the label ${RECORD_LABEL}.`;
    return { warning: problemAbout(aboutPlan(rulePlan), "policy-judges-record", message) };
  });
}

/** The server creates nothing without its Namespace, its CRD, or what admission copies from, such as a pod's account. */
function checkDeletedNeeds({ earlier }: DecidedStack, plan: ObjectPlan): Finding[] {
  if (earlier.size === 0 || plan.type === "dropped" || !operationsOf(plan).includes("CREATE")) return [];
  const { ref, resource } = plan.object;
  const needs = [
    ...(ref.namespace ? [namespaceRef(ref.namespace)] : []),
    { ...DEFINITIONS, name: definitionName(resource) },
    ...(kindOf(ref).needs?.(plan.manifest) ?? []).filter((need) => need.checkedAt?.length && !isInEveryNamespace(need)),
  ];
  return needs
    .filter((need) => earlier.get(keyInCluster(ref.cluster, need))?.action === "delete")
    .map((need) =>
      problemOf(
        plan,
        "denied",
        `${describe(ref)} needs ${describe(need)}, which the same deploy has deleted by then. Keep that object, or have a hook make it for the same event.`,
      ),
    );
}

function whatHappensTo(plan: ObjectPlan): string {
  const verb = plan.action === "create" ? "creates" : plan.action === "delete" ? "deletes" : "changes";
  return `the same deploy ${verb} ${describe(plan.object.ref)}`;
}

/** The plans of the objects that admission looks up for this one, where the deploy changes them. */
function changedNeeds(stack: DecidedStack, plan: ObjectPlan, { copiedFrom = false } = {}): ObjectPlan[] {
  const needs = plan.type === "declared" ? (kindOf(plan.manifest).needs?.(plan.manifest) ?? []) : [];
  return needs
    .filter(({ checkedAt }) => checkedAt && (!copiedFrom || checkedAt.length > 0))
    .flatMap((need) => planAt(stack, keyInCluster(plan.object.ref.cluster, need)) ?? [])
    .filter((other) => other.type === "declared" && actionOf(other) !== "unchanged");
}

/** Each change to admission, with the plan of the object that makes it. */
function changesIn(stack: DecidedStack) {
  if (![...stack.plans.values()].some(isWritten)) return [];
  const byCluster = groupBy(
    objectChanges(stack, () => true),
    ({ ref }) => ref.cluster,
  );
  return [...byCluster.values()].flatMap(admissionChanges).flatMap((change) => {
    const rulePlan = planAt(stack, keyOf(change.by));
    return rulePlan ? { ...change, rulePlan } : [];
  });
}

/** Each object that is written, with today's denials of it and the changes to admission that bear on it. */
function requestsIn({ plans, deleteRefusals }: DecidedStack, changes: ReturnType<typeof changesIn>) {
  const byScope = groupBy(changes, ({ by, namespace }) => namespaceKey({ cluster: by.cluster, namespace }));
  return [...plans.values()].filter(isWritten).map((plan) => {
    const { key, ref, address, live } = plan.object;
    const action = plan.type === "dropped" ? "delete" : expectedAction(plan);
    const denial = plan.type === "declared" && plan.denial?.category !== "quota-exceeded" ? plan.denial : undefined;
    const deleteRefusal = deleteRefusals.get(key);
    const denials = [
      ...(denial ? [{ status: denial, doing: action === "create" || action === "replace" ? "create" : "update" }] : []),
      ...(deleteRefusal ? [{ status: deleteRefusal, doing: "delete" }] : []),
    ];
    const request: AdmissionRequest = {
      ref,
      resource: address.resource,
      operations: operationsOf(plan),
      before: live,
      after: endStateOf(plan),
    };
    const scopes = new Set([namespaceKey(ref), namespaceKey({ cluster: ref.cluster })]);
    const ruleChanges = [...scopes]
      .flatMap((scope) => byScope.get(scope) ?? [])
      .flatMap((change) => {
        const mayLift = denials.some(({ status }) => change.explains(status));
        const isConcerned = change.rulePlan !== plan && change.judges(request, mayLift);
        return isConcerned ? { ...change, mayLift } : [];
      });
    return { plan, denials, ruleChanges };
  });
}

/** The requests that a write comes to, as admission names them. */
export function operationsOf(plan: ObjectPlan): readonly string[] {
  return OPERATIONS[plan.type === "dropped" ? "delete" : expectedAction(plan)];
}

export const OPERATIONS = {
  create: ["CREATE"],
  update: ["UPDATE"],
  unchanged: ["UPDATE"],
  replace: ["DELETE", "CREATE"],
  delete: ["DELETE"],
} as const;
