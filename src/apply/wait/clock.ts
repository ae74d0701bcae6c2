import type { Trouble } from "../../kinds/readiness/evidence.ts";

/** A trouble that is away for less than this has not passed: a crashing container runs now and then. */
const FORGET_MS = 15_000;
/** How long readiness must last after a trouble that recurs. */
const STEADY_MS = 5_000;

/** Times troubles from when they are first seen here, so that no two machines' clocks are compared. */
export interface TroubleClock {
  /** Takes note of the troubles of a moment, and gives the first that has outlasted its patience. */
  overdue(troubles: Trouble[], now: number): Trouble | undefined;
  /** Whether no trouble that recurs was seen lately. */
  steady(now: number): boolean;
}

export function createTroubleClock(): TroubleClock {
  const seen = new Map<string, { first: number; last: number }>();
  let recurred = -Infinity;
  return {
    overdue(troubles, now) {
      for (const [key, { last }] of seen) if (now - last > FORGET_MS) seen.delete(key);
      for (const { key, recurs } of troubles) {
        seen.set(key, { first: seen.get(key)?.first ?? now, last: now });
        if (recurs) recurred = now;
      }
      return troubles.find(({ key, patienceMs }) => now - (seen.get(key)?.first ?? now) >= patienceMs);
    },
    steady: (now) => now - recurred >= STEADY_MS,
  };
}
