import { setMaxListeners } from "node:events";
import type { Address, Cluster } from "../../cluster/cluster.ts";
import { whyNotGone } from "../../kinds/readiness/assess.ts";
import type { HealthChecks } from "../../kinds/readiness/readiness.ts";
import type { Manifest, ObjectRef } from "../../object/manifest.ts";
import { LeadlineError, problemsOf } from "../../object/problem.ts";
import { scrub } from "../../object/secrets.ts";
import type { OnProgress } from "../progress.ts";
import { createHeartbeat } from "./heartbeat.ts";
import { createInformerPool } from "./informer-pool.ts";
import { awaitReady, type ReadyOptions, type ReadyTarget } from "./ready.ts";
import { type WaitContext, wait } from "./wait.ts";

/**
 * Waits for objects in one cluster. Any number of waits may run at once, and they share their watches.
 * A wait that ends badly throws a `LeadlineError` about `ref`: `rollout-failed`, `timeout`, `interrupted`,
 * `unreachable` after a long outage, or the cluster's own code when the object cannot be read.
 */
export interface Waiter {
  /** Until the object is ready. `written` is the server's answer to the write, or to a read. */
  ready(at: ReadyTarget["at"], written: Manifest, ref: ObjectRef, options?: ReadyOptions): Promise<void>;
  /** Until no object has that UID. */
  gone(at: Address, uid: string, ref: ObjectRef): Promise<void>;
  /** For as long as `pending` says what is awaited. Gives the copy that satisfied it. */
  until(
    at: Address,
    ref: ObjectRef,
    pending: (object: Manifest | undefined) => string | undefined,
  ): Promise<Manifest | undefined>;
  /** Ends every watch, and interrupts the waits that remain. */
  close(): void;
}

export interface WaiterOptions {
  signal: AbortSignal;
  /** For each wait, from its own start. */
  timeoutMs: number;
  healthChecks?: HealthChecks;
  onProgress: OnProgress;
}

export function createWaiter(cluster: Cluster, options: WaiterOptions): Waiter {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const heartbeat = createHeartbeat(cluster, stop.signal);
  const informers = createInformerPool(cluster, heartbeat);
  const context: WaitContext = { ...options, cluster, heartbeat, informers, signal: stop.signal };

  function close(): void {
    options.signal.removeEventListener("abort", close);
    stop.abort();
    context.informers.close();
  }
  if (options.signal.aborted) close();
  else options.signal.addEventListener("abort", close);

  function until(goal: string, ...[at, ref, pending]: Parameters<Waiter["until"]>): ReturnType<Waiter["until"]> {
    return wait(context, { at, ref, goal }, () => ({ current }) => {
      const message = pending(current);
      return message === undefined ? { done: current } : { message };
    });
  }

  return {
    async ready(at, written, ref, how) {
      const notChecked = await about(ref, awaitScrubbed(context, { at, written, ref, ...how }));
      options.onProgress({ type: "ready", object: ref, ...(notChecked && { notChecked }) });
    },
    async gone(at, uid, ref) {
      const pending = (object?: Manifest): string | undefined =>
        object?.metadata.uid === uid ? whyNotGone(object) : undefined;
      await about(ref, until(" to be deleted", at, ref, pending));
    },
    until: (at, ref, pending) => about(ref, until("", at, ref, pending)),
    close,
  };
}

/** A Secret's own data is masked where a log is read. This is for the secret values in other objects. */
function awaitScrubbed(context: WaitContext, target: ReadyTarget): Promise<string | undefined> {
  const { secrets } = target;
  if (!secrets?.derived.length) return awaitReady(context, target);
  const scrubbed = <T extends { message: string }>(one: T): T => ({ ...one, message: scrub(one.message, secrets) });
  const onProgress: OnProgress = (event) => context.onProgress(event.type === "waiting" ? scrubbed(event) : event);
  return awaitReady({ ...context, onProgress }, target).catch((error: unknown) => {
    throw new LeadlineError(problemsOf(error).map(scrubbed));
  });
}

/** Names the object in a failure that comes from the cluster. */
function about<T>(object: ObjectRef, waiting: Promise<T>): Promise<T> {
  return waiting.catch((error: unknown) => {
    const problems = problemsOf(error);
    if (problems.every((problem) => problem.object)) throw error;
    throw new LeadlineError(
      problems.map((problem) => ({ object, ...problem })),
      { cause: error },
    );
  });
}
