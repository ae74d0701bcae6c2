import type { Trouble } from "../../kinds/readiness/trouble.ts";

/** A trouble that is away for less than this has not passed: a crashing container runs now and then. */
const FORGET_MS = 15_000;
const STEADIEST_MS = 12_000;

/** Times troubles from when they are first seen here, so that no two machines' clocks are compared. */
export interface TroubleClock {
  /** Takes note of the troubles of a moment. */
  note(troubles: Trouble[], now: number): void;
  /** How long a trouble has lasted, as of the last note. */
  age(trouble: Trouble): number;
  /** The troubles that ended too lately for readiness to count. */
  unsettled(now: number): Trouble[];
}

export function createTroubleClock(): TroubleClock {
  const seen = new Map<string, { trouble: Trouble; first: number; last: number }>();
  return {
    note(troubles, now) {
      for (const trouble of troubles) {
        seen.set(trouble.key, { trouble, first: seen.get(trouble.key)?.first ?? now, last: now });
      }
      for (const [key, { last }] of seen) if (now - last > FORGET_MS) seen.delete(key);
    },
    age({ key }) {
      const { first = 0, last = 0 } = seen.get(key) ?? {};
      return last - first;
    },
    unsettled: (now) =>
      [...seen.values()].flatMap(({ trouble, first, last }) => {
        // A node that was slow to start a container is as slow to report its crash.
        const steadyMs = trouble.steadyMs ? Math.max(trouble.steadyMs, Math.min(last - first, STEADIEST_MS)) : 0;
        return now - last < steadyMs ? [trouble] : [];
      }),
  };
}
