import { setMaxListeners } from "node:events";
import pLimit from "p-limit";
import type { ObjectRef } from "../object/manifest.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import type { Site } from "../plan/draft.ts";
import type { Lock } from "../state/lock.ts";
import type { OnProgress } from "./progress.ts";
import { createWaiter, type Waiter } from "./wait/waiter.ts";

export interface RunOptions {
  /** Whether to wait until what was written is ready, and what was deleted is gone. */
  wait: boolean;
  /** For each wait. */
  timeoutMs: number;
  /** Stops new writes. Those under way finish. */
  signal: AbortSignal;
  onProgress: OnProgress;
}

/** What every part of one apply shares. */
export interface Run extends RunOptions {
  /** Runs one request that writes, once there is room, and while the lock holds. */
  writing<T>(send: () => Promise<T>): Promise<T>;
  /** Runs the first write of a piece of work, unless the apply has been told to stop by then. */
  beginning<T>(send: () => Promise<T>): Promise<T>;
  /** Its waits end soon after any failure, and at once on an interrupt. */
  waiter(site: Site): Waiter;
  /** Its waits go on regardless: for the middle of a replace, which must not be left half done. */
  steadfastWaiter(site: Site): Waiter;
  /** Notes a foreseen failure. An interruption is no failure of the object's own. */
  fail(object: ObjectRef, error: unknown): void;
  problems: Problem[];
  close(): void;
}

/** Other failures that are about to show get this long to do so. */
const GRACE_MS = 3_000;

export function interruption(): LeadlineError {
  return new LeadlineError({ code: "interrupted", message: "Interrupted." });
}

export function startRun(options: RunOptions, lock: Lock | undefined): Run {
  const { signal, onProgress } = options;
  const [failed, closed] = [new AbortController(), new AbortController()];
  const ends = [closed.signal, ...(lock ? [lock.lost] : [])];
  const limit = pLimit(64);
  const problems: Problem[] = [];

  function waiters(signals: AbortSignal[]): (site: Site) => Waiter {
    const any = AbortSignal.any(signals);
    setMaxListeners(0, any);
    const made = new Map<Site["cluster"], Waiter>();
    return ({ cluster }) => {
      const waiter = made.get(cluster) ?? createWaiter(cluster, { ...options, signal: any });
      made.set(cluster, waiter);
      return waiter;
    };
  }
  const writing: Run["writing"] = (send) =>
    limit(() => {
      if (!lock) throw new Error("A write was attempted without the lock.");
      lock.check();
      return send();
    });

  return {
    ...options,
    problems,
    writing,
    beginning: (send) => writing(() => (signal.aborted ? Promise.reject(interruption()) : send())),
    waiter: waiters([...ends, signal, failed.signal]),
    steadfastWaiter: waiters(ends),
    fail(object, error) {
      for (const found of problemsOf(error).filter(({ code }) => code !== "interrupted")) {
        // What stops every request is said once.
        if (problems.some(({ message }) => message === found.message)) continue;
        const problem = { object, ...found };
        problems.push(problem);
        onProgress({ type: "failed", object, problem });
        setTimeout(() => failed.abort(), GRACE_MS).unref();
      }
    },
    close: () => closed.abort(),
  };
}
