import { describe, keyOf } from "../object/manifest.ts";
import type { Problem } from "../object/problem.ts";
import { type Change, isPending, type Plan } from "../plan/plan.ts";
import type { Run } from "./run.ts";

const MOST_NAMED = 10;

/** Says, of an apply that stopped short, what was done and what was not. */
export function shortfall(plan: Plan, { done, signal }: Run): Problem[] {
  const planned = plan.changes.filter(isPending);
  if (planned.length === 0) return signal.aborted ? [{ code: "interrupted", message: "Interrupted." }] : [];
  const made = planned.filter((change) => done.has(keyOf(change)));
  const left = planned.filter((change) => !done.has(keyOf(change)));
  const sentences = [
    ...(signal.aborted ? ["Interrupted."] : []),
    `${made.length} of ${planned.length} changes ${made.length === 1 ? "was" : "were"} made.`,
    ...listed("Done", made),
    ...listed("Not done", left),
    "The next apply carries on from here.",
  ];
  return [{ code: signal.aborted ? "interrupted" : "incomplete", message: sentences.join(" ") }];
}

function listed(heading: string, changes: Change[]): string[] {
  const verb = ({ action }: Change): string => (action === "unchanged" ? "adopt" : action);
  const named = changes.slice(0, MOST_NAMED).map((change) => `${verb(change)} ${describe(change)}`);
  if (changes.length > MOST_NAMED) named.push(`and ${changes.length - MOST_NAMED} more`);
  return named.length > 0 ? [`${heading}: ${named.join(", ")}.`] : [];
}
