/** Plays the controllers: for each destination cluster, BASE is deployed on a sandbox, and then the proposal is synced. */
import { isNamespace } from "../../kinds/namespace.ts";
import { placeOf } from "../../object/declaration.ts";
import { groupBy } from "../../object/group.ts";
import { keyOf, refOf } from "../../object/manifest.ts";
import { type Problem, problemsOf } from "../../object/problem.ts";
import { secretTextsOf, withoutSecretTexts } from "../../object/secret-copies.ts";
import { type App, type AppChanges, type AppKind, appKey, type AppPair, toAppId } from "../app.ts";
import { withLostTraffic, withMoves } from "./across-apps.ts";
import { application } from "./argocd/application.ts";
import { generateApplications } from "./argocd/application-set.ts";
import { isHook } from "./argocd/hooks.ts";
import { changesOf, forgotten } from "./changes.ts";
import type { Destination } from "./destination/destination.ts";
import { ageObjects } from "./destination/stand-ins.ts";
import { helmRelease } from "./flux/helm-release.ts";
import { kustomization } from "./flux/kustomization.ts";
import { type Verdict, whyHeld } from "./held.ts";
import { droppersFirst, inOrder } from "./order.ts";
import { refusedPods } from "./pods.ts";
import type { AppResult } from "./result.ts";
import { objectsOf, type Strategy, type SyncContext, type SyncLog } from "./strategy.ts";

const STRATEGIES: Partial<Record<AppKind, Strategy>> = {
  Application: application,
  Kustomization: kustomization,
  HelmRelease: helmRelease,
};

export interface PlayOptions extends Pick<SyncContext, "scratch" | "signal"> {
  /** Lends the sandbox for one destination cluster: an empty one, or a copy of the real one. */
  withDestination(
    cluster: string | undefined,
    base: App[],
    use: (destination: Destination) => Promise<void>,
  ): Promise<void>;
}

type Played = Map<string, { pair: AppPair; result: AppResult }>;

/** The destination clusters that need a sandbox. */
export function clustersOf({ changed }: AppChanges): (string | undefined)[] {
  return [
    ...new Set(
      changed
        .map(appOf)
        .filter(isPlayable)
        .map(({ destination }) => destination.cluster),
    ),
  ];
}

/** The result of each changed app, in the order of their turns. */
export async function playApps(changes: AppChanges, options: PlayOptions): Promise<AppResult[]> {
  const { argoSettings, argoProjects } = changes;
  const played: Played = new Map();
  const pairs = inOrder(droppersFirst(changes.changed), appOf);
  for (const [cluster, group] of groupBy(pairs, (pair) => appOf(pair).destination.cluster)) {
    const needed = changes.needed.filter(({ destination }) => destination.cluster === cluster);
    const base = [...needed, ...group.flatMap((pair) => baseOf(pair) ?? [])];
    const play = (destination?: Destination) => {
      const context = destination && {
        destination,
        argoSettings,
        argoProjects,
        scratch: options.scratch,
        signal: options.signal,
      };
      return playCluster(group, base, played, context);
    };
    await (group.some((pair) => isPlayable(appOf(pair))) ? options.withDestination(cluster, base, play) : play());
  }
  return pairs.flatMap(({ id }) => played.get(appKey(id))?.result ?? []);
}

function appOf({ before, after }: AppPair): App {
  const app = after ?? before;
  if (!app) throw new Error("An app is on at least one side.");
  return app;
}

function isPlayable({ kind, content }: App): boolean {
  return STRATEGIES[kind] !== undefined && (content.type === "objects" || content.type === "release");
}

/** BASE's side of an app, if it wrote to the cluster that the app now writes to. */
function baseOf(pair: AppPair): App | undefined {
  return pair.before?.destination.cluster === appOf(pair).destination.cluster ? pair.before : undefined;
}

async function playCluster(pairs: AppPair[], base: App[], played: Played, context?: SyncContext): Promise<void> {
  const undeployed = context ? await deployBase(pairs, base, context) : new Map<App, Problem[]>();
  const before = new Map(context?.destination.objects);
  const declared = new Set<string>();
  for (const pair of pairs) {
    const app = appOf(pair);
    const found = whyHeld(pair, played) ?? (await playApp(pair, undeployed, declared, context));
    const { cluster } = app.destination;
    const { outcome, changes = [], ...rest }: Verdict & Partial<AppResult> = found;
    const where = { destination: cluster === app.cluster ? undefined : cluster, source: placeOf(app.declared.origin) };
    played.set(appKey(pair.id), { pair, result: { ...toAppId(pair.id), outcome, ...where, changes, ...rest } });
  }
  if (!context) return;
  const entries = pairs.flatMap(({ id }) => played.get(appKey(id)) ?? []);
  const results = withMoves(
    withLostTraffic(
      entries.map(({ result }) => result),
      before,
      context.destination.objects,
      declared,
    ),
  );
  for (const [index, entry] of entries.entries()) entry.result = results[index] ?? entry.result;
}

/** Gives the apps that could not be deployed, each with the reason. */
async function deployBase(pairs: AppPair[], apps: App[], context: SyncContext): Promise<Map<App, Problem[]>> {
  const { destination } = context;
  const manifestsOf = (some: (App | undefined)[]) => some.flatMap(objectsOf).map(({ manifest }) => manifest);
  const undeployed = new Map<App, Problem[]>();
  destination.proposed = manifestsOf(pairs.map(({ after }) => after));
  destination.expected = manifestsOf(apps);
  for (const app of inOrder(apps, (one) => one)) {
    if ("problems" in app.content) undeployed.set(app, app.content.problems);
    else
      await STRATEGIES[app.kind]
        ?.deploy(app, context)
        .catch((error: unknown) => undeployed.set(app, problemsOf(error)));
  }
  await ageObjects(destination);
  destination.isDeployingBase = false;
  destination.takeJournal();
  destination.expected = destination.proposed;
  return undeployed;
}

async function playApp(
  pair: AppPair,
  undeployed: ReadonlyMap<App, Problem[]>,
  declared: Set<string>,
  context: SyncContext | undefined,
): Promise<Verdict & Partial<AppResult>> {
  const [app, base] = [appOf(pair), baseOf(pair)];
  const strategy = STRATEGIES[app.kind];
  const lacking = base && (undeployed.get(base) ?? ("problems" in base.content && base.content.problems));
  const ofBase = (lacking || []).map((problem) => ({ ...problem, message: `At BASE: ${problem.message}` }));
  if (lacking && !pair.after) return { outcome: "deleted", problems: ofBase };
  if (lacking && base?.content.type === "unknown") return { outcome: "unknown", problems: ofBase };
  const message =
    "BASE's version of this app does not render, so what it has in the cluster is not known. All of it is shown as new.";
  const warnings = lacking ? [{ code: "base-not-rendered", message }] : [];

  if (!strategy || !context) {
    const { changes, leftBehind } = generateApplications(pair);
    return {
      outcome: outcomeOf(pair, changes.length > 0),
      changes,
      leftBehind: listed(leftBehind),
      problems: [],
      warnings: listed(warnings),
    };
  }
  const { destination } = context;
  const standIns = new Set(destination.standIns);
  let log: SyncLog;
  try {
    log = await (pair.after ? strategy.sync(app, base, context) : strategy.remove(app, context));
  } catch (error) {
    destination.takeJournal();
    return { outcome: pair.after ? "unknown" : "deleted", problems: problemsOf(error) };
  }
  assumeNamespaces(destination, standIns);
  for (const { key } of log.targets) declared.add(key);
  const result = await resultOf(pair, log, destination);
  return { ...result, warnings: listed([...warnings, ...(result.warnings ?? [])]) };
}

/** A Namespace that BASE did not use, and that nothing creates, may or may not be in the cluster. */
function assumeNamespaces({ standIns, objects, assumptions }: Destination, earlier: ReadonlySet<string>): void {
  for (const key of standIns) {
    const object = objects.get(key);
    if (!earlier.has(key) && object && isNamespace(object))
      assumptions.set(
        key,
        `nothing in the repository creates Namespace ${object.metadata.name}, and the sync fails unless the cluster has it`,
      );
  }
}

async function resultOf(pair: AppPair, log: SyncLog, destination: Destination): Promise<Verdict & Partial<AppResult>> {
  const declared = new Set(log.targets.map(({ key }) => key));
  const journal = destination.takeJournal().filter(({ ref, before, goesWith }) => {
    const object = destination.objects.get(keyOf(ref)) ?? before;
    return goesWith !== undefined || declared.has(keyOf(ref)) || (object !== undefined && !isHook(object));
  });
  const known = [
    ...journal.flatMap(({ before }) => before ?? []),
    ...log.targets.map(({ manifest }) => manifest),
    ...objectsOf(pair.before).map(({ manifest }) => manifest),
  ];
  const texts = [...log.secretTexts, ...secretTextsOf(known)];
  const changes = await changesOf(journal, log.targets, destination, texts);
  const scrubbed = (problems: Problem[]) =>
    problems.map((one) => ({ ...one, message: withoutSecretTexts(one.message, texts) }));

  const stays = log.leftBehind.filter(({ ref }) => !declared.has(keyOf(ref)) && !destination.deleted.has(keyOf(ref)));
  const abandoned = baseOf(pair) ? [] : objectsOf(pair.before).filter(({ manifest }) => !isHook(manifest));
  const leftBehind = [
    ...stays.map(({ ref, reason }) => forgotten(ref, reason)),
    ...abandoned.map(({ manifest }) =>
      forgotten(refOf(manifest), "it stays in the cluster that the app wrote to before"),
    ),
  ];
  return {
    outcome: log.problems.length > 0 ? "fails" : outcomeOf(pair, changes.length + log.hooks.length > 0),
    changes,
    leftBehind: listed(leftBehind),
    hooks: listed(log.hooks),
    notReached: listed(log.notReached),
    problems: scrubbed(log.problems),
    warnings: listed(scrubbed([...log.warnings, ...(await refusedPods(changes, journal, log.targets, destination))])),
  };
}

function outcomeOf({ after }: AppPair, hasEffect: boolean): AppResult["outcome"] {
  return !after ? "deleted" : hasEffect ? "syncs" : "unchanged";
}

/** An empty list is left out of the JSON. */
function listed<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}
