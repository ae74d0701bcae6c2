import { kindOf } from "../../kinds/kinds.ts";
import { describe, type ObjectRef } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import type { Step } from "../draft.ts";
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
