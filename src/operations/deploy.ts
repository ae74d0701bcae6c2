import { applyPlan, type ApplyRequest } from "../apply/applier.ts";
import { SYSTEM_CLOCK } from "../apply/clock.ts";
import { awaitNamespaceGone, ensureNamespace, ownNamespace } from "../apply/namespace.ts";
import { type Scope, workIn } from "../apply/revision.ts";
import { followInterrupt, type RunOptions } from "../apply/run.ts";
import { createWaiter } from "../apply/wait/waiter.ts";
import type { Declaration } from "../object/declaration.ts";
import { SECRET } from "../object/field-change.ts";
import { stringifyJson } from "../object/json.ts";
import { keyOf } from "../object/manifest.ts";
import type { Problem } from "../object/problem.ts";
import type { PlanFlags, PlanInput } from "../plan/input.ts";
import type { Change, Plan } from "../plan/plan.ts";
import type { ExecutablePlan, Planner } from "../plan/planner.ts";
import { type Provenance, revisionOf } from "../state/record.ts";
import { hasMoved, readRecord, type Stored } from "../state/store.ts";
import { addToPlan } from "./add-to-plan.ts";
import { approve, approveDeferred } from "./deploy/approve.ts";
import { lazyLock, type LazyLock } from "./deploy/lazy-lock.ts";
import { publishingStore } from "./deploy/publish.ts";
import type { ApplyResult, DeployOptions, StackOptions } from "./options.ts";
import { planFor } from "./plan.ts";
import type { Session } from "./session.ts";

/** What sets an apply, a rollback and a destroy apart. */
export interface DeployMode {
  /** For the history. */
  command: string;
  /** Also for the history. It is asked for only when there is something to write. */
  provenance?(declaration: Declaration, stored: Stored): Provenance | Promise<Provenance>;
  isDestroy?: boolean;
  /** In place of reading the record as it is. */
  read?(): Promise<Stored>;
  /** What is declared, given the record: it is asked again when another apply got in first. */
  declare(stored: Stored): Declaration | Promise<Declaration>;
  /** The objects that were read along with the record that `deploy` is given. */
  prefetched?: PlanInput["prefetched"];
  /** Makes the plan that is approved, in place of the session's planner. */
  planner?: Planner;
  /** What to add to the plan's warnings. */
  warnings?(executable: ExecutablePlan): Problem[];
  /** Throws if the plan must not even be offered. */
  check?(executable: ExecutablePlan, declaration: Declaration): void;
  /** Runs when carrying out a plan has failed, with the lock still held. `again` deploys without asking. */
  recover?(
    error: unknown,
    failed: ExecutablePlan,
    again: (next: DeployMode, flags: PlanFlags) => Promise<unknown>,
  ): Promise<never>;
}

type Options = DeployOptions & PlanFlags & Pick<StackOptions, "signal">;

interface DeployContext {
  session: Session;
  locking: LazyLock;
  run: RunOptions;
  mode: DeployMode;
  options: Options;
}

/** Plans, asks, locks and applies. `stored` is the record, where the caller has read it already. */
export async function deploy(
  session: Session,
  stored: Stored | undefined,
  mode: DeployMode,
  options: Options,
): Promise<ApplyResult> {
  return withRunOptions(session, options, async (run) => {
    const locking = lazyLock(session, run);
    try {
      return await runDeploy({ session, locking, run, mode, options }, stored);
    } finally {
      await locking.release();
    }
  });
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function withRunOptions<T>(
  session: Session,
  options: Options,
  use: (run: RunOptions) => Promise<T>,
): Promise<T> {
  const { wait = true, timeoutMs = 300_000, onProgress = () => {} } = options;
  const healthChecks = session.project?.healthChecks;
  return followInterrupt(options.signal, (signal) =>
    use({ wait, timeoutMs: Math.min(timeoutMs, LONGEST_TIMER_MS), healthChecks, signal, onProgress }),
  );
}

async function runDeploy(context: DeployContext, stored?: Stored): Promise<ApplyResult> {
  const { session, locking, run, mode, options } = context;
  const store = publishingStore(session, run.onProgress);
  const { executable, declaration } = await agree(context, stored);
  const [{ lock }, scope] = [locking, scopeOf(context)];
  run.signal.throwIfAborted();

  const decided = new Map<string, Change>();
  const request: ApplyRequest = {
    scope,
    command: mode.command,
    provenance: lock && { ...(await mode.provenance?.(declaration, executable.stored)), message: options.message },
    async replan(now, done) {
      await session.rediscover();
      return planFor(session, declaration, now, options, { isDestroy: mode.isDestroy, done });
    },
    async approve(plan) {
      await approveDeferred(plan, options);
      for (const change of plan.changes) decided.set(keyOf(change), change);
    },
  };
  const environment = {
    clusterOf: session.clusterOf,
    store,
    lock,
    createWaiter,
    clock: SYSTEM_CLOCK,
  };
  const applying = applyPlan(executable, request, environment, run).finally(() => store.publish(executable.stored));
  const { record } = await applying.catch((error: unknown) => {
    if (!mode.recover || !lock || lock.lost.aborted || run.signal.aborted) throw error;
    return mode.recover(error, executable, (next, flags) => runDeploy({ ...context, mode: next, options: flags }));
  });

  const plan = {
    ...executable.plan,
    changes: executable.plan.changes.map((change) => decided.get(keyOf(change)) ?? change),
  };
  if (scope === "destroy") return { plan, revision: 0, outputs: {} };
  const outputs = Object.fromEntries(record.outputs.map(({ name, value, secret }) => [name, secret ? SECRET : value]));
  const notes = executable.releases.flatMap(({ isDeployed, release: { name, chart, notes: text } }) =>
    isDeployed && text ? { release: name, chart, text } : [],
  );
  return { plan, revision: revisionOf(record), outputs, ...(notes.length > 0 && { notes }) };
}

/**
 * Comes to a plan that is approved and, if it writes, is still current under the lock. The lock comes last, so that a
 * refused or empty plan writes nothing and a prompt holds nobody up. Each `continue` plans afresh.
 */
async function agree(
  context: DeployContext,
  first?: Stored,
): Promise<{ executable: ExecutablePlan; declaration: Declaration }> {
  const { session, locking, run, mode, options } = context;
  const read = (): Promise<Stored> => mode.read?.() ?? readRecord(session);
  let approved: Plan | undefined;

  for (let stored = first ?? (await read()); ; stored = await read()) {
    const declaration = await mode.declare(stored);
    const [isOthersTurn, planned] = await Promise.all([
      locking.isOthers(),
      planFor({ ...session, planner: mode.planner ?? session.planner }, declaration, stored, options, {
        isDestroy: mode.isDestroy,
        prefetched: stored === first ? mode.prefetched : undefined,
      }),
    ]);
    const executable = addToPlan(planned, { warnings: mode.warnings?.(planned) });
    const isRefused = executable.plan.problems.length > 0;
    run.signal.throwIfAborted();

    // A destroy is ending. The record and the lock are about to go with the Namespace.
    if (ownNamespace(executable)?.object.live?.metadata.deletionTimestamp) {
      await locking.release();
      await awaitNamespaceGone(session, run);
      continue;
    }
    // A plan made while another apply writes shows that apply's work half done.
    if (isOthersTurn || (isRefused && !locking.lock && (await hasMoved(session, stored)))) {
      await locking.take(executable);
      continue;
    }

    mode.check?.(executable, declaration);
    if (isRefused || !approved || !doTheSame(approved, executable.plan)) await approve(executable.plan, options);
    approved = executable.plan;
    if (locking.lock || workIn(executable, scopeOf(context)) === "nothing") return { executable, declaration };

    await ensureNamespace(session, executable);
    await locking.take(executable);
    if (locking.lock && !(await hasMoved(session, stored))) return { executable, declaration };
  }
}

function doTheSame(a: Plan, b: Plan): boolean {
  return stringifyJson([a.changes, a.hooks, a.storedHooks]) === stringifyJson([b.changes, b.hooks, b.storedHooks]);
}

function scopeOf({ mode, options }: DeployContext): Scope {
  if (options.targets?.length) return "part";
  return mode.isDestroy ? "destroy" : "whole";
}
