/**
 * A dry run counts one object against a quota as it is today. This adds up the whole deploy: what fits only once others
 * have made room waits for them, and what cannot fit in any order is refused before anything is deleted for it.
 */
import type { ApiStatus } from "../../cluster/cluster.ts";
import type { ClusterReader, ConnectedCluster } from "../../cluster/connected.ts";
import { ifAllowed } from "../../cluster/status.ts";
import { givesDefaults, sourcesOfDefaults, withDefaults } from "../../kinds/admission-defaults.ts";
import { isLimitRange, type ObjectChange } from "../../kinds/admission.ts";
import { runsToCompletion } from "../../kinds/job.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { mayEnd } from "../../kinds/pod.ts";
import {
  type Amounts,
  amountsOf,
  isMeasured,
  isQuota,
  narrowestQuotaOver,
  QUOTAS,
  usageOf,
} from "../../kinds/quota.ts";
import { groupBy } from "../../object/group.ts";
import { dig, entries, equal, type JsonObject } from "../../object/json.ts";
import {
  describe,
  groupKindOf,
  keyOf,
  type Manifest,
  namespaceKey,
  type ObjectRef,
  toRef,
} from "../../object/manifest.ts";
import { SECRETS } from "../../state/location.ts";
import { type DecideInput, expectedAction } from "../decide/decision.ts";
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
import { listLocated, listLocatedIn } from "../observe/list.ts";
import { edge, type Edge, type Graph, predecessorsOf, withFollowers } from "../order/graph.ts";
import { aboutPlan, explain, problemOf } from "../problems.ts";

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

async function readDefaults(reader: ClusterReader, objects: Manifest[], cluster?: string): Promise<LocatedObject[]> {
  const places = groupBy(objects.flatMap(sourcesOfDefaults), (place) => `${place.resource.kind} ${place.namespace}`);
  const lists = await Promise.all([...places.values()].map(([place]) => listLocated(reader, place, cluster)));
  return lists.flatMap((list) => list ?? []);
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
    return [
      ...podsFirst,
      ...followers.map((workload) => edge(key, workload.key, why)),
      ...before.map((object) => edge(object.key, key, why)),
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

/** Whether an object that a quota denies would fit every quota once those that are `leaving` are gone. */
export async function fitsOnceFreed(...question: Parameters<typeof refusalOnceFreed>): Promise<boolean> {
  return !(await refusalOnceFreed(...question));
}

/**
 * What is left of a refusal once those that are `leaving` are gone. The server stops at the first quota that is full, so
 * the others are added up here. The write is an update if there is a `live` object and that is not leaving.
 */
export async function refusalOnceFreed(
  { cluster: { reader }, resource, live }: Pick<DecideInput, "cluster" | "resource" | "live">,
  refusal: ApiStatus,
  body: Manifest,
  leaving: readonly Pick<LocatedObject, "live" | "address">[],
): Promise<ApiStatus | undefined> {
  const denied = refusal.quota;
  if (!denied) return refusal;
  // One object may make way in several quotas, and gives its room back once.
  const gone = [...new Map(leaving.map((one) => [one.live?.metadata.uid, one])).values()];
  const updated = gone.some((one) => one.live?.metadata.uid === live?.metadata.uid) ? undefined : live;
  const { quotas, object } = await readQuotasOver(reader, denied.name, body, !updated);
  const [obstacle] = quotas.flatMap((quota): ApiStatus[] => {
    const isNamed = quota.metadata.name === denied.name;
    const figures = (part: "hard" | "used"): Amounts =>
      new Map([...amountsOf(dig(quota, `status.${part}`)), ...amountsOf(isNamed ? denied[part] : {})]);
    const [hard, used] = [figures("hard"), figures("used")];
    const before = usageOf(updated, resource, quota);
    const after = usageWith(denied, usageOf(object, resource, quota), quota, before);
    const freed = gone.map((one) => usageOf(one.live, one.address.resource, quota));
    const short = [...hard.keys()].find((name) => {
      const needed = sumOf([after], name) - sumOf([before], name);
      return needed > 0 && !fits(needed, sumOf([hard, ...freed], name) - sumOf([used], name));
    });
    if (!short) return [];
    const message = `it needs more ${short} than ResourceQuota ${quota.metadata.name} has left, even once the deploy has made room`;
    return [isNamed && short in denied.requested ? refusal : { ...refusal, message }];
  });
  return obstacle;
}

/** The quotas beside an object, with the one of this `name` that has denied it, and the object as those count it. */
export async function readQuotasOver(reader: ClusterReader, name: string | undefined, body: Manifest, isNew: boolean) {
  const listed = (await ifAllowed(reader.list({ resource: QUOTAS, namespace: body.metadata.namespace }))) ?? [];
  const isListed = listed.some(({ metadata }) => metadata.name === name);
  const quotas = !name || isListed ? listed : [narrowestQuotaOver(body, name), ...listed];
  if (!isNew || quotas.every(({ metadata }) => metadata.name === name)) return { quotas, object: body };
  const sources = (await readDefaults(reader, [body])).flatMap(({ live }) => live ?? []);
  return { quotas, object: withDefaults(body, sources) };
}

/** An object's `usage` of a quota, with the server's own figures in place of Leadline's. Those are on top of `before`. */
export function usageWith(denied: ApiStatus["quota"], usage: Amounts, quota?: Manifest, before = NOTHING): Amounts {
  if (!denied || (usage.size === 0 && denied.name !== quota?.metadata.name)) return usage;
  const told = [...amountsOf(denied.requested)].map(([name, more]) => [name, more + sumOf([before], name)] as const);
  return new Map([...usage, ...told]);
}

function isCreated(plan: ObjectPlan): boolean {
  return plan.type === "declared" && ["create", "replace"].includes(expectedAction(plan));
}

function usesMore(plan: DeclaredPlan): boolean {
  if (plan.action === "update" && !isMeasured(plan.object.resource)) return false;
  return [...demandOf(plan).needs.values()].some((amount) => amount > 0);
}

/** What a write `needs` free at its turn, and the `net` change in use afterwards, which a delete makes negative. */
function demandOf(plan: ObjectPlan, quota?: Manifest, defaults: Manifest[] = []): { needs: Amounts; net: Amounts } {
  const { live, address } = plan.object;
  const before = usageOf(live, address.resource, quota);
  const isNew = isCreated(plan);
  const denied = plan.type === "declared" ? plan.denial?.quota : undefined;
  const isUnseen = isNew && denied && "write" in plan && defaults.length > 0;
  const object = isUnseen ? withDefaults(plan.write.body, defaults, plan.future) : endStateOf(plan);
  const after = usageWith(denied, usageOf(object, address.resource, quota), quota, isNew ? NOTHING : before);
  const resources = [...new Set([...before.keys(), ...after.keys()])];
  const net = new Map(
    resources.map((resource) => [resource, (after.get(resource) ?? 0) - (before.get(resource) ?? 0)]),
  );
  return { needs: isNew ? after : new Map([...net].filter(([, amount]) => amount > 0)), net };
}

/**
 * Adds up a stack together with the others of its project. The `earlier` ones are done by its turn. Those `beside` it run at
 * the same time, so their use counts in any case, and the room that they free may come too late.
 */
export function checkSharedQuotas(
  stack: DecidedStack,
  earlier: readonly DecidedStack[],
  beside: readonly DecidedStack[],
): Finding[] {
  const consumers = declaredPlans(stack.plans.values()).filter((plan) => isWritten(plan) && usesMore(plan));
  if (consumers.length === 0) return [];
  const writes = [...earlier, ...beside].flatMap((other) =>
    [...other.plans.values()]
      .filter((plan) => isWritten(plan) && !plan.object.ref.cluster && !stack.plans.has(plan.object.key))
      .map((plan) => ({ plan, other, isEarlier: earlier.includes(other) })),
  );
  const byPlace = groupBy(writes, ({ plan }) => namespaceKey(plan.object.ref));
  const quotaWrites = writes.filter(({ plan }) => isQuota(plan.object.ref));

  /** What the other stacks add to a quota's use. */
  const sharesOf = (ref: ObjectRef, quota: Manifest) => [
    ...(byPlace.get(namespaceKey(ref)) ?? []).map((write) => ({ ...write, net: demandOf(write.plan, quota).net })),
    ...[...earlier, ...beside].map((other) => ({ other, isEarlier: true, net: recordIn(other, ref, quota) })),
  ];
  const atTurn = (isWorstCase: boolean) => (today: ReadonlyMap<string, ObjectChange>) => {
    const quotas = new Map(today);
    for (const { plan, isEarlier } of quotaWrites) {
      const { key, ref, live } = plan.object;
      const next = endStateOf(plan);
      const before = next && { ...next, status: { hard: dig(next, "spec.hard"), used: dig(live, "status.used") } };
      quotas.set(key, isEarlier ? { ref, before, after: before } : { ref });
    }
    return [...quotas.values()].flatMap(({ ref, before: live, after }) => {
      if (!live) return [];
      const used = new Map(amountsOf(dig(live, "status.used")));
      for (const { net, isEarlier } of sharesOf(ref, live))
        for (const [name, amount] of net)
          if (amount > 0 || isEarlier || !isWorstCase) used.set(name, sumOf([used], name) + amount);
      const before = { ...live, status: { hard: dig(live, "status.hard"), used: Object.fromEntries(used) } };
      return { ref, before, after: after === live ? before : after };
    });
  };

  const refusals = budgetsOf(stack, atTurn(false)).flatMap(({ quota: { ref, before }, over }) =>
    [...over].flatMap(([plan, resource]) => {
      const causes = [
        ...(before ? sharesOf(ref, before) : []).filter(({ net }) => sumOf([net], resource) > 0),
        ...quotaWrites.filter((write) => write.plan.object.key === keyOf(ref)),
      ];
      const names = [...new Set(causes.map(({ other }) => other.stack.name))];
      const message = `${describe(plan.object.ref)} does not fit ${describe(ref)}: together with the ${names.length > 1 ? "stacks" : "stack"} ${names.join(", ")}, this stack needs more ${resource} than it has left. Raise the quota, or ask for less.`;
      return names.length > 0 ? problemOf(plan, "denied", message) : [];
    }),
  );
  const waitsAnyway = new Set(budgetsOf(stack).flatMap((budget) => budget.waiting));
  const waiting = budgetsOf(stack, atTurn(true)).flatMap((budget) =>
    budget.waiting.filter((plan) => !waitsAnyway.has(plan)),
  );
  const unsummed = consumers.filter(
    ({ object: { ref } }) =>
      stack.hiddenQuotas.has(namespaceKey(ref)) &&
      byPlace
        .get(namespaceKey(ref))
        ?.some(({ plan }) => plan.type === "declared" && plan.object.ref.kind === ref.kind && usesMore(plan)),
  );
  return [
    ...refusals,
    ...waiting.map(({ object: { key } }) => ({
      key,
      unverified: "other stacks of the project may take its room in a quota",
    })),
    ...unsummed.map(({ object: { key } }) => ({
      key,
      unverified: "you may not list the quotas that it shares with another stack",
    })),
  ];
}

/** The first apply writes the record's Secret ahead of everything else. */
function recordIn({ isNew, stack }: DecidedStack, ref: ObjectRef, quota: Manifest): Amounts {
  const holdsRecord = isNew && !ref.cluster && ref.namespace === stack.namespace;
  return holdsRecord ? usageOf({ ...SECRETS, metadata: { ...ref } }, SECRETS, quota) : NOTHING;
}

/** The sum for each quota that is in force at the stack's turn. By default those are today's. */
function budgetsOf(stack: DecidedStack, atTurn = (today: ReadonlyMap<string, ObjectChange>) => [...today.values()]) {
  const written = [...stack.plans.values()].filter(isWritten);
  const quotas = new Map(objectChanges(stack, isQuota).map((quota) => [keyOf(quota.ref), quota]));
  // A user who may not list quotas still learns of one from its denial.
  for (const { denial, object, future } of declaredPlans(written)) {
    if (!denial?.quota) continue;
    const { name, hard, used } = denial.quota;
    const ref = toRef({ ...object.ref, ...QUOTAS, name });
    const known = quotas.get(keyOf(ref));
    const figures = (part: string, given: JsonObject) => ({
      ...given,
      ...Object.fromEntries(entries(dig(known?.before, `status.${part}`))),
    });
    const status = { hard: figures("hard", hard), used: figures("used", used) };
    const before = { ...(known?.before ?? narrowestQuotaOver(future, name)), status };
    quotas.set(keyOf(ref), { ref, before, after: !known || known.after === known.before ? before : known.after });
  }
  const inForce = atTurn(quotas);
  const byPlace = groupBy(inForce.length > 0 ? written : [], ({ object }) => namespaceKey(object.ref));
  const sources = inForce.length > 1 ? objectChanges(stack, givesDefaults) : [];
  return inForce.flatMap((quota) => {
    // Nothing is known of the use of a quota that an earlier write makes, except what the deploy adds.
    const live = quota.before ?? (stack.earlier.has(keyOf(quota.ref)) ? quota.after : undefined);
    if (!live) return [];
    // One that is dropped goes after the writes.
    const defaults = sources.flatMap(
      ({ ref, before, after }) => (ref.cluster === quota.ref.cluster && (after ?? before)) || [],
    );
    return { quota, ...budgetOf(stack, quota, live, byPlace.get(namespaceKey(quota.ref)) ?? [], defaults) };
  });
}

/**
 * The `waiting` objects are those that use a resource which has no room for all of the deploy's writes at once. Each
 * `waits` for what makes its room, or is `over` the quota, with the resource that ran out.
 */
function budgetOf(
  stack: DecidedStack,
  { ref, before, after }: ObjectChange,
  live: Manifest,
  written: readonly ObjectPlan[],
  defaults: Manifest[],
) {
  const next = after === before ? amountsOf(dig(live, "status.hard")) : amountsOf(dig(after, "spec.hard"));
  const hard = stack.earlier.has(keyOf(ref)) ? next : amountsOf(dig(live, "status.hard"));
  const used = [
    amountsOf(dig(live, "status.used")),
    ...[...stack.earlier.values()]
      .filter((plan) => isWritten(plan) && namespaceKey(plan.object.ref) === namespaceKey(ref))
      .map((plan) => demandOf(plan, live, defaults).net),
  ];
  const record = recordIn(stack, ref, live);
  const roomUnder = (limits: Amounts, resource: string): number =>
    (limits.get(resource) ?? Infinity) - sumOf([...used, record], resource);

  const demands = written.map((plan) => ({ plan, ...demandOf(plan, live, defaults) }));
  const allNeeds = demands.map(({ needs }) => needs);
  const shortUnder = (limits: Amounts): string[] =>
    [...limits.keys()].filter((resource) => {
      const needed = sumOf(allNeeds, resource);
      return needed > 0 && !fits(needed, roomUnder(limits, resource));
    });
  const short = shortUnder(hard);
  const isDenied = (plan: ObjectPlan): boolean => plan.type === "declared" && plan.denial?.quota?.name === ref.name;
  const waiting = new Set(
    demands.filter(({ plan, needs }) => isDenied(plan) || short.some((one) => needs.get(one))).map(({ plan }) => plan),
  );

  // A quota is written ahead of its objects only if they need that. Otherwise they are held to today's limits.
  const isRaised = short.some((resource) => roomUnder(next, resource) > roomUnder(hard, resource));
  const raise = isRaised ? stack.plans.get(keyOf(ref)) : undefined;
  const limits = raise ? next : hard;
  const shares = shortUnder(limits).map((resource) => {
    const amounts = demands.map(({ plan, needs, net }) => ({
      plan,
      needs: needs.get(resource) ?? 0,
      net: net.get(resource) ?? 0,
    }));
    return { resource, ...shareRoom(roomUnder(limits, resource), amounts, waiting) };
  });
  return {
    waiting: declaredPlans(waiting),
    waits: [
      ...[...waiting].flatMap((plan) => (raise && plan !== raise ? { plan, on: raise } : [])),
      ...shares.flatMap(({ waits }) => waits),
    ],
    over: new Map(shares.flatMap(({ resource, over }) => over.map((plan) => [plan, resource] as const))),
  };
}

/** Shares out the `room` in one resource. Each `waiting` write gets what is free, and then waits for those that free more. */
function shareRoom(
  room: number,
  amounts: { plan: ObjectPlan; needs: number; net: number }[],
  waiting: ReadonlySet<ObjectPlan>,
): { waits: { plan: ObjectPlan; on: ObjectPlan }[]; over: ObjectPlan[] } {
  // Updates free room at no cost, so a delete is brought forward only where they do not free enough.
  const freeing = amounts.filter(({ needs, net }) => needs === 0 && net < 0);
  const unused = [
    ...freeing.filter(({ plan }) => plan.type === "declared"),
    ...freeing.filter(({ plan }) => plan.type === "dropped"),
  ].reverse();
  const consumers = amounts.filter(({ needs }) => needs > 0);
  for (const { plan, net } of consumers) if (!waiting.has(plan)) room -= net;

  const [waits, over]: [{ plan: ObjectPlan; on: ObjectPlan }[], ObjectPlan[]] = [[], []];
  /** The write that freed what is left of the room. */
  let lastFreeing: ObjectPlan | undefined;
  // A replace that gives back more than it takes goes before the others.
  for (const { plan, net } of consumers.filter(({ plan }) => waiting.has(plan)).sort((a, b) => a.net - b.net)) {
    const before = lastFreeing && room > 0 ? [lastFreeing] : [];
    while (!fits(net, room)) {
      const next = unused.pop();
      if (!next) break;
      room -= next.net;
      before.push((lastFreeing = next.plan));
    }
    if (!fits(net, room)) {
      over.push(plan);
      continue;
    }
    room -= net;
    waits.push(...before.map((on) => ({ plan, on })));
    if (net < 0) lastFreeing = plan;
  }
  return { waits, over };
}

const NOTHING: Amounts = new Map();

function sumOf(all: readonly Amounts[], resource: string): number {
  return all.reduce((sum, amounts) => sum + (amounts.get(resource) ?? 0), 0);
}

/** Amounts such as `100m` do not add up exactly. */
function fits(amount: number, room: number): boolean {
  return amount <= room + 1e-6;
}
