import { setTimeout as sleep } from "node:timers/promises";
import { kindOf } from "../kinds/kinds.ts";
import { namespaceRef } from "../kinds/namespace.ts";
import type { Declared } from "../object/declaration.ts";
import { managerOf } from "../object/managers.ts";
import { describe, keyOf } from "../object/manifest.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import { type Draft, type DroppedStep, declaredSteps } from "../plan/draft.ts";
import { isPending } from "../plan/plan.ts";
import { pack, writeBlob } from "../state/blobs.ts";
import type { Home } from "../state/home.ts";
import type { Lock } from "../state/lock.ts";
import type { Revision } from "../state/record.ts";
import { deleteRecord, type Stored, sweepParts } from "../state/store.ts";
import { runHooks } from "./hooks.ts";
import { createLedger, type Ledger } from "./ledger.ts";
import { awaitValues, planNextRound } from "./next-round.ts";
import { outputsOf, startRevision, withRevision, workIn } from "./revision.ts";
import { startRound } from "./round.ts";
import { type Run, type RunOptions, startRun } from "./run.ts";

export interface Execution extends RunOptions {
  home: Home;
  /** Absent only when there is nothing to write. */
  lock: Lock | undefined;
  /** For the history: `apply`, `rollback to 3`, `destroy`. */
  command: string;
  /** Whether the whole stack was planned, and not only some targets. */
  isWhole: boolean;
  /** Every declared hook, whatever its events. They are kept for a later rollback or destroy. */
  hooks: Declared[];
  /** Plans the same sources again, from the record as it has become. */
  replan(stored: Stored): Promise<Draft>;
}

/** Carries out an approved plan, and records it. It throws when not all of it was done, saying what was. */
export async function execute(approved: Draft, execution: Execution): Promise<Stored> {
  const { home, lock, command, isWhole } = execution;
  const run = startRun(execution, lock);
  const ledger = createLedger(home, approved.stored);
  const revision = workIn(approved, isWhole) === "revision" ? startRevision(approved, command) : undefined;
  const done = new Set<string>();
  const note = (error: unknown): void => {
    run.problems.push(
      ...problemsOf(error).filter(
        ({ code, message }) => code !== "interrupted" && !run.problems.some((known) => known.message === message),
      ),
    );
  };

  let last = approved;
  try {
    last = await inRounds(run, ledger, approved, execution, revision, done).catch(
      (error: unknown) => (note(error), approved),
    );
    const isDone = run.problems.length === 0 && !run.signal.aborted;
    if (lock && !lock.lost.aborted && ledger.stored.version) {
      await (isDone && command === "destroy" && isWhole
        ? dissolve(run, ledger, last, home, done)
        : conclude(ledger, last, execution, revision, isDone)
      ).catch(note);
    }
    if (lock?.lost.aborted) note(lock.lost.reason);
    if (isDone && run.problems.length === 0) return ledger.stored;
    throw new LeadlineError([...run.problems, ...shortfall(approved, done, run.signal.aborted)]);
  } finally {
    run.close();
  }
}

/** A plan with no unknown value takes one round. Each further one plans again, with the values that have arrived. */
async function inRounds(
  run: Run,
  ledger: Ledger,
  approved: Draft,
  execution: Execution,
  revision: Revision | undefined,
  done: Set<string>,
): Promise<Draft> {
  const manager = managerOf(approved.stack);
  const hooksOf = (when: string) =>
    approved.hooks.filter(({ events }) => events.some((event) => event.startsWith(when)));
  const isStopped = (): boolean => run.problems.length > 0 || run.signal.aborted;

  for (let [draft, idle] = [approved, 0]; ; ) {
    const before = done.size;
    ledger.open(draft);
    const round = startRound(run, ledger, draft, done);
    await round.prepare();
    if (revision) {
      for (const { key, ref } of draft === approved ? approved.hooks : [])
        ledger.entries.set(key, { ...ref, pending: true, hook: true });
      execution.lock?.check();
      await ledger.save({ history: withRevision(ledger.stored.record.history, revision) });
    }

    const declared = declaredSteps(draft.steps);
    if (draft === approved && hooksOf("pre").length > 0) {
      // A hook may be in a new Namespace, or of a new kind.
      await round.write(declared.filter(({ ref, change }) => kindOf(ref).contents && change.action === "create"));
      await runHooks(run, ledger, hooksOf("pre"), manager);
      if (isStopped()) return draft;
    }
    await round.write(declared);

    const hasUnknownOutput =
      [...draft.outputs.values()].some((value) => !value.known) && (run.wait || done.size > before);
    if (isStopped() || (round.postponed.size === 0 && draft.unreached.size === 0 && !hasUnknownOutput)) {
      await round.settle();
      await round.prune(
        draft.steps.filter((step): step is DroppedStep => step.type === "dropped" && !isOwnNamespace(draft, step)),
      );
      await runHooks(run, ledger, hooksOf("post"), manager);
      return draft;
    }

    idle = done.size > before ? 0 : idle + 1;
    if (idle > 10) throw undecided(draft, done);
    await sleep(idle * 200);
    await awaitValues(run, draft, round.postponed);
    if (isStopped()) return draft;
    await ledger.save();
    draft = await planNextRound(approved, done, () => execution.replan(ledger.stored));
  }
}

function isOwnNamespace({ stack }: Draft, step: DroppedStep): boolean {
  return step.key === keyOf(namespaceRef(stack.namespace)) && step.change.action === "delete";
}

async function conclude(
  ledger: Ledger,
  last: Draft,
  { home, hooks, isWhole }: Execution,
  revision: Revision | undefined,
  isDone: boolean,
): Promise<void> {
  const previous = ledger.stored;
  let { history, outputs } = previous.record;
  if (isDone && isWhole) outputs = outputsOf(last);
  if (revision) {
    const objects = [
      ...(await ledger.appliedObjects()),
      ...hooks.map(({ manifest, cluster, hook }) => ({ manifest, cluster, hook })),
    ];
    history = withRevision(history, {
      ...revision,
      status: isDone ? "succeeded" : "failed",
      objects: await writeBlob(home, pack(objects)),
    });
  }
  await ledger.save({ history, outputs });
  const mayHaveStrays =
    previous.overflow || history[0]?.revision !== 1 || history.some(({ status }) => status !== "succeeded");
  if (mayHaveStrays) await sweepParts(home, ledger.stored);
}

/** The end of a destroy. A Namespace of the stack's own goes first: the record must outlive all that it lists. */
async function dissolve(run: Run, ledger: Ledger, draft: Draft, home: Home, done: Set<string>): Promise<void> {
  const own = draft.steps.filter((step): step is DroppedStep => step.type === "dropped" && isOwnNamespace(draft, step));
  await startRound({ ...run, wait: false }, ledger, draft, done).prune(own);
  if (run.problems.length === 0) await deleteRecord(home);
}

function undecided({ plan }: Draft, done: Set<string>): LeadlineError {
  const left = plan.changes.filter((change) => !done.has(keyOf(change)) && !change.verified);
  const problems = left.map(
    (change): Problem => ({
      code: "undecided",
      message: `${describe(change)} could not be decided: ${change.unverified}.`,
      source: change.source,
    }),
  );
  return new LeadlineError(
    problems.length > 0 ? problems : { code: "undecided", message: "An output's value never became known." },
  );
}

function shortfall({ plan }: Draft, done: Set<string>, isInterrupted: boolean): Problem[] {
  const planned = plan.changes.filter(isPending);
  const left = planned
    .filter((change) => !done.has(keyOf(change)))
    .map((change) => `${change.action} ${describe(change)}`);
  if (planned.length === 0 && !isInterrupted) return [];
  const rest =
    left.length > 0
      ? ` Not done: ${left.slice(0, 10).join(", ")}${left.length > 10 ? `, and ${left.length - 10} more` : ""}.`
      : "";
  const message = `${isInterrupted ? "Interrupted. " : ""}${planned.length - left.length} of ${planned.length} changes were made.${rest} The next apply carries on from here.`;
  return [{ code: isInterrupted ? "interrupted" : "incomplete", message }];
}
