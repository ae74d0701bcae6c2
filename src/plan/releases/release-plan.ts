/** What a plan holds about a chart's release and its hooks, and where their writes come in a deploy. All of it is read-only. */
import { removesItself } from "../../kinds/job.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { namespaceRef } from "../../kinds/namespace.ts";
import { isActivePod } from "../../kinds/pod.ts";
import type { Hook, HookEvent, Release } from "../../object/declaration.ts";
import type { Difference } from "../../object/diff.ts";
import { groupBy } from "../../object/group.ts";
import { numberAt } from "../../object/json.ts";
import type { StackId } from "../../object/managers.ts";
import { keyOf, type Manifest } from "../../object/manifest.ts";
import type { Path } from "../../object/path.ts";
import type { Secrets } from "../../object/secrets.ts";
import type { Entry, RecordedHook, RecordedRelease } from "../../state/record.ts";
import type { Write } from "../decide/decision.ts";
import {
  type DecidedStack,
  type DeclaredPlan,
  type DesiredObject,
  type DroppedPlan,
  type Finding,
  type Harms,
  type LocatedObject,
  NO_HARMS,
  type ObjectPlan,
} from "../object-plan.ts";
import type { ClusterSnapshot } from "../observe/snapshot.ts";

export interface DeclaredHook {
  readonly object: DesiredObject;
  readonly events: HookEvent[];
  /** With the known references filled in, and whether that is all of them. */
  readonly manifest: Manifest;
  readonly isKnown: boolean;
  /** Where it holds values that come from secrets. */
  readonly tainted: Path[];
  /** The same for every render, whatever its random values. */
  readonly digest: string;
}

/** What an apply does about one release, before the server is asked about its hooks. */
export interface ReleaseSchedule {
  /** From `releaseKeyOf`. */
  readonly key: string;
  readonly release: Release;
  readonly hooks: readonly DeclaredHook[];
  /** Whether the apply installs, upgrades, rolls back or uninstalls it. */
  readonly isDeployed: boolean;
  /** What the record has of it from the start of the apply; nothing once it has left the stack. */
  readonly record?: RecordedRelease;
  /** The hooks that run, each event's in their order. */
  readonly runs: readonly { hook: DeclaredHook; event: HookEvent; isResumed?: boolean }[];
  /** The hooks that have changed and do not run now, and those for a delete or a rollback that the chart has dropped. */
  readonly changed: readonly DeclaredHook[];
  readonly dropped: readonly RecordedHook[];
  /** What its hooks left under Helm, which joins the record. */
  readonly adopted: readonly Entry[];
}

/** A hook against its last run. */
export interface ComparedHook extends DeclaredHook {
  readonly differences: Difference[];
  /** Whether there was one to compare it with. */
  readonly isNew: boolean;
  readonly secrets: Secrets;
}

/** One run of a hook. */
export interface HookPlan extends ComparedHook {
  /** The key of its release. */
  readonly release: string;
  readonly event: HookEvent;
  /** Whether an object of its name is written over, and not deleted first. */
  readonly isInPlace: boolean;
  /** Whether an earlier apply has started it, so that it is only waited for. */
  readonly isResumed?: boolean;
  readonly write: Write;
  readonly harms: Harms;
  /** Its write as the checks that span objects see it, and the delete that its policy asks for once it has succeeded. */
  readonly plan: DeclaredPlan;
  readonly cleanup?: DroppedPlan;
  /** The live objects that hold a node port or an address that it asks for. */
  readonly holders: ClusterSnapshot["holders"];
  /** These say what its dry run found, and after `checkHooks`, what holds at its turn. */
  readonly unverified?: string;
  readonly isRefused: boolean;
  readonly findings: Finding[];
}

export interface ReleasePlan extends Omit<ReleaseSchedule, "runs" | "changed"> {
  readonly runs: readonly HookPlan[];
  readonly changed: readonly ComparedHook[];
}

export function isBefore({ event }: { event: HookEvent }): boolean {
  return event.startsWith("pre-");
}

/** A hook may be in a new Namespace, or of a kind that the deploy brings, so these are written ahead of the pre- hooks. */
export function precedesHooks(plan: ObjectPlan): boolean {
  if (plan.type === "dropped") return false;
  const { declared, ref } = plan.object;
  return declared.isSharedCrd === true || (kindOf(ref).contents !== undefined && plan.action === "create");
}

/** The pods of a post-delete hook may use what earlier hooks left, such as an account, so that is deleted after them. */
export function outlastsHooks(hooks: readonly HookPlan[], { entry, ref }: LocatedObject): boolean {
  return (
    entry?.hook === true && !ref.cluster && hooks.some((hook) => !isBefore(hook) && kindOf(hook.object.ref).podTemplate)
  );
}

/** Deleting a CRD or a Namespace would take other objects with it, and no plan has shown that. */
export function isDeletedOn(outcome: Hook["deletePolicies"][number], { declared, ref }: DesiredObject): boolean {
  return declared.hook?.deletePolicies.includes(outcome) === true && !kindOf(ref).contents;
}

/** The stack as its ordinary objects meet it: after the pre- hooks. */
export function afterPreHooks(stack: DecidedStack, hooks: readonly HookPlan[]): DecidedStack {
  if (hooks.length === 0) return stack;
  return atTurn(
    stack,
    stack.plans,
    stepsOf(hooks.filter(isBefore)).map(({ result }) => result),
  );
}

/** Each write and delete of a hook, in the order of the apply, as a stack of that one plan with all that comes before it. */
export function turnsOf(stack: DecidedStack, hooks: readonly HookPlan[]): { hook: HookPlan; turn: DecidedStack }[] {
  if (hooks.length === 0) return [];
  const ordinary = [...stack.plans.values()];
  const untargeted = [...stack.untargeted, ...ordinary.map(({ object }) => object)];
  const done: ObjectPlan[] = ordinary.filter(precedesHooks);
  const run = (some: HookPlan[]) =>
    stepsOf(some).map(({ hook, plan, result }) => {
      const deleteRefusals = plan.action === "replace" || plan.action === "delete" ? stack.deleteRefusals : new Map();
      const turn = atTurn({ ...stack, untargeted, deleteRefusals }, new Map([[plan.object.key, plan]]), done);
      done.push(result);
      return { hook, turn };
    });
  const before = run(hooks.filter(isBefore));
  for (const plan of ordinary) if (precedesPostHooks(stack.stack, hooks, plan)) done.push(plan);
  return [...before, ...run(hooks.filter((hook) => !isBefore(hook)))];
}

/** The stack as another stack meets it: its plans also have what its hooks leave. */
export function withHookResults(stack: DecidedStack, hooks: readonly HookPlan[]): DecidedStack {
  const results = stepsOf(hooks.filter((hook) => !isBefore(hook))).map(
    ({ result }) => [result.object.key, result] as const,
  );
  return { ...stack, plans: new Map([...stack.earlier, ...stack.plans, ...results]), earlier: new Map() };
}

/** The stack's own Namespace is deleted at the very end. */
function precedesPostHooks({ namespace }: StackId, hooks: readonly HookPlan[], plan: ObjectPlan): boolean {
  if (plan.type === "declared") return true;
  return (
    plan.action === "delete" && plan.object.key !== keyOf(namespaceRef(namespace)) && !outlastsHooks(hooks, plan.object)
  );
}

/** Of several plans under one key, the last says what is there. Each starts from today's object, so none is counted twice. */
function atTurn(stack: DecidedStack, plans: DecidedStack["plans"], done: readonly ObjectPlan[]): DecidedStack {
  const earlier = new Map(done.filter(({ object }) => !plans.has(object.key)).map((plan) => [plan.object.key, plan]));
  const deployers = stack.deployers.map((deployer) => ({
    ...deployer,
    rightsAtStake: deployer.rightsAtStake.filter(({ neededBy }) => neededBy === undefined || plans.has(neededBy)),
  }));
  return { ...stack, plans, earlier, deployers };
}

/** A release's hooks run one after another, and those that their policies delete go once all have run, the last first. */
function stepsOf(hooks: readonly HookPlan[]): { hook: HookPlan; plan: ObjectPlan; result: ObjectPlan }[] {
  return [...groupBy(hooks, ({ release }) => release).values()].flatMap((own) => [
    ...own.map((hook) => ({ hook, plan: hook.plan, result: onceEnded(hook.plan) })),
    ...own.toReversed().flatMap((hook) => (hook.cleanup ? { hook, plan: hook.cleanup, result: hook.cleanup } : [])),
  ]);
}

/** How long a write that follows a hook is tried again while its quota has no room. */
const SOON_SECONDS = 60;

/** A hook is waited for, so by the next write its Pod has ended, and a Job that soon removes itself is as good as gone. */
function onceEnded(plan: DeclaredPlan): ObjectPlan {
  const { object, future } = plan;
  if (removesItself(future) && (numberAt(future, "spec.ttlSecondsAfterFinished") ?? 0) < SOON_SECONDS)
    return deletionOf(object);
  if (!isActivePod(future) || !("write" in plan)) return plan;
  return { ...plan, denial: undefined, future: { ...future, status: { phase: "Succeeded" } } };
}

export function deletionOf(object: LocatedObject): DroppedPlan {
  return { type: "dropped", action: "delete", object, harms: NO_HARMS };
}
