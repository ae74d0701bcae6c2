/**
 * A deploy may change the very roles and bindings that give the deployer its rights. What takes a right away then waits
 * for all that needs it, or for what gives it anew. Where no order keeps the deployer able to finish, it is refused.
 */
import type { ObjectChange } from "../../kinds/admission.ts";
import {
  aggregates,
  aggregationOf,
  allows,
  binds,
  isAccount,
  isAccountOf,
  isBinding,
  isRole,
  type Right,
  roleOf,
} from "../../kinds/rbac.ts";
import { groupBy } from "../../object/group.ts";
import { equal } from "../../object/json.ts";
import { describe, keyOf } from "../../object/manifest.ts";
import {
  actionOf,
  type DecidedStack,
  declaredPlans,
  type Finding,
  isWritten,
  objectChanges,
  type ObjectPlan,
  planAt,
} from "../object-plan.ts";
import { edge, type Edge, type Graph, precedes } from "../order/graph.ts";
import { describeChange } from "../plan.ts";
import { aboutPlan, problemAbout, problemOf } from "../problems.ts";

export function orderDeployerRights(stack: DecidedStack): Edge[] {
  const all = lossesOf(stack).filter(({ isPast }) => !isPast);
  // What is refused in any order needs none, and a circle through it would only be a second, misleading problem.
  const refused = new Set(all.filter(isFatal).map(({ revoker }) => revoker));
  const losses = all.filter(({ revoker }) => !refused.has(revoker));
  const waits = losses.flatMap(({ revoker, dependent, providers, isInDoubt }) => {
    const { key, ref } = revoker.object;
    const why = (other: ObjectPlan) =>
      `${describe(ref)} takes away a right of yours, and so waits for ${describe(other.object.ref)}`;
    const more = { required: !isInDoubt, code: LOCKS_OUT } as const;
    if (providers)
      return providers
        .filter((one) => stack.plans.has(one.object.key))
        .map((one) => edge(one.object.key, key, why(one), { ...more, until: "enforced" }));
    if (!dependent || !isWritten(dependent) || dependent === revoker || isTooLate(dependent, revoker)) return [];
    return [edge(dependent.object.key, key, why(dependent), { ...more, until: "available" })];
  });
  // A role may also grant rights that are not asked about, such as those to URLs.
  const revokers = new Set(declaredPlans(losses.filter(({ providers }) => !providers).map(({ revoker }) => revoker)));
  const others = declaredPlans(revokers.size > 0 ? stack.plans.values() : []).filter(
    (plan) => isWritten(plan) && !revokers.has(plan) && (isRole(plan.object.ref) || isBinding(plan.object.ref)),
  );
  const last = [...revokers].flatMap(({ object }) =>
    others.map((other) => edge(other.object.key, object.key, `${describe(object.ref)} takes away rights of yours`)),
  );
  const distinct = [...new Map(waits.map((one) => [`${one.first} ${one.then} ${one.required}`, one])).values()];
  return [...distinct.filter(({ required }) => required), ...distinct.filter(({ required }) => !required), ...last];
}

const LOCKS_OUT = "locks-out";
const RENAME = "Give the new one another name, so that it is made before the old one goes, or apply as another user.";

/** Whether no order of the writes makes up for a loss. */
function isFatal(loss: ReturnType<typeof allLossesOf>[number]): boolean {
  const { revoker, dependent, providers, right, isPast, isInDoubt } = loss;
  if (providers || isInDoubt) return false;
  // What an earlier write takes from the record was found at its own turn.
  if (isPast) return dependent !== undefined;
  if (!dependent) return true;
  if (dependent !== revoker) return isTooLate(dependent, revoker);
  // Its own first request is authorized before the right is gone. What follows that is not.
  return (willBeReplaced(revoker) || revoker.action === "delete") && (right.verb !== "delete" || !!right.toGrant);
}

export function checkDeployerRights(stack: DecidedStack, graph: Graph): Finding[] {
  const losses = lossesOf(stack);
  const fatal = losses.filter(isFatal);
  const ofRights = [...groupBy(fatal, ({ revoker }) => revoker)].map(([revoker, [{ right, dependent }]]) => {
    const { verb, resource, namespace } = right;
    const purpose = dependent
      ? `to ${dependent === revoker ? "finish" : `${dependent.type === "dropped" ? "delete" : "write"} ${describe(dependent.object.ref)}`}`
      : "for the stack's record and lock";
    const way = willBeReplaced(revoker)
      ? RENAME
      : dependent && dependent !== revoker
        ? "Take the right away in a later deploy."
        : "Make this change as another user.";
    const message = `${doingOf(revoker)} takes away your right to ${verb} ${resource}${namespace ? ` in ${namespace}` : ""}, which the apply needs ${purpose}. ${way}`;
    return problemOf(revoker, LOCKS_OUT, message);
  });
  const ofAccounts = stack.deployers.flatMap(({ cluster, user }) =>
    [...stack.plans.values()]
      .filter(
        ({ action, object: { ref } }) =>
          (action === "delete" || action === "replace") &&
          ref.cluster === cluster &&
          isAccount(ref) &&
          isAccountOf(user, ref),
      )
      .map((plan) =>
        problemOf(
          plan,
          LOCKS_OUT,
          `${doingOf(plan)} ends the credentials that this deploy runs with. Make this change as another user.`,
        ),
      ),
  );
  const unreadable = losses.filter(
    ({ providers, dependent, right }) =>
      !providers && dependent?.type === "declared" && right.verb === "get" && !right.toGrant,
  );
  const warnings = [...groupBy(unreadable, ({ revoker }) => revoker)].map(([revoker, [{ right }]]) => {
    const message = `${doingOf(revoker)} takes away your right to read the stack's ${right.resource}, so only another user can plan or apply it afterwards.`;
    return { warning: problemAbout(aboutPlan(revoker), "loses-rights", message) };
  });
  const ofRebinds = stack.deployers
    .flatMap(({ rebindsInDoubt = [] }) => rebindsInDoubt.flatMap((key) => stack.plans.get(key) ?? []))
    .filter((plan) => !fatal.some(({ revoker }) => revoker === plan))
    .map((plan) => {
      const message = `${doingOf(plan)} may take away the rights that you need to create it again, since you may neither read nor bind its role. ${RENAME}`;
      return problemOf(plan, LOCKS_OUT, message);
    });
  const refusals = [...ofRights, ...ofRebinds];
  return [...refusals, ...ofAccounts, ...grantsInDoubt(losses, graph), ...(refusals.length > 0 ? [] : warnings)];
}

/** The writes that come too late for a right, unless the deployer also has it from a role that may not be read. */
function grantsInDoubt(losses: ReturnType<typeof lossesOf>, graph: Graph): Finding[] {
  const late = losses.flatMap(({ revoker, dependent, providers, isPast, isInDoubt }) => {
    if (!isInDoubt || !dependent || (isPast && providers)) return [];
    const isInTime = (providers ?? [dependent]).every(({ object }) => precedes(graph, object.key, revoker.object.key));
    return isInTime ? [] : { key: dependent.object.key, revoker };
  });
  return [...groupBy(late, ({ key }) => key)].map(([key, [{ revoker }]]) => ({
    key,
    unverified: `${describe(revoker.object.ref)} changes first, and may take away a right that you need to grant`,
  }));
}

/** The server cannot be asked about a binding to a role that is yet to be made, but it never lets one change its role. */
export function willBeReplaced(plan: ObjectPlan): boolean {
  const { ref, live } = plan.object;
  if (plan.action !== "deferred" || !isBinding(ref) || !live) return plan.action === "replace";
  return keyOf(roleOf(live)) !== keyOf(roleOf(plan.future));
}

function doingOf(plan: ObjectPlan): string {
  return describeChange({ ...plan.object.ref, action: actionOf(plan) });
}

/** Deletes come after every write, and only once all else has succeeded. */
function isTooLate(dependent: ObjectPlan, revoker: ObjectPlan): boolean {
  return dependent.type === "dropped" && revoker.type === "declared";
}

/** The losses that matter. Where there are two ways to grant rights, the one that loses less is taken. */
function lossesOf(stack: DecidedStack) {
  const all = allLossesOf(stack);
  const cost = (way: typeof all): number => (way.some(isFatal) ? Infinity : way.length);
  const ofWays = all.filter(({ right }) => right.toGrant === "by-verb" || right.toGrant === "by-rules");
  const spared = [...groupBy(ofWays, ({ dependent }) => dependent).values()].flatMap((both) => {
    const by = (way: string) => both.filter(({ right }) => right.toGrant === way);
    return cost(by("by-verb")) <= cost(by("by-rules")) ? by("by-rules") : by("by-verb");
  });
  const isSpared = new Set(spared);
  return all.filter((loss) => !isSpared.has(loss));
}

/**
 * Each right that the deployer does not hold throughout, with a plan that takes it away, the plan that needs it, and the
 * `providers` that give it anew. Those are absent if it is gone for good, or for the length of a replace.
 */
function allLossesOf(stack: DecidedStack) {
  return stack.deployers.flatMap(({ cluster, user, rightsAtStake }) => {
    const known = objectChanges(stack, (ref) => ref.cluster === cluster && (isRole(ref) || isBinding(ref)));
    const byKey = new Map(known.map((change) => [keyOf(change.ref), change]));
    const planOf = ({ ref }: ObjectChange): ObjectPlan[] => [planAt(stack, keyOf(ref)) ?? []].flat().filter(isWritten);
    const isReplaced = (change: ObjectChange): boolean =>
      !stack.earlier.has(keyOf(change.ref)) && planOf(change).some(willBeReplaced);
    const keepsUnreadableRole = (namespace: string | undefined): boolean =>
      known.some(
        (binding) =>
          binding.after &&
          isBinding(binding.ref) &&
          [binding.before, binding.after].every((state) => binds(state, user, namespace)) &&
          !isReplaced(binding) &&
          !byKey.has(keyOf({ ...roleOf(binding.after), cluster })),
      );

    return rightsAtStake.flatMap((right) => {
      // A grant is a chain: a binding, its role, and the parts by which that aggregates the right.
      const grants = (when: "before" | "after"): ObjectChange[][] =>
        known.flatMap((binding) => {
          const object = isBinding(binding.ref) ? binding[when] : undefined;
          const role =
            object && binds(object, user, right.namespace) && byKey.get(keyOf({ ...roleOf(object), cluster }));
          // A role that may not be read is taken to give what it is bound for, if the binding is the one that changes.
          if (role === undefined && object && when === "before" && planOf(binding).length > 0) return [[binding]];
          return role ? chainsFrom([role], right, when, known).map((chain) => [binding, ...chain]) : [];
        });
      const breaksIn = (chain: ObjectChange[]): ObjectChange[] =>
        chain.filter((part, index) => {
          const [whole, next] = [chain[index - 1], chain[index + 1]];
          if (isReplaced(part)) return true;
          if (isBinding(part.ref)) return !binds(part.after, user, right.namespace);
          if (whole && isRole(whole.ref) && !aggregates(whole.before, part.after)) return true;
          return next ? !aggregates(part.after, next.before) : !stillAllows(part, right);
        });
      const bound = grants("before");
      if (bound.some((chain) => chain.length > 1 && breaksIn(chain).length === 0)) return [];

      // Where the deployer's binding may not be read either, the role that the server named is all that is known.
      const before = bound.length > 0 ? bound : known.flatMap((role) => chainsFrom([role], right, "before", known));
      const dependent = right.neededBy === undefined ? undefined : stack.plans.get(right.neededBy);
      const granting = right.toGrant ? dependent : undefined;
      const breaks = new Set(
        granting ? breaksOfBestChain(stack, granting, before, breaksIn) : before.flatMap(breaksIn),
      );
      // A role that may not be read may have the right too. That is not enough to delete for.
      const isInDoubt = !!granting && !willBeReplaced(granting) && keepsUnreadableRole(right.namespace);
      // One write can switch from an old chain to a new one. Between two, the right would be gone.
      const anew = grants("after").find(
        (chain) => !chain.some(isReplaced) && chain.filter((part) => breaks.has(part)).length <= 1,
      );
      return [...breaks].flatMap(planOf).map((revoker) => ({
        right,
        revoker,
        isPast: stack.earlier.has(revoker.object.key),
        isInDoubt,
        dependent,
        providers: anew?.flatMap(planOf).filter((provider) => provider !== revoker),
      }));
    });
  });
}

/** To write a role or a binding, one chain of grants is enough, and it need last only until that write begins. */
function breaksOfBestChain(
  stack: DecidedStack,
  write: ObjectPlan,
  chains: ObjectChange[][],
  breaksIn: (chain: ObjectChange[]) => ObjectChange[],
): ObjectChange[] {
  const isOwn = ({ ref }: ObjectChange): boolean => keyOf(ref) === write.object.key;
  const inTheWay = (chain: ObjectChange[]) => breaksIn(chain).filter((part) => !isOwn(part) || willBeReplaced(write));
  const costOf = (part: ObjectChange): number => {
    if (isOwn(part) || stack.earlier.has(keyOf(part.ref))) return Number.MAX_SAFE_INTEGER;
    // Deletes come after every write.
    return part.after ? 1 : 0;
  };
  const cost = (breaks: ObjectChange[]): number => breaks.reduce((sum, part) => sum + costOf(part), 0);
  // A chain of one is only a guess at where the right comes from.
  const [best] = chains
    .filter((chain) => chain.length > 1)
    .map(inTheWay)
    .sort((a, b) => cost(a) - cost(b));
  return best ?? chains.flatMap(inTheWay);
}

/** Each way to go on from the last role of a `chain`, through the parts that it aggregates, to a rule with the right. */
function chainsFrom(
  chain: ObjectChange[],
  right: Right,
  when: "before" | "after",
  known: ObjectChange[],
): ObjectChange[][] {
  const role = chain.at(-1);
  if (!role || aggregationOf(role[when]).length === 0) return allows(role?.[when], right) ? [chain] : [];
  const through = (time: typeof when) =>
    known
      .filter((part) => !chain.includes(part) && aggregates(role[time], part[time]))
      .flatMap((part) => chainsFrom([...chain, part], right, time, known));
  const found = through(when);
  if (found.length > 0 || !allows(role.before, right)) return found;
  // It has the rule from a part that may not be read.
  return when === "before" || (stillAllows(role, right) && through("before").length === 0) ? [chain] : [];
}

/** Whether a role keeps a rule that is its own, or that it has from a part which is not known. */
function stillAllows({ before, after }: ObjectChange, right: Right): boolean {
  const [was, is] = [aggregationOf(before), aggregationOf(after)];
  if (is.length === 0) return allows(after, right);
  return was.length > 0 && was.every((selector) => is.some((other) => equal(selector, other)));
}
