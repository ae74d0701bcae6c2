/** Whether an apply deploys a release, and which of its hooks run then. Pure. */
import { outcomeOf, runsToCompletion } from "../../kinds/job.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { isKept } from "../../object/annotations.ts";
import type { HelmOperation, HookEvent, Release } from "../../object/declaration.ts";
import { groupBy } from "../../object/group.ts";
import { digest } from "../../object/json.ts";
import { keyInCluster, keyOf } from "../../object/manifest.ts";
import { isHelmHook, isMost, isSameRender, releaseKeyOf, stableDigest, UNNAMED_RELEASE } from "../../object/release.ts";
import type { Entry, RecordedRelease, Unfinished } from "../../state/record.ts";
import type { PlanInput } from "../input.ts";
import { actionOf, type ObjectPlan, ownershipOf } from "../object-plan.ts";
import type { ClusterSnapshot } from "../observe/snapshot.ts";
import type { DeclaredHook, ReleaseSchedule } from "./release-plan.ts";

/** `plans` are those of the snapshot's cluster. */
export function scheduleRelease(
  input: PlanInput,
  snapshot: ClusterSnapshot,
  plans: readonly ObjectPlan[],
  { release, hooks }: { release: Release; hooks: DeclaredHook[] },
): ReleaseSchedule {
  const { namespace, name, chart, cluster, renderedRevision } = release;
  const key = releaseKeyOf(release);
  const recorded = input.stored.record.releases?.find((one) => releaseKeyOf(one) === key);
  const operation = !recorded && isRunningElsewhere(release, snapshot) ? "upgrade" : release.operation;
  const idle = { key, release, hooks, isDeployed: false, runs: [], changed: [], dropped: [], adopted: [] };
  const record: RecordedRelease = {
    namespace,
    name,
    chart,
    ...(cluster && { cluster }),
    isInstalled: recorded?.isInstalled ?? operation !== "install",
    revision: release.revision - 1,
    renderedRevision,
    digest: release.digest,
    checksums: release.checksums,
    upgradeDigests: release.upgradeDigests,
    hooks: hooks.map(({ object, events, digest }) => ({ ...object.ref, events, digest })),
  };
  const adopted = recorded || operation !== "upgrade" ? [] : leftByHelm(input, snapshot, hooks, key);
  if (input.flags.targets?.length) return { ...idle, record: recorded ?? record, adopted };
  if (operation === "delete" && !input.isDestroy && !isUninstalled(key, snapshot, recorded)) return idle;

  const changed = operation === "upgrade" || operation === "rollback" ? changedHooks(release, hooks, recorded) : [];
  const dropped = operation === "delete" ? [] : droppedHooks(hooks, recorded);
  const isDeployed =
    operation === "install" ||
    operation === "delete" ||
    recorded?.unfinished !== undefined ||
    release.hasFailed === true ||
    changed.length + dropped.length > 0 ||
    plans.some((plan) => isChangeOf(plan, release, key, recorded));

  const withHooks = input.flags.hooks !== false;
  if (!isDeployed) {
    const runs = withHooks ? missingHooks(hooks, []) : [];
    return { ...idle, runs, adopted, record: recorded ? { ...recorded, hooks: record.hooks } : record };
  }
  const unfinished = carriedOn(release, operation, snapshot, hooks, recorded);
  const events = withHooks ? ([`pre-${operation}`, `post-${operation}`] as const) : [];
  const due = events.flatMap((event) =>
    dueAt(event, hooks, unfinished).map((hook) => ({ hook, event, isResumed: isUnderWay(hook, event, unfinished) })),
  );
  const runs = [...(withHooks && operation !== "delete" ? missingHooks(hooks, due) : []), ...due];
  const hasRun = ({ digest }: DeclaredHook): boolean => runs.some(({ hook }) => hook.digest === digest);
  return {
    ...idle,
    isDeployed,
    record:
      operation === "delete"
        ? { ...(recorded ?? record), unfinished }
        : { ...record, revision: release.revision, unfinished },
    runs,
    changed: changed.filter((hook) => !hasRun(hook)),
    dropped,
    adopted,
  };
}

/** A chart for another cluster is rendered before that is reached, so only now can its objects show that it is installed. */
function isRunningElsewhere(release: Release, { objects }: ClusterSnapshot): boolean {
  if (!release.cluster || release.operation !== "install") return false;
  const own = [...objects.values()].filter(({ declared }) => declared.release === release && !declared.isSharedCrd);
  return isMost(
    own.filter(({ live }) => live && !isKept(live)),
    own,
  );
}

/** A chart whose objects live on in the stack, under another release or as manifests, must not clean up after itself. */
function isUninstalled(key: string, { objects, dropped }: ClusterSnapshot, recorded: RecordedRelease | undefined) {
  const isOwn = ({ entry }: { entry?: Entry }): boolean => entry?.release === key && !entry.hook && !entry.sharedCrd;
  return ![...objects.values()].some(isOwn) && (dropped.some(isOwn) || recorded?.unfinished?.operation === "delete");
}

function isChangeOf(plan: ObjectPlan, release: Release, key: string, recorded: RecordedRelease | undefined): boolean {
  if (actionOf(plan) === "unchanged") return false;
  const isUnnamed = release.chart === UNNAMED_RELEASE.chart;
  if (plan.type === "declared") return isUnnamed || plan.object.declared.release === release;
  const { live, entry } = plan.object;
  // An older record does not say which release an object came from.
  return live !== undefined && !entry?.sharedCrd && (entry?.release ? entry.release === key : !recorded);
}

/** A hook that runs only at the install can never run again, so its changes count for nothing. */
function changedHooks({ deployed = [] }: Release, hooks: DeclaredHook[], recorded: RecordedRelease | undefined) {
  const isAsBefore = ({ object, manifest, digest }: DeclaredHook): boolean =>
    recorded
      ? recorded.hooks.some((hook) => hook.digest === digest) ||
        recorded.upgradeDigests?.includes(stableDigest(manifest, object.declared.random)) === true
      : deployed.length === 0 || deployed.some((earlier) => isSameRender({ ...object.declared, manifest }, earlier));
  return hooks.filter((hook) => !hook.events.every((event) => event.endsWith("-install")) && !isAsBefore(hook));
}

/** Only these run from the record. Others often leave a chart's output by themselves, once `lookup` finds their work. */
function droppedHooks(hooks: DeclaredHook[], recorded: RecordedRelease | undefined) {
  const isDeclared = new Set(hooks.flatMap(({ object, digest }) => [object.key, digest]));
  return (recorded?.hooks ?? []).filter(
    (hook) =>
      hook.events.some((event) => /-(?:delete|rollback)$/.test(event)) &&
      !isDeclared.has(keyOf(hook)) &&
      !isDeclared.has(hook.digest),
  );
}

/** The deploy that this one retries, or else a new one. An install or a delete is carried on whatever has changed. */
function carriedOn(
  release: Release,
  operation: HelmOperation,
  snapshot: ClusterSnapshot,
  hooks: DeclaredHook[],
  recorded: RecordedRelease | undefined,
): Unfinished {
  const own = [...snapshot.objects.values()].filter(
    ({ declared }) => declared.release === release && !declared.isSharedCrd,
  );
  const objects = digest(own.map(({ declared }) => stableDigest(declared.manifest, declared.random)).sort());
  const earlier = recorded?.unfinished;
  const isRetry =
    earlier?.operation === operation &&
    (operation === "install" || operation === "delete" || earlier.objects === objects);
  if (isRetry) {
    const { started, succeeded } = earlier;
    // One that its policy deletes is resumed instead, for the sake of that.
    const hasEnded = (hook: DeclaredHook, event: HookEvent): boolean =>
      isUnderWay(hook, event, earlier) &&
      outcomeOf(hook.object.live) === "succeeded" &&
      !hook.object.declared.hook?.deletePolicies.includes("hook-succeeded");
    return started && hooks.some((hook) => hasEnded(hook, started.event))
      ? { operation, objects, succeeded: [...succeeded, { event: started.event, digest: started.digest }] }
      : { operation, objects, succeeded, started };
  }
  // An older record does not say which hooks ran. If its install wrote the objects, it had passed the pre- hooks.
  const passed = operation === "install" && release.deployed ? hooks : [];
  const event = "pre-install";
  const succeeded = passed.flatMap(({ events, digest }) =>
    events.includes(event) ? ({ event, digest } as const) : [],
  );
  return { operation, objects, succeeded };
}

/** Whether an earlier apply made this hook's Job or Pod, did not see it end, and it has not failed since. */
function isUnderWay({ object: { ref, live, entry }, digest }: DeclaredHook, event: HookEvent, { started }: Unfinished) {
  if (started?.event !== event || started.digest !== digest || !runsToCompletion(ref) || !live || !entry) return false;
  const { uid = "", deletionTimestamp } = live.metadata;
  return !started.replaces.includes(uid) && !deletionTimestamp && outcomeOf(live) !== "failed";
}

/** The hooks of an event that have yet to succeed, with those that they may need and that do not last. */
function dueAt(event: HookEvent, hooks: DeclaredHook[], { succeeded }: Unfinished): DeclaredHook[] {
  const all = inHelmsOrder(hooks.filter(({ events }) => events.includes(event)));
  const isOpen = ({ digest }: DeclaredHook): boolean =>
    !succeeded.some((one) => one.event === event && one.digest === digest);
  const isNeededAgain = ({ object: { ref, live, declared } }: DeclaredHook): boolean =>
    !runsToCompletion(ref) && (!live || declared.hook?.deletePolicies.includes("hook-succeeded") === true);
  return all.some(isOpen) ? all.filter((hook) => isOpen(hook) || isNeededAgain(hook)) : [];
}

/** The objects that hooks left for good, and that someone has deleted since. */
function missingHooks(hooks: DeclaredHook[], due: ReleaseSchedule["runs"]): ReleaseSchedule["runs"] {
  const missing = inHelmsOrder(hooks).flatMap((hook) => {
    const { key, ref, live, entry, declared } = hook.object;
    const event = ["upgrade", "install"].flatMap((name) => hook.events.filter((one) => one.endsWith(name)))[0];
    const lasts = !runsToCompletion(ref) && !declared.hook?.deletePolicies.includes("hook-succeeded");
    const isMissing = entry?.hook && entry.uid && !live && !due.some((run) => run.hook.object.key === key);
    return event && lasts && isMissing ? { hook, event } : [];
  });
  return [...groupBy(missing, ({ hook }) => hook.object.key).values()].map(([first]) => first);
}

function leftByHelm(
  { stack }: PlanInput,
  { objects }: ClusterSnapshot,
  hooks: DeclaredHook[],
  release: string,
): Entry[] {
  return [...groupBy(hooks, ({ object }) => object.key).values()].flatMap(([{ object }]) => {
    const { key, ref, live, entry } = object;
    if (entry || objects.has(key) || !live || !isHelmHook(live)) return [];
    return ownershipOf(stack, object, live).whose === "another stack's"
      ? []
      : { ...ref, uid: live.metadata.uid, hook: true, release };
  });
}

/**
 * By weight, then name, then kind. Where a pod would wait for ever in that order, for an account or for settings of its
 * own weight, everything of that weight that makes no pods goes first.
 */
function inHelmsOrder(hooks: DeclaredHook[]): DeclaredHook[] {
  const weightOf = ({ object }: DeclaredHook): number => object.declared.hook?.weight ?? 0;
  const makesPods = ({ object }: DeclaredHook): number => Number(kindOf(object.ref).podTemplate !== undefined);
  const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);
  const byName = (a: DeclaredHook, b: DeclaredHook): number =>
    compare(a.object.ref.name, b.object.ref.name) ||
    makesPods(a) - makesPods(b) ||
    compare(a.object.ref.kind, b.object.ref.kind);

  const sorted = hooks.toSorted((a, b) => weightOf(a) - weightOf(b) || byName(a, b));
  return [...groupBy(sorted, weightOf).values()].flatMap((peers) => {
    const needsLater = ({ object, manifest }: DeclaredHook, index: number): boolean | undefined =>
      kindOf(manifest)
        .needs?.(manifest)
        .some((need) =>
          peers.slice(index + 1).some((later) => later.object.key === keyInCluster(object.ref.cluster, need)),
        );
    return peers.some((hook, index) => makesPods(hook) && needsLater(hook, index))
      ? peers.toSorted((a, b) => makesPods(a) - makesPods(b))
      : peers;
  });
}
