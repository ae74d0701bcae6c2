import type { Address } from "../../cluster/cluster.ts";
import { assess, assessGone } from "../../kinds/readiness/assess.ts";
import type { Trouble } from "../../kinds/readiness/evidence.ts";
import { describe, type Manifest, type ObjectRef } from "../../object/manifest.ts";
import { LeadlineError } from "../../object/problem.ts";
import { createTroubleClock } from "./clock.ts";
import { explain } from "./explain.ts";
import { type Context, type Step, sentence, wait } from "./wait.ts";

/** How long a verdict is held back for the evidence that bears on it to arrive. */
const EVIDENCE_MS = 3_000;

/** Waits for an object that is not ready as written. */
export function awaitReady(context: Context, at: Address, written: Manifest, ref: ObjectRef): Promise<undefined> {
  const clock = createTroubleClock();
  let failedAt: number | undefined;
  let decidedAt: number | undefined;

  async function fail(why: string, trouble: Trouble | undefined): Promise<never> {
    const lines = [`${describe(ref)} failed: ${sentence(why)}`, ...(await explain(context.cluster, trouble))];
    throw new LeadlineError({ code: "rollout-failed", message: lines.join("\n"), object: ref });
  }

  const target = { at, ref, start: written, goal: " to be ready" };
  return wait(context, target, ({ current, last = written, look, incomplete }): Step<undefined> | Promise<never> => {
    const now = performance.now();
    const exists = current !== undefined && current.metadata.uid === written.metadata.uid;
    const { readiness, troubles, failureLingersMs } = exists ? assess(current, look) : assessGone(last, look);
    const overdue = clock.overdue(troubles, now);
    const trouble = overdue ?? troubles[0];

    failedAt = readiness.state === "failed" ? (failedAt ?? now) : undefined;
    const believed = failedAt !== undefined && now - failedAt >= failureLingersMs;
    decidedAt = readiness.state === "ready" || believed || overdue ? (decidedAt ?? now) : undefined;
    const final = decidedAt !== undefined && (!incomplete() || now - decidedAt >= EVIDENCE_MS);

    if (readiness.state === "ready") {
      if (!clock.steady(now)) return { message: "it is ready after a crash, and must stay so" };
      return final ? { done: undefined } : { message: "it has ended, and its outcome is being read" };
    }
    const message = trouble ? `${readiness.message}; ${trouble.summary}` : readiness.message;
    if (final) return fail(overdue && !believed ? overdue.summary : message, trouble);
    return { message, details: () => explain(context.cluster, trouble) };
  });
}
