import { setTimeout as sleep } from "node:timers/promises";
import { kindOf } from "../kinds/kinds.ts";
import { managerOf } from "../object/managers.ts";
import { describe, keyOf } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import { type Draft, declaredSteps, type HookStep } from "../plan/draft.ts";
import type { Stored } from "../state/store.ts";
import { runHooks } from "./hooks.ts";
import type { Ledger } from "./ledger.ts";
import { awaitValues, planNextRound } from "./next-round.ts";
import { prune } from "./prune.ts";
import { type Round, startRound } from "./round.ts";
import type { Run } from "./run.ts";

/** How many rounds in a row may bring nothing about. */
const MOST_IDLE_ROUNDS = 10;

/**
 * The order of an apply: hooks, writes, waits, deletes, hooks. A plan with no unknown value takes one round of writes.
 * Each further one plans again, with the values that have arrived. It gives the last plan.
 */
export async function inRounds(
  run: Run,
  ledger: Ledger,
  approved: Draft,
  replan: (stored: Stored) => Promise<Draft>,
): Promise<Draft> {
  const manager = managerOf(approved.stack);
  const [before, after] = [hooksOf(approved, "pre"), hooksOf(approved, "post")];
  let draft = approved;
  let round = await startRound(run, ledger, draft, approved.hooks);

  if (before.length > 0) {
    // A hook may be in a new Namespace, or of a new kind.
    await round.write(
      declaredSteps(draft.steps).filter(({ ref, change }) => kindOf(ref).contents && change.action === "create"),
    );
    await runHooks(run, ledger, before, manager);
    if (run.isStopped()) return draft;
  }

  for (let idle = 0; ; ) {
    const doneBefore = run.done.size;
    await round.write(declaredSteps(draft.steps));
    idle = run.done.size > doneBefore ? 0 : idle + 1;
    if (run.isStopped() || isLast(draft, round, run.wait || idle === 0)) break;
    if (idle > MOST_IDLE_ROUNDS) throw undecided(draft, run);

    await sleep(idle * 200);
    await awaitValues(run, draft, round.postponed);
    if (run.isStopped()) return draft;
    await ledger.save();
    draft = await planNextRound(run, approved, () => replan(ledger.stored));
    round = await startRound(run, ledger, draft, []);
  }

  await round.settle();
  await prune(run, ledger, draft);
  await runHooks(run, ledger, after, manager);
  return draft;
}

function hooksOf({ hooks }: Draft, when: "pre" | "post"): HookStep[] {
  return hooks.filter(({ events }) => events.some((event) => event.startsWith(when)));
}

function isLast({ unreached, outputs }: Draft, { postponed }: Round, wantsOutputs: boolean): boolean {
  const lacksOutput = wantsOutputs && [...outputs.values()].some((value) => !value.known);
  return postponed.size === 0 && unreached.size === 0 && !lacksOutput;
}

function undecided({ plan }: Draft, { done }: Run): LeadlineError {
  const code = "undecided";
  const problems = plan.changes
    .filter((change) => !done.has(keyOf(change)) && !change.verified)
    .map((change) => ({
      code,
      message: `${describe(change)} could not be decided: ${change.unverified}.`,
      source: change.source,
    }));
  return new LeadlineError(problems.length > 0 ? problems : { code, message: "An output's value never became known." });
}
