/** What could not be decided in the plan is decided during the apply, and held to what was approved. */
import { describe, keyOf, type Manifest, toRef } from "../object/manifest.ts";
import { formatPath, valueAt } from "../object/path.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import { NEEDS_CONSENT } from "../plan/checks/consent.ts";
import { declaredPlans, isPostponed, type Unknown } from "../plan/object-plan.ts";
import { type Change, HARMS, type Plan } from "../plan/plan.ts";
import type { ExecutablePlan } from "../plan/planner.ts";
import type { Stored } from "../state/store.ts";
import type { Run } from "./run.ts";

/** What an apply with more than one round needs from its caller. */
export interface Replanning {
  /** Plans the same sources again, from the record as it has become. */
  replan(stored: Stored, done: ReadonlySet<string>): Promise<ExecutablePlan>;
  /**
   * Shows the changes that have turned out to be a replace or to do harm, and throws unless they may go ahead. The only
   * problems of that plan are the consents that it lacks.
   */
  approve(decided: Plan): Promise<void>;
}

/** Waits for the values that postponed work needs, where what they come from has been written. */
export async function awaitValues(run: Run, executable: ExecutablePlan, postponed: ReadonlySet<string>): Promise<void> {
  const unknowns: Unknown[] = [
    ...declaredPlans(executable.plans.values())
      .filter(({ object }) => postponed.has(object.key))
      .flatMap(({ unknowns, blockers }) => [...unknowns.map(({ value }) => value), ...blockers]),
    ...executable.unreached.values(),
    ...(run.wait ? [...executable.outputs.values()].filter((value) => !value.known) : []),
  ];
  const awaited = unknowns.flatMap(({ awaits }) => awaits).filter(({ at }) => !postponed.has(at.key));
  await Promise.all(
    awaited.map(({ at: { address, ref }, path }) => {
      const pending = (object: Manifest | undefined): string | undefined => {
        if (!object) return "it does not exist yet";
        return valueAt(object, path) === undefined ? `it has no ${formatPath(path)} yet` : undefined;
      };
      return run.attempt(ref, () => run.waiter(ref).until(address, ref, pending));
    }),
  );
}

/** How long a changed CRD, class, policy or quota gets to take effect before a refusal counts. */
export const SETTLING_MS = 10_000;
export const MAY_PASS = [
  "invalid-object",
  "denied",
  "pods-refused",
  "unknown-kind",
  "unserved-version",
  "webhook-unavailable",
];

/** Gives a function that plans what is left, and throws unless that may be carried out. */
export function nextRoundPlanner(run: Run, first: ExecutablePlan, { replan, approve }: Replanning) {
  const { done, clock } = run;
  const approved = new Map(first.plan.changes.map((change) => [keyOf(change), change]));
  const wasOpen = (change: Change): boolean => {
    const plan = first.plans.get(keyOf(change));
    const isHookToo = first.hooks.some(({ object }) => object.key === keyOf(change));
    return isHookToo || (plan?.type === "declared" && isPostponed(plan)) || first.unreached.has(change.cluster ?? "");
  };
  const isConsented = ({ object, allow }: Problem): boolean =>
    object !== undefined &&
    allow !== undefined &&
    [approved.get(keyOf(object)), ...(first.plan.hooks ?? [])].some(
      (shown) => shown?.harms?.[allow] && keyOf(shown) === keyOf(object),
    );
  const isNews = (now: Change): boolean => {
    const shown = approved.get(keyOf(now));
    const isNewHarm = HARMS.some((harm) => now.harms?.[harm] && !shown?.harms?.[harm]);
    return isNewHarm || (now.action === "replace" && shown?.action !== "replace");
  };

  return async (stored: Stored): Promise<ExecutablePlan> => {
    for (const started = clock.now(); ; await clock.sleep(300)) {
      const next = await (first.unreached.size > 0
        ? onceItAnswers(run, () => replan(stored, done))
        : replan(stored, done));
      const left = next.plan.changes.filter((change) => next.plans.has(keyOf(change)) && !done.has(keyOf(change)));
      const problems = [
        ...next.plan.problems.filter(
          (problem) => !(problem.object && done.has(keyOf(problem.object))) && !isConsented(problem),
        ),
        ...left.filter((now) => !wasOpen(now)).flatMap((now) => beyond(approved.get(keyOf(now)), now)),
      ];
      if (problems.every(({ code }) => code === NEEDS_CONSENT)) {
        const news = left.filter(isNews);
        if (news.length > 0 || problems.length > 0)
          await approve({
            ...next.plan,
            changes: news,
            hooks: undefined,
            storedHooks: undefined,
            problems,
            warnings: [],
          });
        for (const change of news) approved.set(keyOf(change), change);
        return next;
      }
      const mayPass = problems.every(({ code }) => code === NEEDS_CONSENT || MAY_PASS.includes(code));
      if (!mayPass || clock.now() - started > SETTLING_MS) throw new LeadlineError(problems);
    }
  };
}

/** A new cluster's kubeconfig may be written minutes before its API server starts, as Cluster API does it. */
async function onceItAnswers(run: Run, replan: () => Promise<ExecutablePlan>): Promise<ExecutablePlan> {
  const deadline = run.clock.now() + run.timeoutMs;
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await replan();
    } catch (error) {
      const [problem] = problemsOf(error);
      const mayPass = problem?.code === "unreachable" || problem?.code === "server-error";
      if (!mayPass || run.clock.now() > deadline || run.isStopped()) throw error;
      const message = `Waiting for a cluster to answer. ${problem.message}`;
      if (isFirst) run.onProgress({ type: "warning", problem: { ...problem, message } });
      await run.clock.sleep(1000);
    }
  }
}

/** An object that only had to wait its turn must still do no more than the plan showed. */
function beyond(planned: Change | undefined, now: Change): Problem[] {
  if (isWithinPlan(planned, now)) return [];
  const message = `${describe(now)} has been changed since the plan was made, and was left alone. Plan again.`;
  return [{ code: "changed-since-plan", message, object: toRef(now) }];
}

export function isWithinPlan(planned: Change | undefined, now: Change): boolean {
  if (now.action === "unchanged" || now.action === "forget") return true;
  const shown = new Set(planned?.fields?.map(({ path }) => path));
  return (
    now.action === planned?.action && (!planned.verified || (now.fields ?? []).every(({ path }) => shown.has(path)))
  );
}
