/** Plays the controllers: for each destination cluster, BASE is deployed on a sandbox, and then the proposal is synced. */
import { isNamespace } from "../../kinds/namespace.ts";
import { placeOf } from "../../object/declaration.ts";
import { groupBy } from "../../object/group.ts";
import { problemsOf } from "../../object/problem.ts";
import { type App, type AppChanges, appKey, type AppPair, toAppId } from "../app.ts";
import { withLostTraffic, withMoves } from "./across-apps.ts";
import { listed, outcomeOf, resultOf } from "./app-result.ts";
import { generateApplications } from "./argocd/application-set.ts";
import { appOf, type Base, baseOf, deployBase } from "./base.ts";
import type { Destination } from "./destination/destination.ts";
import { whyHeld } from "./held.ts";
import { droppersFirst, inOrder } from "./order.ts";
import type { AppResult, Verdict } from "./result.ts";
import { STRATEGIES } from "./strategies.ts";
import type { SyncContext } from "./strategy.ts";

export interface PlayOptions extends Pick<SyncContext, "scratch" | "signal"> {
  /** Lends the sandbox for one destination cluster: an empty one, or a copy of the real one. */
  withDestination(
    cluster: string | undefined,
    base: App[],
    use: (destination: Destination) => Promise<void>,
  ): Promise<void>;
}

type Played = Map<string, { pair: AppPair; result: AppResult }>;

/** A sandbox on which BASE is deployed. */
interface Rehearsal {
  context: SyncContext;
  base: Base;
  /** The keys of what the apps that have had their turn declare. */
  declared: Set<string>;
}

/** The destination clusters that need a sandbox. */
export function clustersOf({ changed }: AppChanges): (string | undefined)[] {
  const apps = changed.map(appOf).filter(isPlayable);
  return [...new Set(apps.map(({ destination }) => destination.cluster))];
}

/** The result of each changed app, in the order of their turns. */
export async function playApps(changes: AppChanges, options: PlayOptions): Promise<AppResult[]> {
  const { argoSettings, argoProjects } = changes;
  const { scratch, signal, withDestination } = options;
  const played: Played = new Map();
  const pairs = inOrder(droppersFirst(changes.changed), appOf);
  for (const [cluster, group] of groupBy(pairs, (pair) => appOf(pair).destination.cluster)) {
    const needed = changes.needed.filter(({ destination }) => destination.cluster === cluster);
    const base = [...needed, ...group.flatMap((pair) => baseOf(pair) ?? [])];
    if (!group.some((pair) => isPlayable(appOf(pair)))) await playCluster(group, played);
    else {
      await withDestination(cluster, base, async (destination) => {
        const context = { destination, argoSettings, argoProjects, scratch, signal };
        await playCluster(group, played, {
          context,
          base: await deployBase(group, base, context),
          declared: new Set(),
        });
      });
    }
  }
  return pairs.flatMap(({ id }) => played.get(appKey(id))?.result ?? []);
}

function isPlayable({ kind, content }: App): boolean {
  return STRATEGIES[kind] !== undefined && (content.type === "objects" || content.type === "release");
}

async function playCluster(pairs: AppPair[], played: Played, rehearsal?: Rehearsal): Promise<void> {
  for (const pair of pairs) {
    rehearsal?.context.signal?.throwIfAborted();
    const { outcome, changes = [], ...rest } = whyHeld(pair, played) ?? (await playApp(pair, rehearsal));
    const { cluster, destination, declared } = appOf(pair);
    const where = {
      destination: destination.cluster === cluster ? undefined : destination.cluster,
      source: placeOf(declared.origin),
    };
    played.set(appKey(pair.id), { pair, result: { ...toAppId(pair.id), outcome, ...where, changes, ...rest } });
  }
  if (!rehearsal) return;
  const { base, context, declared } = rehearsal;
  const entries = pairs.flatMap(({ id }) => played.get(appKey(id)) ?? []);
  const alone = entries.map(({ result }) => result);
  const together = withMoves(withLostTraffic(alone, base.objects, context.destination.objects, declared));
  for (const [index, entry] of entries.entries()) entry.result = together[index] ?? entry.result;
}

async function playApp(pair: AppPair, rehearsal: Rehearsal | undefined): Promise<Verdict> {
  const before = baseOf(pair);
  const lacking =
    before && ("problems" in before.content ? before.content.problems : rehearsal?.base.undeployed.get(before));
  if (!lacking) return syncApp(pair, rehearsal);
  const problems = lacking.map((problem) => ({ ...problem, message: `At BASE: ${problem.message}` }));
  if (!pair.after) return { outcome: "deleted", problems };
  if (before.content.type === "unknown") return { outcome: "unknown", problems };

  const verdict = await syncApp(pair, rehearsal);
  const message =
    "BASE's version of this app does not render, so what it has in the cluster is not known. It is played as a new app.";
  return { ...verdict, warnings: [{ code: "base-not-rendered", message }, ...(verdict.warnings ?? [])] };
}

async function syncApp(pair: AppPair, rehearsal: Rehearsal | undefined): Promise<Verdict> {
  const app = appOf(pair);
  const strategy = STRATEGIES[app.kind];
  if (!strategy || !rehearsal) {
    const { changes, leftBehind } = generateApplications(pair);
    return { outcome: outcomeOf(pair, changes.length > 0), changes, leftBehind: listed(leftBehind), problems: [] };
  }
  const { context, base, declared } = rehearsal;
  const { destination } = context;
  const standIns = new Set(destination.standIns);
  try {
    const log = await (pair.after ? strategy.sync(app, baseOf(pair), context) : strategy.remove(app, context));
    assumeNamespaces(destination, standIns);
    for (const { key } of log.targets) declared.add(key);
    return await resultOf(pair, log, destination, base);
  } catch (error) {
    destination.takeJournal();
    const problems = problemsOf(error);
    // No controller could send such a name either.
    const outcome = problems.every(({ code }) => code === "invalid-name") ? "fails" : "unknown";
    return { outcome: pair.after ? outcome : "deleted", problems };
  }
}

/** A Namespace that BASE did not use, and that nothing creates, may or may not be in the cluster. */
function assumeNamespaces({ standIns, objects, assumptions }: Destination, earlier: ReadonlySet<string>): void {
  for (const key of standIns) {
    const object = objects.get(key);
    if (earlier.has(key) || !object || !isNamespace(object)) continue;
    assumptions.set(
      key,
      `nothing in the repository creates Namespace ${object.metadata.name}, and the sync fails unless the cluster has it`,
    );
  }
}
