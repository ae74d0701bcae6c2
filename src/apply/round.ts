import { removesItself } from "../kinds/job.ts";
import { keptIn } from "../object/lazy.ts";
import { describe, keyOf, type Manifest } from "../object/manifest.ts";
import { unfinishedHandover } from "../plan/dependencies/handover.ts";
import { interceptedKeys } from "../plan/dependencies/webhooks.ts";
import {
  actionOf,
  type DeclaredPlan,
  declaredPlans,
  type DroppedPlan,
  isPostponed,
  isWritten,
  type ObjectPlan,
} from "../plan/object-plan.ts";
import { type Edge, withFollowers } from "../plan/order/graph.ts";
import type { ExecutablePlan } from "../plan/planner.ts";
import { isBefore } from "../plan/releases/release-plan.ts";
import { deleteDropped } from "./delete.ts";
import { confirmWrite } from "./reconsider.ts";
import type { RecordWriter } from "./record-writer.ts";
import type { Run } from "./run.ts";
import { deleteSurvivors, survivorsOf } from "./survivors.ts";
import { writeObject } from "./write.ts";

/** Carries out one executable plan. What waits for a value, or for what does, is `postponed` to the next round. */
export interface Round {
  /** Keys. */
  postponed: ReadonlySet<string>;
  /** Writes these objects, each as soon as those that it waits for allow. */
  write(plans: DeclaredPlan[]): Promise<void>;
  /** Waits until every object is ready, if the apply waits, and ends the handovers. */
  settle(): Promise<void>;
  /** Deletes or forgets an object after those that it waits for, unless that is done already. */
  drop: (plan: DroppedPlan, options: { untilGone: boolean }) => Promise<boolean>;
}

/** How long proxies get to follow a switched Service before the old pods go. */
const DRAIN_MS = 2_000;
/** How long API servers get to take up a change to admission. Nothing tells when they have, and policies take a second. */
export const UPTAKE_MS = 2_000;

/** Records what the round may write, so that no kill can leave an object that the record lacks. */
export async function startRound(run: Run, record: RecordWriter, executable: ExecutablePlan): Promise<Round> {
  const { plans, graph } = executable;
  const isLeft = ({ object }: ObjectPlan): boolean => !run.done.has(object.key);
  const declared = declaredPlans(plans.values());
  const postponed = withFollowers(
    graph,
    declared.filter((plan) => isLeft(plan) && isPostponed(plan)).map(({ object }) => object.key),
  );
  for (const key of run.done) postponed.delete(key);
  const due = declared.filter(({ object }) => !postponed.has(object.key));
  const edgesTo = ({ object }: ObjectPlan) => graph.edgesTo.get(object.key) ?? [];
  const followsHooks = executable.hooks.some(isBefore);
  const intercepted = interceptedKeys(executable);

  record.open(executable);
  await Promise.all(
    due
      .filter((plan) => isLeft(plan) && isWritten(plan))
      .map(async (plan) => record.expect(plan, { survivors: await survivorsOf(run, plan) })),
  );
  if (record.revision) await record.save();

  /** Each object as this round wrote it, for as long as a wait may start from that. */
  const objects = new Map<ObjectPlan, Manifest | undefined>();
  const mustBeReady = new Set(
    [...graph.edgesTo.values()].flat().flatMap(({ first, until }) => (until === "ready" ? first : [])),
  );
  const dropping = new Map<ObjectPlan, Promise<boolean>>();

  const drop: Round["drop"] = (plan, { untilGone }) =>
    keptIn(dropping, plan, async () => {
      if (!isLeft(plan)) return true;
      const isAwaited = graph.awaited.has(plan.object.key);
      const options = { untilGone: untilGone || isAwaited, followsOthers: edgesTo(plan).length > 0 };
      return (await passes(plan, edgesTo(plan))) && deleteDropped(run, record, plan, options);
    });

  const written = onceEach(async (plan): Promise<boolean> => {
    if (plan.type === "dropped") return drop(plan, { untilGone: true });
    if (!isLeft(plan)) return true;
    const { key, ref } = plan.object;
    const makingWay = edgesTo(plan).filter(({ until }) => until === "gone");
    if (
      !(await passes(
        plan,
        edgesTo(plan).filter(({ until }) => until !== "gone"),
      ))
    )
      return false;
    const followsOthers = followsHooks || edgesTo(plan).some(({ first }) => plans.get(first)?.action !== "unchanged");
    const retryReasons = { followsOthers, isIntercepted: intercepted.has(key) };

    // A delete cannot be taken back, so the server is first asked again about the write that it is for.
    if ("write" in plan && (plan.action === "replace" || makingWay.length > 0)) {
      const leaving = () =>
        makingWay.flatMap(({ first }) => (run.done.has(first) ? [] : (plans.get(first)?.object ?? [])));
      if (!(await run.attempt(ref, () => confirmWrite(run, plan, leaving, retryReasons)))) return false;
    }
    if (!(await passes(plan, makingWay))) return false;
    if ("write" in plan) await run.nextTurn();
    return run.attempt(ref, async () => {
      const object = await writeObject(run, plan, retryReasons);
      record.settle(plan, object);
      if (run.wait || mustBeReady.has(key) || record.entry(key)?.survivors) objects.set(plan, object);
      run.done.add(key);
    });
  });

  const ready = onceEach(async (plan): Promise<boolean> => {
    if (!(await written(plan))) return false;
    const object = objects.get(plan) ?? (plan.type === "declared" ? plan.object.live : undefined);
    objects.delete(plan);
    return !object || waitUntilReady(run, record, plan, object);
  });

  const enforced = onceEach(async (plan): Promise<boolean> => {
    if (!(await written(plan))) return false;
    await run.clock.sleep(UPTAKE_MS);
    return true;
  });

  const attempted = (plan: ObjectPlan): Promise<boolean> => written(plan).then(() => true);
  const milestones = { attempted, written, gone: written, enforced, ready, available: run.wait ? ready : written };

  /** Waits for the objects at the start of these edges, and says whether they all came far enough. */
  async function passes(plan: ObjectPlan, edges: readonly Edge[]): Promise<boolean> {
    if (edges.length === 0) return true;
    const outcomes = edges.map(async ({ first, until }) => {
      const other = plans.get(first);
      return !other || (await milestones[isWritten(plan) ? until : "written"](other)) ? [] : [other];
    });
    const [blocker] = (await Promise.all(outcomes)).flat();
    if (blocker && isWritten(plan)) {
      const reason = `it waits for ${describe(blocker.object.ref)}`;
      run.onProgress({ type: "skipped", object: plan.object.ref, action: actionOf(plan), reason });
    }
    return !blocker;
  }

  /** The pods that a replaced workload left running go once it is ready, and what follows it has been switched. */
  async function endHandover(plan: DeclaredPlan): Promise<void> {
    const { key, ref } = plan.object;
    const survivors = record.entry(key)?.survivors;
    if (!survivors) return;
    const isUnswitched = (other: ObjectPlan) => isLeft(other) && edgesTo(other).some(({ first }) => first === key);
    if (!(await ready(plan)) || declared.some(isUnswitched)) {
      if (!isLeft(plan)) run.onProgress({ type: "warning", problem: unfinishedHandover(plan) });
      return;
    }
    await run.clock.sleep(DRAIN_MS);
    if (await run.attempt(ref, () => deleteSurvivors(run, ref, survivors))) record.amend(key, { survivors: undefined });
  }

  return {
    postponed,
    drop,
    async write(some) {
      const chosen = some.filter(({ object }) => !postponed.has(object.key));
      for (const plan of chosen) {
        // The wait starts with the write, so that a rollout's failure shows early. `settle` sees how it ends.
        (run.wait ? ready : written)(plan).catch(() => {});
        // A write that is started long before it can be sent only takes up memory.
        if ("write" in plan) await run.nextTurn();
      }
      // What admission denies today is decided in the next round, once that which stands in its way has changed.
      const denied = some.filter(
        (plan) => plan.action === "deferred" && plan.denial && !edgesTo(plan).some(({ first }) => postponed.has(first)),
      );
      await Promise.all([...chosen.map(written), ...denied.map((plan) => passes(plan, edgesTo(plan)))]);
    },
    async settle() {
      await Promise.all([...(run.wait ? due.map(ready) : []), ...due.map(endHandover)]);
    },
  };
}

async function waitUntilReady(run: Run, record: RecordWriter, plan: ObjectPlan, object: Manifest): Promise<boolean> {
  const { address, ref, key } = plan.object;
  const fully = record.entry(key)?.survivors?.until === "ready";
  const created = plan.action === "create" || plan.action === "replace";
  const secrets = plan.type === "declared" ? plan.secrets : undefined;
  if (await run.attempt(ref, () => run.waiter(ref).ready(address, object, ref, { fully, created, secrets })))
    return true;
  const hasFailed = run.problems.some(
    (problem) => problem.code === "rollout-failed" && problem.object && keyOf(problem.object) === key,
  );
  // Once it has removed itself, nothing else would tell the next apply that its work is not done.
  if (hasFailed && removesItself(object)) record.amend(key, { manifest: undefined });
  return false;
}

/** However many ask about a plan, the work is done once. It starts a tick later, so a long chain needs no deep stack. */
function onceEach(work: (plan: ObjectPlan) => Promise<boolean>): (plan: ObjectPlan) => Promise<boolean> {
  const results = new Map<ObjectPlan, Promise<boolean>>();
  return (plan) => keptIn(results, plan, () => Promise.resolve(plan).then(work));
}
