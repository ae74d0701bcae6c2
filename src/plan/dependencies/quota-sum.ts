/** The arithmetic of quotas: what each write takes and frees, and whether it fits. `quota.ts` orders and checks by it. */
import type { ApiStatus } from "../../cluster/cluster.ts";
import type { ClusterReader } from "../../cluster/connected.ts";
import { ifAllowed } from "../../cluster/status.ts";
import { givesDefaults, sourcesOfDefaults, withDefaults } from "../../kinds/admission-defaults.ts";
import type { ObjectChange } from "../../kinds/admission.ts";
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
import { dig, entries, type JsonObject } from "../../object/json.ts";
import { keyOf, type Manifest, namespaceKey, type ObjectRef, toRef } from "../../object/manifest.ts";
import { SECRETS } from "../../state/location.ts";
import { type DecideInput, expectedAction } from "../decide/decision.ts";
import {
  type DecidedStack,
  type DeclaredPlan,
  declaredPlans,
  endStateOf,
  isWritten,
  type LocatedObject,
  objectChanges,
  type ObjectPlan,
} from "../object-plan.ts";
import { listLocated } from "../observe/list.ts";

/** The first apply writes the record's Secret ahead of everything else. */
export function recordIn({ isNew, stack }: DecidedStack, ref: ObjectRef, quota: Manifest): Amounts {
  const holdsRecord = isNew && !ref.cluster && ref.namespace === stack.namespace;
  return holdsRecord ? usageOf({ ...SECRETS, metadata: { ...ref } }, SECRETS, quota) : NOTHING;
}

/** The sum for each quota that is in force at the stack's turn. By default those are today's. */
export function budgetsOf(
  stack: DecidedStack,
  atTurn = (today: ReadonlyMap<string, ObjectChange>) => [...today.values()],
) {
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

export function sumOf(all: readonly Amounts[], resource: string): number {
  return all.reduce((sum, amounts) => sum + (amounts.get(resource) ?? 0), 0);
}

/** Amounts such as `100m` do not add up exactly. */
function fits(amount: number, room: number): boolean {
  return amount <= room + 1e-6;
}

export function isCreated(plan: ObjectPlan): boolean {
  return plan.type === "declared" && ["create", "replace"].includes(expectedAction(plan));
}

export function usesMore(plan: DeclaredPlan): boolean {
  if (plan.action === "update" && !isMeasured(plan.object.resource)) return false;
  return [...demandOf(plan).needs.values()].some((amount) => amount > 0);
}

/** What a write `needs` free at its turn, and the `net` change in use afterwards, which a delete makes negative. */
export function demandOf(
  plan: ObjectPlan,
  quota?: Manifest,
  defaults: Manifest[] = [],
): { needs: Amounts; net: Amounts } {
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

export async function readDefaults(
  reader: ClusterReader,
  objects: Manifest[],
  cluster?: string,
): Promise<LocatedObject[]> {
  const places = groupBy(objects.flatMap(sourcesOfDefaults), (place) => `${place.resource.kind} ${place.namespace}`);
  const lists = await Promise.all([...places.values()].map(([place]) => listLocated(reader, place, cluster)));
  return lists.flatMap((list) => list ?? []);
}
