import { isOn } from "../../object/annotations.ts";
import { actionOf, type DecidedStack, type Finding, harmsWith } from "../object-plan.ts";
import type { Graph } from "../order/graph.ts";
import { describeHarm } from "../plan.ts";
import { aboutPlan, problemAbout } from "../problems.ts";

/** The problems that a person at a prompt may accept. */
export const NEEDS_CONSENT = "needs-consent";

/** Downtime and the loss of data each need consent. `leadline/disposable` gives the latter for good. */
export function checkConsent(
  { plans, flags: { allow = [] } }: DecidedStack,
  _graph: Graph,
  findings: readonly Finding[],
): Finding[] {
  const found = findings.filter((finding) => "harm" in finding);
  return [...plans.values()].flatMap((plan) =>
    [...harmsWith(plan, found)].flatMap(([harm, reason]) => {
      const isDisposable = isOn(plan.type === "declared" ? plan.manifest : plan.object.live, "disposable");
      if (allow.includes(harm) || (harm === "data-loss" && isDisposable)) return [];
      // A dropped object has no manifest left to annotate.
      const annotated = plan.type === "declared" ? "it" : "the live object";
      const forGood = harm === "data-loss" ? `, or annotate ${annotated} with leadline/disposable: "true"` : "";
      const said = describeHarm({ ...plan.object.ref, action: actionOf(plan) }, harm, reason);
      const problem = problemAbout(aboutPlan(plan), NEEDS_CONSENT, [
        said,
        `To go ahead, pass --allow ${harm}${forGood}.`,
      ]);
      return { problem: { ...problem, allow: harm } };
    }),
  );
}
