import { assess, assessGone } from "../../kinds/readiness/assess.ts";
import type { Trouble } from "../../kinds/readiness/trouble.ts";
import type { Manifest } from "../../object/manifest.ts";
import { createTroubleClock } from "./clock.ts";
import type { Moment } from "./wait.ts";

/** How long a verdict is held back for the evidence that bears on it to arrive. */
const EVIDENCE_MS = 3_000;

export type Verdict = { state: "ready" } | { state: "waiting" | "failed"; message: string; trouble?: Trouble };

/** Judges the moments of one wait, in order. It reads no clock and asks no server, so a recording can drive it. */
export function createJudge(written: Manifest): (moment: Moment, now: number) => Verdict {
  const clock = createTroubleClock();
  let failedAt: number | undefined;
  let decidedAt: number | undefined;

  return ({ current, last = written, look, incomplete, expired }, now) => {
    const exists = current !== undefined && current.metadata.uid === written.metadata.uid;
    const doubt = clock.unsettled(now).length > 0;
    const { readiness, troubles, failureLingersMs } = exists ? assess(current, look, doubt) : assessGone(last, look);
    clock.note(troubles, now);
    const overdue = troubles.find((each) => clock.age(each) >= each.patienceMs);
    const worthSaying = (each: Trouble): boolean =>
      each.cause !== "starting" && (expired || readiness.state === "failed" || clock.age(each) >= (each.quietMs ?? 0));
    const trouble = overdue ?? troubles.find(worthSaying);

    failedAt = readiness.state === "failed" ? (failedAt ?? now) : undefined;
    const believed = failedAt !== undefined && now - failedAt >= failureLingersMs;
    decidedAt = readiness.state === "ready" || believed || overdue ? (decidedAt ?? now) : undefined;
    const final = decidedAt !== undefined && (!incomplete() || now - decidedAt >= EVIDENCE_MS);

    if (readiness.state === "ready") {
      const unsettled = clock.unsettled(now).filter(({ cause }) => !expired || cause !== "starting");
      if (unsettled.length > 0) return { state: "waiting", message: "checking that its containers stay up" };
      return final ? readiness : { state: "waiting", message: "it has ended, and its outcome is being read" };
    }
    if (final && overdue && !believed) return { state: "failed", message: overdue.summary, trouble };
    const message = trouble ? `${readiness.message}; ${trouble.summary}` : readiness.message;
    return { state: final ? "failed" : "waiting", message, trouble };
  };
}
