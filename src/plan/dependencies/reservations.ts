/**
 * A node port or an address that an object names must be free, or be given up by the same deploy, in which case the
 * object waits for that. A dry run refuses one that the deploy frees, and accepts some that are taken.
 */
import type { ConnectedCluster } from "../../cluster/connected.ts";
import { type Reservation, reservationsOf } from "../../kinds/reservations.ts";
import { keptIn } from "../../object/lazy.ts";
import { describe, type Manifest } from "../../object/manifest.ts";
import { without } from "../../object/path.ts";
import type { ProblemCode } from "../../object/problem-code.ts";
import {
  type DecidedStack,
  type DeclaredPlan,
  declaredPlans,
  type DesiredObject,
  endStateOf,
  type Finding,
  type LocatedObject,
  type ObjectPlan,
} from "../object-plan.ts";
import { listLocated } from "../observe/list.ts";
import { type Edge, edge, type Graph } from "../order/graph.ts";
import { problemOf } from "../problems.ts";

/** The live objects that hold what declared ones want and do not have. `isComplete` unless others' may not be listed. */
export async function readHolders(
  { reader, name }: ConnectedCluster,
  objects: readonly DesiredObject[],
  others: readonly LocatedObject[],
): Promise<{ objects: LocatedObject[]; isComplete: boolean }> {
  const wanting = objects.filter(({ manifest, live }) => wantedBy(manifest, live).length > 0);
  const wanted = new Set(wanting.flatMap(({ manifest, live }) => wantedBy(manifest, live).map(({ what }) => what)));
  const resources = new Set(wanting.map(({ resource }) => resource));
  const lists = await Promise.all([...resources].map((resource) => listLocated(reader, { resource }, name)));
  const known = wanted.size > 0 ? [...lists.flatMap((list) => list ?? []), ...objects, ...others] : [];
  const holders = known.filter(({ live }) => reservationsOf(live).some(({ what }) => wanted.has(what)));
  return { objects: holders, isComplete: !lists.includes(undefined) };
}

/** Those of a manifest's reservations that another object holds today. */
export function heldByOthers(
  holders: readonly LocatedObject[],
  { key, live }: LocatedObject,
  manifest: Manifest,
): Set<string> {
  if (holders.length === 0) return new Set();
  const isHeld = (what: string): boolean => holders.some((holder) => holder.key !== key && holds(holder.live, what));
  return new Set(
    wantedBy(manifest, live)
      .map(({ what }) => what)
      .filter(isHeld),
  );
}

export function orderReservations(stack: DecidedStack): Edge[] {
  return requestsOf(stack).flatMap(({ plan, what, releasedBy }) => {
    if (!releasedBy) return [];
    const why = `${describe(plan.object.ref)} takes ${what} from ${describe(releasedBy.object.ref)}`;
    const until = releasedBy.type === "dropped" ? "gone" : "written";
    return edge(releasedBy.object.key, plan.object.key, why, { until, required: true, code: "claim-taken" });
  });
}

export function checkReservations(stack: DecidedStack, graph: Graph): Finding[] {
  return [
    ...checkRivals(stack),
    ...requestsOf(stack).flatMap(({ plan, what, paths, holder, releasedBy, ...reservation }): Finding[] => {
      const { key, ref } = plan.object;
      const refuse = (code: ProblemCode, text: string) => [
        problemOf(plan, code, `${describe(ref)} asks for ${what}, ${text}`, paths[0]),
      ];
      if (holder)
        return releasedBy
          ? []
          : refuse(
              "claim-taken",
              `which ${describe(holder.ref)} holds${stack.earlier.has(holder.key) ? " by then" : ""}. Choose another, or free it.`,
            );
      const isUnseen = reservation.escapesDryRun && stack.hiddenHolders.has(ref.cluster);
      const uncertainty =
        reservation.uncertainty ??
        (isUnseen ? "you may not list the objects that could hold it, which a dry run does not check" : undefined);
      if (!uncertainty) return [];
      // No dry run at its turn could tell either.
      if (graph.edgesTo.get(key)?.some(({ until }) => until === "gone") && plan.action !== "replace")
        return refuse(
          "claim-doubtful",
          `and another object would be deleted first to make way for it, but ${uncertainty}. Make the two changes in separate deploys.`,
        );
      if (plan.action === "replace")
        return refuse(
          "claim-doubtful",
          `and would be deleted first, but ${uncertainty}. Make the two changes in separate deploys, or give the new object another name.`,
        );
      return [{ key, unverified: `it asks for ${what}, and ${uncertainty}` }];
    }),
  ];
}

/** Refuses an object that asks for what another stack of the project is about to take. */
export function checkSharedReservations({ plans }: DecidedStack, others: readonly DecidedStack[]): Finding[] {
  const requests = (some: DecidedStack["plans"]) =>
    declaredPlans(some.values())
      .filter(({ object }) => !object.ref.cluster)
      .flatMap((plan) => wantedBy(plan.manifest, plan.object.live).map(({ what, paths }) => ({ plan, what, paths })));
  const own = requests(plans);
  const rivals = new Map(
    (own.length > 0 ? others : []).flatMap((other) =>
      requests(other.plans)
        .filter(({ plan }) => !plans.has(plan.object.key))
        .map(({ plan, what }) => [what, `${describe(plan.object.ref)} of the stack ${other.stack.name}`] as const),
    ),
  );
  return own.flatMap(({ plan, what, paths }) => {
    const message = `${describe(plan.object.ref)} asks for ${what}, and so does ${rivals.get(what)}. Choose another for one of them.`;
    return rivals.has(what) ? problemOf(plan, "claim-taken", message, paths[0]) : [];
  });
}

/** Refuses the second of two declared objects that name the same thing. */
function checkRivals({ plans }: DecidedStack): Finding[] {
  const firsts = new Map<string, DeclaredPlan>();
  return declaredPlans(plans.values()).flatMap((plan) =>
    reservationsOf(plan.manifest).flatMap(({ what, paths }) => {
      const first = keptIn(firsts, `${plan.object.ref.cluster} ${what}`, () => plan);
      const message = `${describe(plan.object.ref)} asks for ${what}, and so does ${describe(first.object.ref)}. Choose another for one of them.`;
      return first === plan ? [] : problemOf(plan, "claim-taken", message, paths[0]);
    }),
  );
}

/** Each thing that a declared object wants and does not have, with its `holder`, and that one's plan if it gives it up. */
function requestsOf({ plans, earlier, related }: DecidedStack) {
  const holdersAmong = (objects: readonly LocatedObject[]) =>
    new Map<string, LocatedObject>(
      objects.flatMap((object) =>
        reservationsOf(object.live).map(({ what }) => [`${object.ref.cluster} ${what}`, object] as const),
      ),
    );
  const today = holdersAmong(related.filter(({ key }) => !earlier.has(key)));
  const byThen = holdersAmong([...earlier.values()].map((plan) => ({ ...plan.object, live: leftBy(plan) })));
  return declaredPlans(plans.values()).flatMap((plan) =>
    reservationsOf(plan.manifest).flatMap((reservation) => {
      const place = `${plan.object.ref.cluster} ${reservation.what}`;
      // A hook may have let go of what its last run holds today.
      if (holds(plan.object.live, reservation.what) && !byThen.has(place)) return [];
      const holder = byThen.get(place) ?? today.get(place);
      const other = holder && plans.get(holder.key);
      return {
        ...reservation,
        plan,
        holder,
        releasedBy: other && givesUp(other, reservation.what) ? other : undefined,
      };
    }),
  );
}

function wantedBy(manifest: Manifest, live: Manifest | undefined): Reservation[] {
  return reservationsOf(manifest).filter(({ what }) => !holds(live, what));
}

function holds(object: Manifest | undefined, what: string): boolean {
  return reservationsOf(object).some((reservation) => reservation.what === what);
}

function givesUp(plan: ObjectPlan, what: string): boolean {
  return !holds(leftBy(plan), what);
}

/** The object after its turn, without the values that only its dry run was given. */
function leftBy(plan: ObjectPlan): Manifest | undefined {
  return plan.type === "dropped" ? endStateOf(plan) : without(plan.future, plan.invented);
}
