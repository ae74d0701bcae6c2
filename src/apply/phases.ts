import { describe, keyOf } from "../object/manifest.ts";
import { LeadlineError, type Problem } from "../object/problem.ts";
import { declaredPlans, type LocatedObject } from "../plan/object-plan.ts";
import type { ExecutablePlan } from "../plan/planner.ts";
import { isBefore, outlastsHooks, precedesHooks } from "../plan/releases/release-plan.ts";
import { runHooks } from "./hooks.ts";
import { awaitValues, nextRoundPlanner, type Replanning } from "./replan.ts";
import { prune } from "./prune.ts";
import type { RecordWriter } from "./record-writer.ts";
import { type Round, startRound } from "./round.ts";
import type { Run } from "./run.ts";

/** How many rounds in a row may write nothing. */
const MOST_IDLE_ROUNDS = 10;

/**
 * The order of an apply: hooks, writes, waits, deletes, hooks. A plan with no unknown value takes one round of writes.
 * Each further one plans again, with the values that have arrived. It gives the last plan.
 */
export async function runPhases(
  run: Run,
  record: RecordWriter,
  approved: ExecutablePlan,
  replanning: Replanning,
): Promise<ExecutablePlan> {
  const planNextRound = nextRoundPlanner(run, approved, replanning);
  let executable = approved;
  let round = await startRound(run, record, executable);
  async function planAgain(): Promise<void> {
    await record.save();
    executable = await planNextRound(record.stored());
    round = await startRound(run, record, executable);
  }

  for (let idle = 0; ; ) {
    const hasReplaced = await runPreHooks(run, record, executable, round);
    if (run.isStopped()) return executable;
    if (hasReplaced) await planAgain();

    const doneBefore = run.done.size;
    await round.write(declaredPlans(executable.plans.values()));
    idle = run.done.size > doneBefore ? 0 : idle + 1;
    if (run.isStopped() || isLast(executable, round, run.wait || idle === 0)) break;
    if (idle > MOST_IDLE_ROUNDS) throw undecided(executable, run);

    await run.clock.sleep(idle * 200);
    await awaitValues(run, executable, round.postponed);
    if (run.isStopped()) return executable;
    await planAgain();
  }

  await round.settle();
  const after = executable.hooks.filter((hook) => !isBefore(hook));
  const goesLast = (object: LocatedObject): boolean => outlastsHooks(after, object);
  await prune(run, round, executable, (object) => !goesLast(object));
  await runHooks(run, record, executable, after);
  await prune(run, round, executable, goesLast);
  return executable;
}

/**
 * A later round has pre- hooks only for a cluster that it is the first to reach. It says whether one of them took the
 * place of an ordinary object, which then has to be decided again.
 */
async function runPreHooks(run: Run, record: RecordWriter, executable: ExecutablePlan, round: Round): Promise<boolean> {
  const hooks = executable.hooks.filter(isBefore);
  if (hooks.length === 0) return false;
  await round.write(declaredPlans(executable.plans.values()).filter(precedesHooks));
  await runHooks(run, record, executable, hooks);
  return hooks.some(({ object }) => executable.plans.has(object.key));
}

function isLast({ unreached, outputs }: ExecutablePlan, { postponed }: Round, wantsOutputs: boolean): boolean {
  const lacksOutput = wantsOutputs && [...outputs.values()].some((value) => !value.known);
  return postponed.size === 0 && unreached.size === 0 && !lacksOutput;
}

function undecided({ plan }: ExecutablePlan, { done }: Run): LeadlineError {
  const code = "undecided";
  const problems = plan.changes
    .filter((change) => !done.has(keyOf(change)) && !change.verified)
    .map(
      (change): Problem => ({
        code,
        message: `${describe(change)} could not be decided: ${change.unverified}. Apply again once that is known.`,
        source: change.source,
      }),
    );
  const message = "An output's value never became known. Check that the field that it takes is ever filled in.";
  return new LeadlineError(problems.length > 0 ? problems : { code, message });
}
