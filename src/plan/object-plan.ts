/** The values that the planner's stages hand to each other. All of them are read-only. */
import type { Address, ApiStatus } from "../cluster/cluster.ts";
import type { ObjectChange } from "../kinds/admission.ts";
import { isCrd } from "../kinds/custom-resource.ts";
import type { Definition, Replacement, Rollout } from "../kinds/kind.ts";
import { namespaceRef } from "../kinds/namespace.ts";
import type { Right, User } from "../kinds/rbac.ts";
import { isKept } from "../object/annotations.ts";
import type { Declared } from "../object/declaration.ts";
import type { Json } from "../object/json.ts";
import { deployTool, isManagedBy, managerOf, managersOf, type StackId, stackOf } from "../object/managers.ts";
import { keyInCluster, keyOf, type Manifest, type ObjectRef } from "../object/manifest.ts";
import type { Path } from "../object/path.ts";
import type { Problem } from "../object/problem.ts";
import { isHelmHook } from "../object/release.ts";
import type { Secrets } from "../object/secrets.ts";
import type { Entry } from "../state/record.ts";
import { type DecideInput, type Decision, expectedAction } from "./decide/decision.ts";
import type { PlanFlags } from "./input.ts";
import type { Action, Harm } from "./plan.ts";
import type { Links } from "./references/links.ts";

/** An object's place in a cluster, and what is there now. */
export interface LocatedObject {
  /** From `keyOf`. */
  readonly key: string;
  readonly ref: ObjectRef;
  /** Where it is written at its turn. */
  readonly address: Address;
  /** Where it can be read today: in another version if its CRD changes, and nowhere if its kind is new. */
  readonly servedAt?: Address;
  readonly live?: Manifest;
  readonly entry?: Entry;
}

export interface DesiredObject extends LocatedObject {
  readonly declared: Declared;
  /** As declared, in its namespace. */
  readonly manifest: Manifest;
  readonly resource: Definition;
  /** Its CRD, where the stack declares that too. */
  readonly definedBy?: DesiredObject;
}

/** What the apply does about one object. */
export type ObjectPlan = DeclaredPlan | DroppedPlan;

export type DeclaredPlan = Decision &
  Readonly<{
    type: "declared";
    object: DesiredObject;
    /** With the known references filled in. */
    manifest: Manifest;
    /** What the record keeps of the manifest, and of the server that judged it. */
    digest: string;
    terms: string;
    secrets: Secrets;
    /** Where it holds values derived from secrets from now on. `secrets` also has where it did before. */
    tainted: Path[];
    /** What the server was asked. It is absent where the record shows that nothing has changed. */
    input?: DecideInput;
    /** Whose the live object is, where the server was asked about one. */
    ownership?: Ownership;
    harms: Harms;
    /** Present when pods restart. */
    rollout?: Rollout;
    replacement?: Replacement;
    unknowns: { path: Path; value: Unknown }[];
    /** What it is ordered after and has no plan: an object that is read, or one in a cluster that is not reached yet. */
    blockers: Unknown[];
    /** Why it is refused, or why one of its values cannot be worked out. */
    problems: Problem[];
  }>;

/** For an object that is recorded and no longer declared. One that is `unchanged` waits for a later apply. */
export interface DroppedPlan {
  readonly type: "dropped";
  readonly object: LocatedObject;
  readonly action: "delete" | "forget" | "unchanged";
  /** Why it is not deleted. */
  readonly reason?: string;
  readonly harms: Harms;
  /** What the server says against a dry run of its delete is in `DecidedStack`. This is any other doubt. */
  readonly unverified?: string;
}

/** A set of harms, each with its reason. Each needs a consent of its own. */
export type Harms = ReadonlyMap<Harm, string>;

export const NO_HARMS: Harms = new Map();

/** Whose a live object is. `stack` is another stack's `namespace/name`. */
export type Ownership = { whose: "ours" } | { whose: "another stack's"; stack: string } | { whose: "someone else's" };

export type Value = { known: true; value: Json; secret: boolean } | Unknown;

export interface Unknown {
  readonly known: false;
  /** The chain that it waits for, nearest first. Each link has the things that are awaited together. */
  readonly waitsFor: string[][];
  /** The fields at the far end of that chain: it is these that an apply watches. */
  readonly awaits: { at: LocatedObject; path: Path }[];
}

/** All that the first two stages found out. The order rules and the checks see nothing else. */
export interface DecidedStack {
  readonly stack: StackId;
  readonly flags: PlanFlags;
  readonly isDestroy: boolean;
  readonly links: Links;
  /** By key: the declared objects in their order, and then the dropped ones. */
  readonly plans: ReadonlyMap<string, ObjectPlan>;
  /**
   * By key: the last plan of each other object whose turn is over before any of `plans` starts. The hooks make it so.
   * The dry runs saw none of these writes, and no order can put anything ahead of them.
   */
  readonly earlier: ReadonlyMap<string, ObjectPlan>;
  /** The stack's objects that `--target` leaves out, and at a hook's turn, those whose own turn is later. */
  readonly untargeted: readonly (DesiredObject | LocatedObject)[];
  /** Live objects that bear on the deploy, whoever's they are: quotas, policies, bindings, holders of node ports. */
  readonly related: readonly LocatedObject[];
  /** The clusters in which the holders of node ports and addresses may not be listed. */
  readonly hiddenHolders: ReadonlySet<string | undefined>;
  /** The namespaces whose quotas may not be listed, by `namespaceKey`. */
  readonly hiddenQuotas: ReadonlySet<string>;
  /** What the server says against the dry run of a delete, by key. */
  readonly deleteRefusals: ReadonlyMap<string, ApiStatus>;
  /**
   * By key, for each workload that something is deleted for: what the cluster says today against its pods. A refusal that
   * is not definite may hold only for the deployer, and not for the workload's controller.
   */
  readonly podRefusals: ReadonlyMap<string, readonly { status: ApiStatus; isDefinite: boolean }[]>;
  /** For each cluster in which the deploy changes what the deployer's own rights come from. */
  readonly deployers: readonly Deployer[];
  /** How many objects the record lists. A stack that is `isNew` has no record yet. */
  readonly recorded: number;
  readonly isNew: boolean;
  /** Whether the stack's namespace has to be made before anything can be recorded. */
  readonly lacksNamespace: boolean;
}

export interface Deployer {
  readonly cluster?: string;
  readonly user: User;
  /** The rights that the deploy needs, and that come from a role or a binding which it changes. */
  readonly rightsAtStake: readonly (Right & {
    /** The key of the object; absent for the record and the lock. */
    neededBy?: string;
    /** It is needed only to grant rights. Either all that are `by-verb` or all that are `by-rules` will do. */
    toGrant?: "required" | "by-verb" | "by-rules";
  })[];
  /** The keys of its own bindings that are replaced by one to a role which it may neither read nor `bind`. */
  readonly rebindsInDoubt?: readonly string[];
}

/** What a check has to say. Only a `problem` refuses the plan. */
export type Finding =
  | { problem: Problem }
  | { warning: Problem }
  | { key: string; unverified: string }
  | { key: string; harm: Harm; reason: string }
  | { key: string; note: string };

export function declaredPlans(plans: Iterable<ObjectPlan>): DeclaredPlan[] {
  return [...plans].filter((plan) => plan.type === "declared");
}

/** The plan of the object that a manifest or a need in `beside`'s cluster names. */
export function planBeside({ plans }: DecidedStack, beside: ObjectPlan, ref: ObjectRef): ObjectPlan | undefined {
  return plans.get(keyInCluster(beside.object.ref.cluster, ref));
}

/** The plan that decides what is under a key by the end of `plans`: one of them, or an earlier one. */
export function planAt({ plans, earlier }: DecidedStack, key: string): ObjectPlan | undefined {
  return plans.get(key) ?? earlier.get(key);
}

export function inSameNamespace({ ref: a }: LocatedObject, { ref: b }: LocatedObject): boolean {
  return a.namespace === b.namespace && a.cluster === b.cluster;
}

/** Whether the apply sends a request that writes the object, now or once it is decided. */
export function isWritten(plan: ObjectPlan): boolean {
  return plan.type === "dropped" ? plan.action === "delete" : plan.action !== "unchanged" && plan.action !== "refused";
}

/** Whether an object can be settled only after others have been applied. */
export function isPostponed(plan: DeclaredPlan): boolean {
  return plan.action === "deferred" || ("write" in plan && plan.blockers.length > 0);
}

/** What a plan shows as happening to the object's content. */
export function actionOf(plan: ObjectPlan): Action {
  if (plan.type === "dropped") return plan.action;
  const action = expectedAction(plan);
  return plan.unknowns.length > 0 && action !== "create" ? "deferred" : action;
}

/** The object as the deploy leaves it, as well as that is known. It is the very `live` object if nothing changes. */
export function endStateOf(plan: ObjectPlan): Manifest | undefined {
  if (plan.type === "dropped") return plan.action === "delete" ? undefined : plan.object.live;
  return actionOf(plan) === "unchanged" ? plan.object.live : plan.future;
}

/** Every object that is known of, the stack's and others', as it is before the deploy and after it. */
export function objectChanges(stack: DecidedStack, isWanted: (ref: ObjectRef) => boolean): ObjectChange[] {
  const changes = new Map<string, ObjectChange>();
  for (const { key, ref, live } of [...stack.related, ...stack.untargeted])
    if (live && isWanted(ref)) changes.set(key, { ref, before: live, after: live });
  for (const [key, plan] of [...stack.earlier, ...stack.plans]) {
    const { ref, live } = plan.object;
    if (isWanted(ref)) changes.set(key, { ref, before: live, after: endStateOf(plan) });
  }
  return [...changes.values()];
}

/**
 * Only the record makes an object the stack's: by its UID, or by the stack's manager if the UID is not in yet.
 * What the stack once left in place is its own again, if it still has the stack's manager.
 */
export function ownershipOf(
  stack: StackId,
  { key, entry }: Pick<LocatedObject, "key" | "entry">,
  live: Manifest,
): Ownership {
  const isManaged = isManagedBy(live, managerOf(stack));
  const other = isManaged
    ? undefined
    : managersOf(live)
        .map(({ manager }) => stackOf(manager))
        .find(Boolean);
  if (other) return { whose: "another stack's", stack: other };
  // Nothing can be written ahead of the Namespace that the record lives in.
  const isExpected =
    entry?.pending === true ||
    (!entry && key === keyOf(namespaceRef(stack.namespace))) ||
    (!entry && wasLeftBehind(live));
  return entry?.uid === live.metadata.uid || (isExpected && isManaged)
    ? { whose: "ours" }
    : { whose: "someone else's" };
}

/** Whether it is of a sort that a stack leaves in place, and no other deploy tool has claimed it since. */
function wasLeftBehind(live: Manifest): boolean {
  const isLeft = isKept(live) || isCrd(live) || isHelmHook(live);
  return isLeft && managersOf(live).filter((entry) => deployTool(entry)).length === 1;
}

/** An object's own harms, with those that the checks found for it. */
export function harmsWith(plan: ObjectPlan, findings: readonly Finding[]): Harms {
  const found = findings.flatMap((finding) =>
    "harm" in finding && finding.key === plan.object.key ? [[finding.harm, finding.reason] as const] : [],
  );
  return found.length > 0 ? new Map([...plan.harms, ...found]) : plan.harms;
}
