import { kindOf } from "../../kinds/kinds.ts";
import { type DeclaredStep, isOpen, type Step } from "../draft.ts";
import { areNeighbours } from "../traffic.ts";
import { wait } from "./wait.ts";

/** Defaults come before what they apply to, and a quota before what needs the room that it makes. */
export function orderAdmission(step: DeclaredStep, steps: Step[]): void {
  if (!step.asked?.decision.write) return;
  const { governs } = kindOf(step.ref);
  if (step.asked.decision.hingesOn === "admission") {
    for (const other of steps.filter((other) => areNeighbours(step, other) && kindOf(other.ref).denials))
      wait(step, other);
  }
  const needsRoom = (other: Step): boolean => other.type === "declared" && other.asked?.decision.hingesOn === "quota";
  for (const other of governs || needsRoom(step) ? steps.filter((other) => areNeighbours(step, other)) : []) {
    if (other.type === "dropped") {
      const makesRoom = other.ref.kind === step.ref.kind || kindOf(other.ref).governs === "quota";
      if (needsRoom(step) && makesRoom && other.change.action === "delete") wait(step, other);
    } else if (governs === "defaults" ? kindOf(other.ref).podTemplate : governs && needsRoom(other)) wait(other, step);
  }
}

/**
 * Until a controller has counted a quota's use, it may refuse anything, so it is written after its neighbours. Workloads
 * are the exception: their pods are tried again, and must not get in ahead of the limit.
 */
export function orderQuota(quota: DeclaredStep, steps: DeclaredStep[]): void {
  if (!quota.asked?.decision.write) return;
  const written = steps.filter((step) => areNeighbours(step, quota) && step.asked?.decision.write);
  const workloads = isHeldUp(quota) ? [] : written.filter(({ ref }) => kindOf(ref).podTemplate?.length);
  for (const step of workloads) wait(step, quota);
  // What is held up may be waiting for one of those workloads to run, though nothing says so.
  for (const step of written) if (workloads.length === 0 || !isHeldUp(step)) wait(quota, step);
}

/** Whether a step waits for more than writes: for a value, or for something to be ready. */
function isHeldUp(step: Step, seen = new Set<Step>()): boolean {
  if (step.type === "dropped" || seen.has(step)) return false;
  seen.add(step);
  return isOpen(step) || [...step.after].some(([other, until]) => until !== "written" || isHeldUp(other, seen));
}
