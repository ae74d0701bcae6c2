import { LeadlineError } from "../object/problem.ts";
import type { ExecutablePlan } from "../plan/planner.ts";
import type { Provenance } from "../state/record.ts";
import type { Stored } from "../state/store.ts";
import { finishDestroy, finishRevision, trimRecord } from "./finish.ts";
import { describeIncomplete, describePendingHooks } from "./incomplete.ts";
import type { Replanning } from "./replan.ts";
import { createRecordWriter } from "./record-writer.ts";
import { type Scope, startRevision, workIn } from "./revision.ts";
import { runPhases } from "./phases.ts";
import { type ApplyEnvironment, type RunOptions, startRun } from "./run.ts";

export interface ApplyRequest extends Replanning {
  /** For the history: `apply`, `rollback to 3`, `destroy`. */
  command: string;
  provenance?: Provenance;
  scope: Scope;
}

/** Carries out an approved plan, and records it. It throws when not all of it was done, saying what was. */
export async function applyPlan(
  approved: ExecutablePlan,
  request: ApplyRequest,
  environment: ApplyEnvironment,
  options: RunOptions,
): Promise<Stored> {
  const { command, provenance, scope } = request;
  const { lock, clock } = environment;
  const work = workIn(approved, scope);
  const run = startRun(approved.stack, environment, options);
  const revision =
    work === "revision" ? { ...startRevision(approved, command, clock.date()), ...provenance } : undefined;
  const record = createRecordWriter(run, approved.stored, revision);

  try {
    let last = approved;
    await run.attempt(undefined, async () => (last = await runPhases(run, record, approved, request)));
    const isDone = !run.isStopped();

    await run.attempt(undefined, async () => {
      if (!lock) return;
      lock.check();
      const exists = record.stored().version !== undefined;
      if (isDone && scope === "destroy" && exists) return finishDestroy(run, record, last);
      if (work !== "nothing" && exists) await finishRevision(run, record, last, scope, isDone);
      await trimRecord(run, record);
    });

    if (isDone && run.problems.length === 0) return record.stored();
    throw new LeadlineError([
      ...run.problems,
      ...describeIncomplete(approved.plan, run),
      ...describePendingHooks(last, run),
    ]);
  } finally {
    run.close();
  }
}
