import type { DeclaredStep, Milestone, Step } from "../draft.ts";

/** Has a step wait for another, unless that would close a circle. Says whether it does. */
export function wait(step: DeclaredStep, other: Step, until: Milestone = "written"): boolean {
  if (waitsFor(other, step, new Set())) return false;
  if (step.after.get(other) !== "ready" && (until !== "written" || !step.after.has(other)))
    step.after.set(other, until);
  return true;
}

function waitsFor(step: Step, other: Step, seen: Set<Step>): boolean {
  if (step === other) return true;
  if (step.type === "dropped" || seen.has(step)) return false;
  seen.add(step);
  return [...step.after.keys()].some((next) => waitsFor(next, other, seen));
}
