import { setTimeout as sleep } from "node:timers/promises";
import { describe, keyOf, toRef } from "../object/manifest.ts";
import { formatPath, valueAt } from "../object/path.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import { type Draft, declaredSteps, isOpen, type Step, type Unknown } from "../plan/draft.ts";
import { NEEDS_CONSENT } from "../plan/guards/consent.ts";
import { type Change, IMPACTS } from "../plan/plan.ts";
import type { Run } from "./run.ts";

/** Waits for the values that postponed work needs, where what they come from has been written. */
export async function awaitValues(run: Run, draft: Draft, postponed: Set<Step>): Promise<void> {
  const unknowns: Unknown[] = [
    ...declaredSteps([...postponed]).flatMap(({ unknowns, blockers }) => [
      ...unknowns.map(({ value }) => value),
      ...blockers,
    ]),
    ...draft.unreached.values(),
    ...(run.wait ? [...draft.outputs.values()].filter((value) => !value.known) : []),
  ];
  const later = new Set([...postponed].map(({ key }) => key));
  const awaited = unknowns.flatMap(({ awaits }) => awaits).filter(({ at }) => !later.has(at.key));
  await Promise.all(
    awaited.map(({ at, path }) =>
      run
        .waiter(at.site)
        .until(at.address, at.ref, (object) =>
          !object
            ? "it does not exist yet"
            : valueAt(object, path) === undefined
              ? `it has no ${formatPath(path)} yet`
              : undefined,
        )
        .catch((error: unknown) => run.fail(at.ref, error)),
    ),
  );
}

/** How long a changed CRD, class or quota gets to take effect before a refusal counts. */
const SETTLING_MS = 5_000;

/** Plans what is left, and holds that to what was approved. */
export async function planNextRound(run: Run, approved: Draft, replan: () => Promise<Draft>): Promise<Draft> {
  const { done } = run;
  const changes = new Map(approved.plan.changes.map((change) => [keyOf(change), change]));
  const open = new Set(
    declaredSteps(approved.steps)
      .filter(isOpen)
      .map(({ key }) => key),
  );
  const wasOpen = (change: Change): boolean => open.has(keyOf(change)) || approved.unreached.has(change.cluster ?? "");

  for (const started = performance.now(); ; await sleep(300)) {
    const draft = await (approved.unreached.size > 0 ? onceItAnswers(run, replan) : replan());
    const left = new Map(draft.steps.filter(({ key }) => !done.has(key)).map(({ key, change }) => [key, change]));
    const isApproved = (now: Change): boolean =>
      IMPACTS.indexOf(now.impact) <= IMPACTS.indexOf(changes.get(keyOf(now))?.impact ?? "none");
    const problems = draft.plan.problems.filter(({ object, code }) => {
      const change = object && left.get(keyOf(object));
      return object && done.has(keyOf(object)) ? false : !(change && code === NEEDS_CONSENT && isApproved(change));
    });
    problems.push(
      ...[...left.values()].filter((now) => !wasOpen(now)).flatMap((now) => beyond(changes.get(keyOf(now)), now)),
    );
    if (problems.length === 0) return draft;
    const mayPass = problems.every(({ code }) =>
      ["invalid-object", "denied", "unknown-kind", "webhook-unavailable"].includes(code),
    );
    if (!mayPass || performance.now() - started > SETTLING_MS) throw new LeadlineError(problems);
  }
}

/** A new cluster's kubeconfig may be written minutes before its API server starts, as Cluster API does it. */
async function onceItAnswers(run: Run, replan: () => Promise<Draft>): Promise<Draft> {
  const deadline = performance.now() + run.timeoutMs;
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await replan();
    } catch (error) {
      const [problem] = problemsOf(error);
      const mayPass = problem?.code === "unreachable" || problem?.code === "server-error";
      if (!mayPass || performance.now() > deadline || run.isStopped()) throw error;
      const message = `Waiting for a cluster to answer. ${problem.message}`;
      if (isFirst) run.onProgress({ type: "warning", problem: { ...problem, message } });
      await sleep(1000);
    }
  }
}

/** A step that only had to wait its turn must still do no more than the plan showed. */
function beyond(planned: Change | undefined, now: Change): Problem[] {
  const shown = new Set(planned?.fields?.map(({ path }) => path));
  const isWithin =
    now.action === planned?.action && (!planned.verified || (now.fields ?? []).every(({ path }) => shown.has(path)));
  if (isWithin || now.action === "unchanged" || now.action === "forget") return [];
  const message = `${describe(now)} has been changed since the plan was made, and was left alone. Plan again.`;
  return [{ code: "changed-since-plan", message, object: toRef(now) }];
}
