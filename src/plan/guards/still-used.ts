import { kindOf } from "../../kinds/kinds.ts";
import { isKept } from "../../object/annotations.ts";
import { listAt, textAt } from "../../object/json.ts";
import { describe, keyOf, type ObjectRef } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import { declaredSteps, futureOf, type Step } from "../draft.ts";
import { aboutStep, problemAbout } from "../explain.ts";

/** A Namespace or a CRD is not deleted from under what stays: declared objects, and the stack's own record. */
export function stillUsedProblems(step: Step, staying: ObjectRef[]): Problem[] {
  const { live, change, ref } = step;
  const { contents, defines } = kindOf(ref);
  // A CRD's declared objects are replaced along with it.
  if (!live || !contents || !(change.action === "delete" || (change.action === "replace" && !defines))) return [];
  const held = staying.find((other) => other.cluster === ref.cluster && contents.holds(live, other));
  if (!held) return [];
  const way =
    change.action === "delete"
      ? `Declare it again; to let go of it without deleting it, first apply it with leadline/keep: "true".`
      : "Leave it out of --replace.";
  return [
    problemAbout(
      aboutStep(step),
      "still-used",
      `${describe(ref)} would be ${change.action}d, and with it ${describe(held)}, which the stack still needs. ${way}`,
    ),
  ];
}

/** Nor is one deleted from under a dropped object that the plan says is kept. */
export function keptProblems(steps: Step[]): Problem[] {
  const kept = steps.filter(({ type, live }) => type === "dropped" && live && isKept(live));
  return steps.flatMap((step) => {
    const { live, change, ref } = step;
    if (!live || change.action !== "delete") return [];
    const held = kept.find(
      (other) => other.ref.cluster === ref.cluster && kindOf(ref).contents?.holds(live, other.ref),
    );
    if (!held) return [];
    const message = `${describe(ref)} would be deleted, and with it ${describe(held.ref)}, which is marked to be kept. First apply both with leadline/keep: "true", or neither.`;
    return [problemAbout(aboutStep(step), "still-used", message)];
  });
}

/** Nor is anything deleted that a declared object cannot outlive. */
export function vitalProblems(steps: Step[]): Problem[] {
  const deleted = new Map(steps.filter(({ change }) => change.action === "delete").map((step) => [step.key, step]));
  return (deleted.size > 0 ? declaredSteps(steps) : []).flatMap(({ ref, manifest }) =>
    (kindOf(ref).needs?.(manifest) ?? []).flatMap((need) => {
      const step = need.vital && deleted.get(keyOf({ ...need, cluster: ref.cluster }));
      if (!step) return [];
      const message = `${describe(step.ref)} would be deleted, and with it ${describe(ref)}, which the stack still declares. Declare both, or neither.`;
      return [problemAbout(aboutStep(step), "still-used", message)];
    }),
  );
}

/** Nor is the last owner of a declared object deleted or replaced: the garbage collector would take that too. */
export function ownerProblems(steps: Step[]): Problem[] {
  const cascades = (step: Step): boolean =>
    step.type === "dropped"
      ? step.change.action === "delete"
      : step.change.action === "replace" && !step.replacement?.survivors?.serving;
  const going = new Map(steps.filter(cascades).map((step) => [step.live?.metadata.uid, step]));
  return (going.size > 0 ? declaredSteps(steps) : []).flatMap((step) => {
    const references = step.unknowns.length > 0 ? [] : listAt(futureOf(step), "metadata.ownerReferences");
    const owners = references.map((reference) => going.get(textAt(reference, "uid")));
    const [owner] = owners;
    if (!owner || owners.includes(undefined)) return [];
    const message = `${describe(owner.ref)} would be ${owner.change.action}d, and with it ${describe(step.ref)}, which it owns and the stack still declares. First remove it from that object's ownerReferences.`;
    return [problemAbout(aboutStep(owner), "still-used", message)];
  });
}

/** Nor does a change to one object take another away that is declared or kept, as a scale-down may a claim. */
export function takenProblems(steps: Step[]): Problem[] {
  return declaredSteps(steps).flatMap((step) => {
    const { live, ref, change } = step;
    const loss = live && change.impact === "data-loss" && kindOf(ref).lossOnChange?.(live, futureOf(step));
    if (!loss) return [];
    const taken = new Set(loss.takes.map((other) => keyOf({ ...other, cluster: ref.cluster })));
    const held = steps.find(
      (other) => taken.has(other.key) && other.live && (other.type === "declared" || isKept(other.live)),
    );
    if (!held) return [];
    const message = `This change to ${describe(ref)} would delete ${describe(held.ref)}, which the stack declares or keeps: ${loss.reason}. Drop that object as well, or leave the change out.`;
    return [problemAbout(aboutStep(step), "still-used", message)];
  });
}
