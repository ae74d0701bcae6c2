/** Plans the releases of a stack's charts, once their ordinary objects are decided. */
import type { HookEvent } from "../../object/declaration.ts";
import { groupBy } from "../../object/group.ts";
import { groupKindOf, type Manifest } from "../../object/manifest.ts";
import { hookDigest, isHelmHook, releasesIn } from "../../object/release.ts";
import type { DecideContext } from "../decide/context.ts";
import type { PlanFlags } from "../input.ts";
import { declaredPlans, type DesiredObject, type Finding, type ObjectPlan } from "../object-plan.ts";
import { resolveInputs } from "../references/values.ts";
import { compareHook, type EarlierHook, planHook } from "./hook.ts";
import {
  type DeclaredHook,
  type HookPlan,
  isBefore,
  precedesHooks,
  type ReleasePlan,
  type ReleaseSchedule,
} from "./release-plan.ts";
import { scheduleRelease } from "./schedule.ts";

/** The releases in one cluster. */
export async function planReleases(context: DecideContext, all: readonly ObjectPlan[]): Promise<ReleasePlan[]> {
  const { input, snapshot } = context;
  const { name } = snapshot.cluster;
  const releases = releasesIn(input.declaration.objects.filter(({ cluster }) => cluster === name));
  const plans = releases.length > 0 ? all.filter(({ object }) => object.ref.cluster === name) : [];
  const schedules = await Promise.all(
    releases.map(async (release) => {
      const own = snapshot.hooks.filter(({ declared }) => declared.release === release);
      const hooks = await Promise.all(own.map((object) => declaredHook(context, object)));
      return scheduleRelease(input, snapshot, plans, { release, hooks });
    }),
  );
  const runs = inTheirOrder(schedules.flatMap(({ runs }) => runs));
  // A hook that does not run leaves its object as it is. If that is missing, nothing is known of when it is made.
  const idle = snapshot.hooks.filter(({ live }) => live);
  const laterThan = (run: (typeof runs)[number]): Set<string> => {
    const ordinary = declaredPlans(plans);
    const later = new Set(
      [...idle, ...[...ordinary, ...runs.map(({ hook }) => hook)].map(({ object }) => object)].map(({ key }) => key),
    );
    const before = [
      ...(isBefore(run) ? ordinary.filter(precedesHooks) : ordinary),
      ...runs.slice(0, runs.indexOf(run)).map(({ hook }) => hook),
    ];
    for (const { object } of before) later.delete(object.key);
    return later;
  };
  return Promise.all(schedules.map((schedule) => decideHooks(context, schedule, laterThan)));
}

/** The runs of several releases: every pre- hook comes before any post- hook. */
export function inTheirOrder<Run extends { event: HookEvent }>(runs: Run[]): Run[] {
  return runs.toSorted((a, b) => Number(isBefore(b)) - Number(isBefore(a)));
}

async function declaredHook({ links, resolve }: DecideContext, object: DesiredObject): Promise<DeclaredHook> {
  const { manifest, secret, unknowns } = await resolveInputs(object, links, resolve);
  const { hook, random } = object.declared;
  const digest = hookDigest(manifest, random, object.ref.namespace);
  return { object, events: hook?.events ?? [], manifest, isKnown: unknowns.length === 0, tainted: secret, digest };
}

async function decideHooks(
  context: DecideContext,
  schedule: ReleaseSchedule,
  laterThan: (run: ReleaseSchedule["runs"][number]) => ReadonlySet<string>,
): Promise<ReleasePlan> {
  const { key, release, hooks, runs, changed } = schedule;
  const needsEarlier = runs.length + changed.length > 0 && release.operation !== "delete";
  const fromHelm = release.deployed?.filter(isHelmHook).map((manifest) => ({ manifest }));
  const earlier = paired(hooks, needsEarlier ? (fromHelm ?? (await context.input.lastHooks())) : []);
  const [decided, compared] = await Promise.all([
    Promise.all(
      runs.map((run) => planHook(context, { ...run, release: key, earlier: earlier.get(run.hook) }, laterThan(run))),
    ),
    Promise.all(changed.map(async (hook) => (await compareHook(context, hook, earlier.get(hook))).compared)),
  ]);
  return { ...schedule, runs: decided, changed: compared };
}

/** Finds each hook's last run: by its name and events, by its name alone, or by all but a suffix, as a revision is. */
function paired(hooks: readonly DeclaredHook[], earlier: readonly EarlierHook[]): Map<DeclaredHook, EarlierHook> {
  const identities: ((manifest: Manifest) => string | undefined)[] = [
    ({ metadata }) => `${metadata.name} ${metadata.annotations?.["helm.sh/hook"]}`,
    ({ metadata }) => metadata.name,
    ({ metadata }) => `${metadata.name.replace(/-[^-]*$/, "")} ${metadata.annotations?.["helm.sh/hook"]}`,
  ];
  const pairs = new Map<DeclaredHook, EarlierHook>();
  for (const identity of identities) {
    const keyOf = ({ manifest }: EarlierHook): string => `${groupKindOf(manifest)} ${identity(manifest)}`;
    const taken = new Set(pairs.values());
    const free = groupBy(
      earlier.filter((one) => !taken.has(one)),
      keyOf,
    );
    for (const hook of hooks.filter((one) => !pairs.has(one))) {
      const match = free.get(keyOf(hook))?.shift();
      if (match) pairs.set(hook, match);
    }
  }
  return pairs;
}

/**
 * The plans without those of dropped objects whose name a hook takes over in this deploy. In a destroy only what a hook
 * left is spared, since an ordinary object of the name still has to go.
 */
export function withoutHookTakeovers(
  plans: readonly ObjectPlan[],
  releases: readonly ReleasePlan[],
  flags: PlanFlags,
): ObjectPlan[] {
  const [running, ofDelete] = [new Set<string>(), new Set<string>()];
  for (const { release, runs, hooks, isDeployed } of releases) {
    if (release.operation !== "delete") for (const { object } of runs) running.add(object.key);
    else for (const { object } of isDeployed && flags.hooks !== false ? hooks : []) ofDelete.add(object.key);
  }
  return plans.filter(
    ({ type, object: { key, entry } }) =>
      type !== "dropped" || !(running.has(key) || (entry?.hook && ofDelete.has(key))),
  );
}

/** A hook of two events is asked about twice, and what it has to say both times is said once. */
export function findingsOfHooks(runs: readonly HookPlan[], plans: readonly ObjectPlan[]): Finding[] {
  const byKey = groupBy(runs, ({ object }) => object.key);
  const shared =
    runs.length > 0 ? plans.filter(({ type, object }) => type === "declared" && byKey.has(object.key)) : [];
  return [
    ...new Map(runs.flatMap(({ findings }) => findings).map((one) => [JSON.stringify(one), one])).values(),
    ...shared.map(({ object: { key } }) => ({
      key,
      note: byKey.get(key)?.some(({ event }) => event.startsWith("post-"))
        ? "A hook of the same name takes its place at the end of the deploy."
        : "A hook of the same name takes its place first, so it is written again.",
    })),
  ];
}
