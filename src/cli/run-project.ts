import { LeadlineError, type Problem } from "../object/problem.ts";
import type { CommandOptions } from "../operations/options.ts";
import type { ProjectDeployOptions, StackOutcome } from "../operations/project/run-stacks.ts";
import { isMendable } from "../operations/deploy/approve.ts";
import { mergedPlan, type ProjectPlan } from "../plan/plan.ts";
import { type NotChecked, renderNotChecked } from "../report/progress.ts";
import { renderOutcomes } from "../report/project.ts";
import { styleFor } from "../report/style.ts";
import { logSandboxProgress } from "./flags.ts";
import { interruptSignal } from "./interrupt.ts";
import { canAsk } from "./prompt.ts";
import {
  type ApplyFlags,
  askToConfirm,
  DISCARDED,
  progressFor,
  renderResult,
  withConsentAsWarnings,
} from "./run-apply.ts";
import { exitRefused, failAsJson, printJson, showPlan } from "./show.ts";

/** Runs an apply or a destroy of several stacks: one plan, one question, and one summary. */
export async function runProject(
  flags: ApplyFlags,
  operation: (options: ProjectDeployOptions & CommandOptions) => Promise<StackOutcome[]>,
): Promise<void> {
  const signal = interruptSignal();
  const progress = progressFor(flags, signal);
  const notChecked: (NotChecked & { stack?: string })[] = [];
  let shown: ProjectPlan | undefined;
  let isDiscarded = false;

  let outcomes: StackOutcome[];
  try {
    outcomes = await operation({
      wait: flags.wait,
      timeoutMs: flags.timeout,
      message: flags.message,
      signal,
      throwaway: {
        onProgress: (message) => logSandboxProgress(message, flags.json),
        onDiscarded: () => (isDiscarded = true),
      },
      onProgress(event) {
        if (event.type === "ready" && event.notChecked)
          notChecked.push({ ...event.object, reason: event.notChecked, stack: event.stack });
        progress.onProgress(event);
      },
      async onPlan(plan) {
        shown = plan;
        if (flags.json) return;
        const isAsking = !flags.yes && canAsk(flags) && isMendable(mergedPlan(plan));
        const stacks = isAsking ? await Promise.all(plan.stacks.map(withConsentAsWarnings)) : plan.stacks;
        await showPlan({ ...plan, stacks }, flags);
      },
      confirm: flags.yes ? undefined : (plan, needs) => askToConfirm(plan, needs, flags, signal),
    }).finally(progress.close);
  } catch (error) {
    if (isDiscarded) logSandboxProgress(DISCARDED, flags.json);
    if (!shown || !(error instanceof LeadlineError)) return failAsJson(flags)(error);
    const isRefused = error.problems[0] === mergedPlan(shown).problems[0];
    if (flags.json) printJson(isRefused ? shown : { ...shown, problems: error.problems });
    if (!isRefused) throw error;
    return exitRefused(shown, flags);
  }

  if (flags.json) {
    const stacks = outcomes.map((outcome) => asJson(outcome, notChecked));
    printJson({ formatVersion: 1, stacks, problems: [], warnings: shown?.warnings });
  } else {
    const details = outcomes.map((outcome) => (outcome.status === "succeeded" ? renderResult(outcome, true) : ""));
    const summary = renderOutcomes(outcomes, styleFor(process.stdout));
    process.stdout.write(`${details.join("")}${renderNotChecked(notChecked)}\n${summary}`);
  }
  if (isDiscarded) logSandboxProgress(DISCARDED, flags.json);
  const problems = outcomes.flatMap(problemsIn);
  if (problems.length > 0) throw new LeadlineError(problems);
  if (outcomes.some(({ status }) => status !== "succeeded")) process.exitCode = 1;
}

function problemsIn(outcome: StackOutcome): Problem[] {
  if (outcome.status !== "failed") return [];
  return outcome.problems.map((problem) =>
    problem.object ? problem : { ...problem, message: `Stack ${outcome.plan.stack}: ${problem.message}` },
  );
}

/** Consent that was given at the prompt is no longer a problem. */
function asJson(outcome: StackOutcome, all: (NotChecked & { stack?: string })[]) {
  const { plan, status } = outcome;
  if (status === "failed") return { ...plan, problems: outcome.problems, status };
  if (status === "not-started") return { ...plan, problems: [], status, reason: outcome.reason };
  const { revision, outputs, notes } = outcome;
  const notChecked = all.flatMap(({ stack, ...object }) => (stack === plan.stack ? object : []));
  return {
    ...plan,
    problems: [],
    status,
    result: { revision, outputs, notes, ...(notChecked.length > 0 && { notChecked }) },
  };
}
