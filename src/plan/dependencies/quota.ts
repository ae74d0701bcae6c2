/**
 * A dry run counts one object against a quota as it is today. This adds up the whole deploy: what fits only once others
 * have made room waits for them, and what cannot fit in any order is refused before anything is deleted for it.
 */
import type { ConnectedCluster } from "../../cluster/connected.ts";
import { isLimitRange } from "../../kinds/admission.ts";
import { runsToCompletion } from "../../kinds/job.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { mayEnd } from "../../kinds/pod.ts";
import { amountsOf, isQuota, QUOTAS } from "../../kinds/quota.ts";
import { groupBy } from "../../object/group.ts";
import { dig, equal } from "../../object/json.ts";
import { describe, groupKindOf, keyOf, type Manifest, namespaceKey } from "../../object/manifest.ts";
import { expectedAction } from "../decide/decision.ts";
import {
  type DecidedStack,
  type DeclaredPlan,
  declaredPlans,
  endStateOf,
  type Finding,
  inSameNamespace,
  isPostponed,
  isWritten,
  type LocatedObject,
  objectChanges,
  type ObjectPlan,
} from "../object-plan.ts";
import { listLocatedIn } from "../observe/list.ts";
import { edge, type Edge, type Graph, predecessorsOf, withFollowers } from "../order/graph.ts";
import { aboutPlan, explain, problemOf } from "../problems.ts";
import { budgetsOf, demandOf, isCreated, readDefaults, usesMore } from "./quota-sum.ts";

/**
 * The quotas of each namespace in which the deploy comes to use more of anything. A denial has the figures of one quota
 * alone, so where there are several and the deploy may make room, this also reads what gives the object its defaults.
 */
export async function readQuotas(cluster: ConnectedCluster, written: readonly ObjectPlan[]) {
  const consumers = declaredPlans(written).filter(usesMore);
  const quotas = await listLocatedIn(
    cluster,
    QUOTAS,
    new Set(consumers.flatMap(({ object }) => object.ref.namespace ?? [])),
  );
  const denied = (written.some(({ action }) => action !== "create") ? consumers : [])
    .filter((plan) => plan.denial?.quota && isCreated(plan))
    .filter(({ object }) => quotas.objects.filter((quota) => inSameNamespace(quota, object)).length > 1)
    .map(({ manifest }) => manifest);
  return { ...quotas, objects: [...quotas.objects, ...(await readDefaults(cluster.reader, denied, cluster.name))] };
}

/** What needs room waits for the quota to be raised, or for just those objects that make the room. */
export function orderRoomInQuotas(stack: DecidedStack): Edge[] {
  return budgetsOf(stack).flatMap(({ quota, waits }) =>
    waits.map(({ plan, on }) => {
      const why = `${describe(plan.object.ref)} fits ${describe(quota.ref)} only after ${describe(on.object.ref)}`;
      const until = on.type === "dropped" && !isQuota(on.object.ref) ? "gone" : "written";
      return edge(on.object.key, plan.object.key, why, { until, required: true });
    }),
  );
}

/**
 * The sum cannot be known where quotas may not be listed, or where a LimitRange's defaults change. Writes that begin with
 * a delete then go one at a time, and ahead of the rest, so that none takes the room which another has just been shown.
 */
export function orderUncertainSums(stack: DecidedStack, graph: Graph): Edge[] {
  const limited = new Set(objectChanges(stack, isQuota).map(({ ref }) => namespaceKey(ref)));
  const redefaulted = objectChanges(stack, isLimitRange).filter(({ before, after }) => before !== after);
  const uncertain = [
    ...stack.hiddenQuotas,
    ...redefaulted.map(({ ref }) => namespaceKey(ref)).filter((key) => limited.has(key)),
  ];
  const groups = rivalsIn(stack, new Set(uncertain));
  const heldUp = groups.length > 0 ? heldUpIn(stack, graph) : new Set();
  const deletesFirst = ({ action, object }: DeclaredPlan): boolean =>
    action === "replace" || (graph.edgesTo.get(object.key) ?? []).some(({ until }) => until === "gone");
  return groups.flatMap((rivals) => {
    const due = rivals.filter(({ object }) => !heldUp.has(object.key));
    const chain = due.filter(deletesFirst);
    return [...chain, ...due.filter((plan) => !deletesFirst(plan))].flatMap(({ object }, index) => {
      const first = chain[Math.min(index, chain.length) - 1]?.object;
      return first
        ? edge(first.key, object.key, `${describe(object.ref)} shares a quota with ${describe(first.ref)}`)
        : [];
    });
  });
}

/** The groups of writes in these namespaces that could take each other's room, since they are of one kind. */
function rivalsIn({ plans }: DecidedStack, namespaces: ReadonlySet<string>): DeclaredPlan[][] {
  const consumers = declaredPlans(namespaces.size > 0 ? plans.values() : []).filter(
    (plan) => namespaces.has(namespaceKey(plan.object.ref)) && isWritten(plan) && usesMore(plan),
  );
  const groups = groupBy(consumers, ({ object: { ref } }) => `${namespaceKey(ref)} ${groupKindOf(ref)}`);
  return [...groups.values()].filter((group) => group.length > 1);
}

/** The objects that wait for more than writes: for a value, or for something to be ready. */
function heldUpIn({ plans }: DecidedStack, graph: Graph): Set<string> {
  const waitsLong = ({ object }: DeclaredPlan) =>
    graph.edgesTo.get(object.key)?.some(({ until }) => until === "ready" || until === "available");
  const heldUp = declaredPlans(plans.values()).filter((plan) => isPostponed(plan) || waitsLong(plan));
  return withFollowers(
    graph,
    heldUp.map(({ object }) => object.key),
  );
}

/**
 * Until a controller has counted a quota's use, it may refuse anything, so it is written after its neighbours. Workloads
 * are the exception: their pods are tried again, and must not get in ahead of the limit, nor of a bare Pod.
 */
export function orderQuotasLast(stack: DecidedStack, graph: Graph): Edge[] {
  const quotas = objectChanges(stack, isQuota);
  if (quotas.length === 0) return [];
  const declared = declaredPlans(stack.plans.values());
  const heldUp = heldUpIn(stack, graph);
  const written = groupBy(
    declared.filter(isWritten).map(({ object }) => object),
    ({ ref }) => namespaceKey(ref),
  );
  const deletedEarly = new Set(
    quotas.flatMap(({ ref, after }) => (!after && graph.awaited.has(keyOf(ref)) ? namespaceKey(ref) : [])),
  );

  return quotas.flatMap(({ ref }) => {
    const [key, why] = [keyOf(ref), `${describe(ref)} counts them`];
    const neighbours = (written.get(namespaceKey(ref)) ?? []).filter((object) => object.key !== key);
    const templateOf = (object: LocatedObject) => kindOf(object.ref).podTemplate;
    const workloads = neighbours.filter((object) => templateOf(object)?.length);
    const pods = neighbours.filter((object) => templateOf(object)?.length === 0 && !heldUp.has(object.key));
    const podsFirst = pods.flatMap((pod) => workloads.map((workload) => edge(pod.key, workload.key, why)));
    const plan = stack.plans.get(key);
    if (plan?.type !== "declared" || !isWritten(plan)) return podsFirst;
    const followers = heldUp.has(key) ? [] : workloads;
    // What is held up may be waiting for one of those workloads to run, though nothing says so.
    const before = neighbours.filter((object) => followers.length === 0 || !heldUp.has(object.key));
    // Where an old quota is deleted to make room, no failure of a neighbour may leave the namespace without any.
    const isSuccessor = deletedEarly.has(namespaceKey(ref));
    return [
      ...podsFirst,
      ...followers.map((workload) => edge(key, workload.key, why)),
      ...before.map((object) => edge(object.key, key, why, { until: isSuccessor ? "attempted" : "written" })),
    ];
  });
}

export function checkQuotas(stack: DecidedStack, graph: Graph): Finding[] {
  const budgets = budgetsOf(stack);
  const soFar = { ...stack, plans: new Map([...stack.earlier, ...stack.plans]) };
  const sums = budgets.flatMap(({ quota, waiting, over }) =>
    waiting.flatMap((plan): Finding[] => {
      const { key, ref } = plan.object;
      const resource = over.get(plan);
      if (!resource && budgets.some((other) => other.over.has(plan))) return [];
      if (!resource) return [{ key, unverified: "it fits its quota only once the same deploy has made room" }];
      if (earlierWorkloads(stack, plan, quota.before).some((other) => other.object.live || mayEnd(endStateOf(other))))
        return [];
      const doing = expectedAction(plan) === "update" ? "update" : "create";
      // The server names the first quota that is full today, which may be one that the deploy frees.
      if (plan.denial?.quota?.name === quota.ref.name && resource in plan.denial.quota.requested)
        return explain(aboutPlan(plan), plan.denial, doing).map((problem) => ({ problem }));
      const message = `${describe(ref)} does not fit ${describe(quota.ref)}: together, the objects of this deploy need more ${resource} than it has left. Raise the quota, or ask for less.`;
      return [
        problemOf(plan, "denied", message),
        { key, unverified: "its dry run counted it alone against its quota" },
      ];
    }),
  );
  const unverified = "you may not list its namespace's quotas, and a dry run counts one object at a time";
  const unsummed = rivalsIn(soFar, stack.hiddenQuotas).flatMap((rivals) =>
    rivals.map(({ object }) => ({ key: object.key, unverified })),
  );
  const uncounted = (stack.earlier.size > 0 ? budgets : []).flatMap(({ quota }) =>
    declaredPlans(stack.plans.values())
      .filter((plan) => isWritten(plan) && namespaceKey(plan.object.ref) === namespaceKey(quota.ref))
      .flatMap((plan) =>
        earlierWorkloads(stack, plan, quota.before).map(({ object }) => ({
          key: plan.object.key,
          unverified: `it shares ${describe(quota.ref)} with ${describe(object.ref)}, whose pods may come or go first`,
        })),
      ),
  );
  return [...sums, ...checkNewLimits(soFar, graph), ...unsummed, ...uncounted];
}

/** For a Pod that a quota limits: the earlier writes whose pods start or end in their own time. A hook's have ended. */
function earlierWorkloads({ earlier }: DecidedStack, plan: DeclaredPlan, quota: Manifest | undefined): ObjectPlan[] {
  if (kindOf(plan.object.ref).podTemplate?.length !== 0) return [];
  const limits = amountsOf(dig(quota, "status.hard"));
  if (![...demandOf(plan, quota).needs].some(([resource, amount]) => amount > 0 && limits.has(resource))) return [];
  const isUnsettled = (other: ObjectPlan): boolean => {
    const { ref, live } = other.object;
    if (runsToCompletion(ref) && (other.type === "declared" ? other.object.declared.hook : !live)) return false;
    return Boolean(kindOf(ref).podTemplate?.length) || mayEnd(endStateOf(other));
  };
  return [...earlier.values()].filter(
    (other) => isWritten(other) && inSameNamespace(other.object, plan.object) && isUnsettled(other),
  );
}

/** What has to be written after a new or changed quota is judged by limits that its dry run did not see. */
function checkNewLimits({ plans }: DecidedStack, graph: Graph): Finding[] {
  const written = declaredPlans(plans.values()).filter(isWritten);
  const changed = written.filter(({ object, future }) => isQuota(object.ref) && !equal(object.live?.spec, future.spec));
  const byNamespace = groupBy(changed.length > 0 ? written : [], ({ object }) => namespaceKey(object.ref));
  return changed.flatMap(({ object: quota, future }) => {
    const limits = amountsOf(dig(future, "spec.hard"));
    const earlier = predecessorsOf(graph, quota.key);
    return (byNamespace.get(namespaceKey(quota.ref)) ?? [])
      .filter((plan) => plan.object !== quota && !earlier.has(plan.object.key))
      .filter((plan) => [...demandOf(plan, future).needs.keys()].some((resource) => limits.has(resource)))
      .map(({ object: { key } }) => ({ key, unverified: `${describe(quota.ref)}, which counts it, is written first` }));
  });
}
