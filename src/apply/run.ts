import { setMaxListeners } from "node:events";
import pLimit from "p-limit";
import type { Cluster, Sending } from "../cluster/cluster.ts";
import { createLimiter } from "../cluster/http/limiter.ts";
import type { HealthChecks } from "../kinds/readiness/readiness.ts";
import { keptIn } from "../object/lazy.ts";
import { managerOf, type StackId } from "../object/managers.ts";
import type { ObjectRef } from "../object/manifest.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import type { Lock } from "../state/lock.ts";
import type { StateStore } from "../state/store.ts";
import type { Clock } from "./clock.ts";
import { type OnProgress, withoutRepeats } from "./progress.ts";
import type { Waiter, WaiterOptions } from "./wait/waiter.ts";

export interface RunOptions {
  /** Whether to wait until what was written is ready, and what was deleted is gone. */
  wait: boolean;
  /** For each wait. */
  timeoutMs: number;
  /** The project's own rules of readiness. */
  healthChecks?: HealthChecks;
  /** Stops new writes. Those under way finish. It comes from `followInterrupt`. */
  signal: AbortSignal;
  onProgress: OnProgress;
}

/** All that the applier acts on. Given other values, the same applier runs on a copy of a cluster. */
export interface ApplyEnvironment {
  /** The cluster that an object is in. */
  clusterOf(ref: Pick<ObjectRef, "cluster">): Cluster;
  store: StateStore;
  /** It may be absent only when there is nothing to write. */
  lock: Lock | undefined;
  createWaiter(cluster: Cluster, options: WaiterOptions): Waiter;
  clock: Clock;
}

/** What every part of one apply shares. */
export interface Run extends RunOptions, ApplyEnvironment {
  stack: StackId;
  manager: string;
  /** The keys of the plans that have been carried out, in any round. */
  done: Set<string>;
  /** The keys of the objects whose old self a replace has deleted. */
  deleted: Set<string>;
  problems: Problem[];
  /** Whether something has failed, or the apply was interrupted. */
  isStopped(): boolean;
  /** Resolves, for one caller at a time, when a write would not have to queue. Thousands can wait here at little cost. */
  nextTurn(): Promise<void>;
  /** Runs one request that writes, once there is room, and while the lock holds. */
  writing<T>(send: () => Promise<T>): Promise<T>;
  /** Likewise, unless the apply is interrupted first. Passing `sending` on lets an interrupt end the retries too. */
  writingUnlessInterrupted<T>(send: (sending: Sending) => Promise<T>): Promise<T>;
  /** Asks the cluster whether the lock still holds, ahead of what cannot be undone. */
  confirmLock(): Promise<void>;
  /** Its waits end soon after any failure, and at once on an interrupt. */
  waiter(ref: ObjectRef): Waiter;
  /** Its waits go on regardless: for the middle of a replace, which must not be left half done. */
  uninterruptedWaiter(ref: ObjectRef): Waiter;
  /** Notes a foreseen failure, of one object or of the whole apply. An interruption is none. */
  fail(object: ObjectRef | undefined, error: unknown): void;
  /** Says whether the work succeeded. If not, its failure has been noted. */
  attempt(object: ObjectRef | undefined, work: () => Promise<unknown>): Promise<boolean>;
  close(): void;
}

export const INTERRUPTED: Problem = { code: "interrupted", message: "Interrupted." };

/** Other failures that are about to show get this long to do so. */
const GRACE_MS = 3_000;

/**
 * Runs `use` with a signal that follows the caller's, and whose reason is a foreseen failure whatever the caller's is.
 * It leaves no listener behind, since one signal may serve many applies.
 */
export async function followInterrupt<T>(
  signal: AbortSignal | undefined,
  use: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const stop = (): void => controller.abort(new LeadlineError(INTERRUPTED));
  if (signal?.aborted) stop();
  signal?.addEventListener("abort", stop);
  setMaxListeners(0, controller.signal);
  try {
    return await use(controller.signal);
  } finally {
    signal?.removeEventListener("abort", stop);
  }
}

export function startRun(stack: StackId, environment: ApplyEnvironment, given: RunOptions): Run {
  const options = { ...given, onProgress: withoutRepeats(given.onProgress) };
  const { lock } = environment;
  const { signal, onProgress } = options;
  const [failed, closed] = [new AbortController(), new AbortController()];
  const ends = [closed.signal, ...(lock ? [lock.lost] : [])];
  // The nodes of a busy `pLimit` queue are chained, and would hold every answer until a full collection.
  const limiter = createLimiter();
  const oneAtATime = pLimit(1);
  const problems: Problem[] = [];

  const writing: Run["writing"] = (send) =>
    limiter.run(false, () => {
      if (!lock) throw new Error("A write was attempted without the lock.");
      lock.check();
      return send();
    });

  const fail: Run["fail"] = (object, error) => {
    for (const found of problemsOf(error)) {
      // What stops every request is said once.
      if (found.code === "interrupted" || problems.some(({ message }) => message === found.message)) continue;
      const isOfObject = object && found.code !== "lock-lost";
      const problem = isOfObject ? { object, ...found } : found;
      problems.push(problem);
      if (isOfObject) onProgress({ type: "failed", object, problem });
      setTimeout(() => failed.abort(), GRACE_MS).unref();
    }
  };

  return {
    ...options,
    ...environment,
    stack,
    manager: managerOf(stack),
    done: new Set(),
    deleted: new Set(),
    problems,
    isStopped: () => problems.length > 0 || signal.aborted || lock?.lost.aborted === true,
    nextTurn: () => oneAtATime(() => limiter.run(false, async () => {})),
    writing,
    writingUnlessInterrupted: (send) =>
      writing(() => (signal.aborted ? Promise.reject(signal.reason) : send({ unless: signal }))),
    confirmLock: async () => lock?.confirm(),
    waiter: waiters(environment, options, [...ends, signal, failed.signal]),
    uninterruptedWaiter: waiters(environment, options, ends),
    fail,
    async attempt(object, work) {
      try {
        await work();
        return true;
      } catch (error) {
        fail(object, error);
        return false;
      }
    },
    close: () => closed.abort(),
  };
}

/** One waiter for each cluster, whose waits end with the first of `signals`. */
function waiters(
  { clusterOf, createWaiter }: ApplyEnvironment,
  options: RunOptions,
  signals: AbortSignal[],
): Run["waiter"] {
  const signal = AbortSignal.any(signals);
  setMaxListeners(0, signal);
  const made = new Map<Cluster, Waiter>();
  return (ref) => keptIn(made, clusterOf(ref), () => createWaiter(clusterOf(ref), { ...options, signal }));
}
