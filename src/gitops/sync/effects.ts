/** What one change does to those who use the object. A controller replaces bluntly: the old pods go with the old object. */
import { claimsLostBy, leavesClaims } from "../../kinds/claims.ts";
import { runsToCompletion } from "../../kinds/job.ts";
import type { Rollout } from "../../kinds/kind.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { isNamespace } from "../../kinds/namespace.ts";
import { TEMPLATE } from "../../kinds/pod-template.ts";
import { claimTemplates } from "../../kinds/stateful-set.ts";
import { numberAt } from "../../object/json.ts";
import { describe, type Manifest, refOf } from "../../object/manifest.ts";
import { valueAt } from "../../object/path.ts";
import { some } from "../../object/words.ts";
import type { Harm } from "../../plan/plan.ts";

export interface ObjectChange {
  before?: Manifest;
  after?: Manifest;
  /** What went with it, if it is a Namespace or a CRD that was deleted. */
  held: Manifest[];
  /** Whether the proposal no longer declares one of those, so that it is meant to go. */
  isDropped(object: Manifest): boolean;
  /** Whether the app still declares it. */
  isDeclared: boolean;
}

export interface Effects {
  harms: Map<Harm, string>;
  rollout?: Rollout;
  notes: string[];
}

export function effectsOf({ before, after, held, isDropped, isDeclared }: ObjectChange): Effects {
  const harms = new Map<Harm, string>();
  if (!before) return { harms, notes: [] };
  const kind = kindOf(before);
  if (after && before.metadata.uid === after.metadata.uid) {
    const lost = claimsLostBy(before, after);
    if (lost) harms.set("data-loss", lost.reason);
    const rollout = kind.rollout?.(before, after);
    return { harms, rollout, notes: rollout?.note ? [rollout.note] : [] };
  }

  const runsPods =
    kind.podTemplate !== undefined && valueAt(before, TEMPLATE) !== undefined && !runsToCompletion(before);
  const notes = !after && leavesClaims(before) ? ["The claims that it made stay, unless their Namespace goes."] : [];
  // Deleting what was dropped is what the user asked for.
  if (after || isDeclared) {
    const replacement = runsPods ? undefined : kind.replace?.(before, after ?? before);
    if (replacement && "reason" in replacement) harms.set(replacement.impact, replacement.reason);
    if (after) notes.push(...(replacement?.notes ?? []));
    else notes.push("It is still declared. It is deleted to be created again, and that does not happen.");
    if (runsPods && numberAt(before, "spec.replicas") !== 0)
      harms.set(
        "downtime",
        after ? "its pods are deleted with it, before the new ones are ready" : "its pods go, and none come back",
      );
  }
  const loss = kind.dataLoss?.(before) ?? lossOfContents(before, held, isDropped);
  if (loss) harms.set("data-loss", loss);
  const restarts = after && (runsPods || runsToCompletion(before));
  return { harms, notes, rollout: restarts ? { pods: numberAt(before, "spec.replicas") } : undefined };
}

function lossOfContents(
  container: Manifest,
  held: Manifest[],
  isDropped: ObjectChange["isDropped"],
): string | undefined {
  const names = (objects: Manifest[]): string => some(objects.map((object) => describe(refOf(object))));
  const holdsData = (object: Manifest): boolean =>
    kindOf(object).dataLoss?.(object) !== undefined || claimTemplates(object).length > 0;
  const data = isNamespace(container) ? held.filter(holdsData) : [];
  if (data.length > 0) return `the claims in it go with it, by way of ${names(data)}`;
  const others = held.filter(
    (object) => !isDropped(object) && !kindOf(container).contents?.isIncidental?.(object, held),
  );
  return others.length > 0 ? `it holds objects that would not otherwise be deleted: ${names(others)}` : undefined;
}
