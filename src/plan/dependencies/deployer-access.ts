/** What the server says of the deployer's rights. `deployer-rights.ts` orders and checks the deploy by it. */
import { rightAt } from "../../cluster/access.ts";
import type { ConnectedCluster } from "../../cluster/connected.ts";
import { ifAllowed } from "../../cluster/status.ts";
import {
  aggregates,
  aggregationOf,
  binds,
  CLUSTER_ROLE_BINDINGS,
  CLUSTER_ROLES,
  isAccount,
  isBinding,
  isClusterRole,
  isRole,
  type Right,
  rightsGrantedBy,
  rightToGrant,
  ROLE_BINDINGS,
  roleOf,
  ROLES,
  type User,
} from "../../kinds/rbac.ts";
import { groupBy } from "../../object/group.ts";
import { keptIn } from "../../object/lazy.ts";
import type { StackId } from "../../object/managers.ts";
import { keyInCluster, keyOf, type Manifest, type ObjectRef } from "../../object/manifest.ts";
import { stateRights } from "../../state/location.ts";
import { expectedAction } from "../decide/decision.ts";
import {
  declaredPlans,
  type Deployer,
  endStateOf,
  isWritten,
  type LocatedObject,
  type ObjectPlan,
} from "../object-plan.ts";
import { asLocated, listLocated, listLocatedIn } from "../observe/list.ts";
import { willBeReplaced } from "./deployer-rights.ts";

/** Asks which of the rights that the deploy needs come from a role or a binding that it changes. Mostly none do. */
export async function readDeployerAccess(
  cluster: ConnectedCluster,
  stack: StackId,
  plans: readonly ObjectPlan[],
): Promise<{ deployer: Deployer; related: LocatedObject[] } | undefined> {
  const written = plans.filter(isWritten);
  const { dryRunner, name } = cluster;
  const changing = written.filter(
    ({ action, object: { ref, live } }) =>
      live && (isRole(ref) || isBinding(ref) || (isAccount(ref) && (action === "delete" || action === "replace"))),
  );
  if (changing.length === 0) return undefined;
  const keys = new Set(changing.map(({ object }) => object.key));
  const user = await dryRunner.user();
  const ofState = name === undefined ? stateRights(stack).map(({ verb, at }) => rightAt(verb, at)) : [];
  const answers = new Map<string, Promise<LocatedObject[]>>();
  const readOnce = (ref: ObjectRef) => keptIn(answers, keyOf(ref), () => readRbac(cluster, ref));
  const withParts = rbacReader(cluster, plans, readOnce);
  // The server names an aggregated role, and not the part of it that has the rule.
  const mayBePart = changing.some(({ object }) => isClusterRole(object.ref));
  const isChanging = async (ref: ObjectRef): Promise<boolean> =>
    keys.has(keyInCluster(name, ref)) ||
    (mayBePart && isClusterRole(ref) && (await withParts(ref)).some(({ key }) => keys.has(key)));
  const needed = [
    ...ofState,
    ...plans.flatMap(rightsNeededBy),
    ...(await rightsToGrant(cluster, written, readOnce, isChanging)),
  ];

  const reviews = await Promise.all(needed.map(async (right) => ({ right, ...(await dryRunner.review(right)) })));
  const grantors = new Map(reviews.flatMap(({ grantedBy }) => grantedBy.map((ref) => [keyOf(ref), ref])));
  const changed = new Set(await Promise.all([...grantors].map(async ([key, ref]) => (await isChanging(ref)) && key)));
  const atStake = reviews.filter(({ grantedBy }) => grantedBy.some((ref) => changed.has(keyOf(ref))));
  const rebindsInDoubt = await unreadableRebinds(cluster, user, written, readOnce);
  const deployer = { cluster: name, user, rightsAtStake: atStake.map(({ right }) => right), rebindsInDoubt };
  if (atStake.length === 0) return { deployer, related: [] };

  // Another binding may give the same rights. The server names only the first.
  const namespaces = new Set(atStake.flatMap(({ right }) => right.namespace ?? []));
  const listed = await Promise.all([
    listLocatedIn(cluster, ROLE_BINDINGS, namespaces).then(({ objects }) => objects),
    listLocated(cluster.reader, { resource: CLUSTER_ROLE_BINDINGS }, name),
  ]);
  const isOwn = (binding: Manifest | undefined): binding is Manifest =>
    binds(binding, user, binding?.metadata.namespace);
  const bindings = listed.flatMap((list) => list ?? []).filter(({ live }) => isOwn(live));
  const declared = written
    .filter(({ object }) => isBinding(object.ref))
    .flatMap((plan) => [plan.object.live, endStateOf(plan)]);
  const roles = [...bindings.map(({ live }) => live), ...declared].filter(isOwn).map(roleOf);
  const unseen = atStake.flatMap(({ grantedBy }) => grantedBy);
  const fetched = await Promise.all([...groupBy([...roles, ...unseen], keyOf).values()].map(([ref]) => withParts(ref)));
  return { deployer, related: [...bindings, ...fetched.flat()] };
}

/** Reads a role or a binding once, with the ClusterRoles that it aggregates before the deploy or after, at any depth. */
function rbacReader(
  cluster: ConnectedCluster,
  plans: readonly ObjectPlan[],
  readOnce: (ref: ObjectRef) => Promise<LocatedObject[]>,
) {
  const own = plans.filter(({ object }) => isClusterRole(object.ref));
  const futures = new Map(own.map((plan) => [plan.object.key, endStateOf(plan)]));
  const statesOf = ({ key, live }: LocatedObject) => [live, futures.get(key)];
  let listed: Promise<LocatedObject[] | undefined> | undefined;

  async function read(ref: ObjectRef): Promise<LocatedObject[]> {
    const planned = own.find(({ object }) => object.key === keyInCluster(cluster.name, ref));
    const found = new Set(planned ? [planned.object] : await readOnce(ref));
    for (const role of found) {
      if (statesOf(role).every((state) => aggregationOf(state).length === 0)) continue;
      listed ??= listLocated(cluster.reader, { resource: CLUSTER_ROLES }, cluster.name);
      const others = ((await listed) ?? []).filter(({ key }) => !futures.has(key));
      for (const part of [...others, ...own.map(({ object }) => object)])
        if (statesOf(role).some((whole) => statesOf(part).some((state) => aggregates(whole, state)))) found.add(part);
    }
    return [...found];
  }
  const answers = new Map<string, Promise<LocatedObject[]>>();
  return (ref: ObjectRef) => keptIn(answers, keyOf(ref), () => read(ref));
}

/** Whoever writes a role or a binding must hold the verb `escalate` or `bind`, or else every right that it grants. */
async function rightsToGrant(
  cluster: ConnectedCluster,
  written: readonly ObjectPlan[],
  readOnce: (ref: ObjectRef) => Promise<LocatedObject[]>,
  isChanging: (grantor: ObjectRef) => Promise<boolean>,
): Promise<Deployer["rightsAtStake"]> {
  const rbac = written.filter(({ object }) => isRole(object.ref) || isBinding(object.ref));
  const byKey = new Map(rbac.map((plan) => [plan.object.key, plan]));
  const roleAt = async (ref: ObjectRef): Promise<Manifest | undefined> => {
    const plan = byKey.get(keyInCluster(cluster.name, ref));
    return plan ? endStateOf(plan) : (await readOnce(ref))[0]?.live;
  };
  const rights = declaredPlans(rbac).map(async ({ object: { key, ref }, future }) => {
    const verb = rightToGrant(future, ref);
    const { allowed, grantedBy } = await cluster.dryRunner.review(verb);
    if (allowed && !(await Promise.all(grantedBy.map(isChanging))).includes(true)) return [];

    const rules = rightsGrantedBy(ref, isRole(ref) ? future : await roleAt(roleOf(future)));
    const as = (toGrant: "required" | "by-verb" | "by-rules", some: Right[]) =>
      some.map((right) => ({ ...right, neededBy: key, toGrant }));
    if (!allowed) return as("required", rules);
    const held = await Promise.all(rules.map((right) => cluster.dryRunner.review(right)));
    // No rules mostly means a role that is missing or may not be read.
    if (rules.length === 0 || held.some((review) => !review.allowed)) return as("required", [verb]);
    return [...as("by-verb", [verb]), ...as("by-rules", rules)];
  });
  return (await Promise.all(rights)).flat();
}

/** The deployer may hold the rights in such a role only through the binding that the replace deletes. */
async function unreadableRebinds(
  cluster: ConnectedCluster,
  user: User,
  written: readonly ObjectPlan[],
  readOnce: (ref: ObjectRef) => Promise<LocatedObject[]>,
) {
  const rebound = declaredPlans(written).filter(
    (plan) =>
      willBeReplaced(plan) && isBinding(plan.object.ref) && binds(plan.object.live, user, plan.object.ref.namespace),
  );
  const keys = rebound.map(async ({ object: { key, ref }, future }) => {
    const role = roleOf(future);
    if (written.some(({ object }) => object.key === keyInCluster(cluster.name, role))) return [];
    if ((await cluster.dryRunner.review(rightToGrant(future, ref))).allowed) return [];
    return (await readOnce(role)).length > 0 ? [] : [key];
  });
  return (await Promise.all(keys)).flat();
}

async function readRbac(
  { reader, name: cluster }: ConnectedCluster,
  { kind, namespace, name }: ObjectRef,
): Promise<LocatedObject[]> {
  const resource = [ROLES, CLUSTER_ROLES, ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS].find((one) => one.kind === kind);
  const live = resource && (await ifAllowed(reader.get({ resource, namespace, name })));
  return resource && live ? [asLocated(live, resource, cluster)] : [];
}

function rightsNeededBy(plan: ObjectPlan): Deployer["rightsAtStake"] {
  const action = plan.type === "dropped" ? "delete" : expectedAction(plan);
  const verbs = [
    "get",
    ...(action === "delete" || action === "replace" ? ["delete"] : []),
    ...(action === "create" || action === "replace" ? ["create"] : []),
    ...(action === "delete" ? [] : ["patch"]),
    ...("write" in plan && plan.write.method === "update" ? ["update"] : []),
  ];
  // Every plan reads the objects that stay.
  return (isWritten(plan) ? verbs : plan.type === "declared" ? ["get"] : []).map((verb) => ({
    ...rightAt(verb, plan.object.address),
    neededBy: plan.object.key,
  }));
}
