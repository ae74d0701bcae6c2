import { type Problem, withAdvice } from "../../object/problem.ts";
import { toRef } from "../../object/manifest.ts";
import { NEEDS_CONSENT } from "../../plan/checks/consent.ts";
import { type Consent, describeHarm, HARMS } from "../../plan/plan.ts";
import { type AppResult, describeApp } from "./result.ts";

/** A problem for each harm that `allow` does not cover. */
export function missingConsents(apps: AppResult[], allow: readonly Consent[]): Problem[] {
  return apps.flatMap((app) =>
    [...app.changes, ...(app.hooks ?? [])].flatMap((change) =>
      HARMS.filter((harm) => !allow.includes(harm)).flatMap((harm): Problem[] => {
        const reason = change.harms?.[harm];
        if (!reason) return [];
        const message = `${describeApp(app)}: ${describeHarm(change, harm, reason)}`;
        const problem: Problem = {
          code: NEEDS_CONSENT,
          message,
          object: toRef(change),
          source: change.source,
          allow: harm,
        };
        return [withAdvice(problem, `To accept that, pass --allow ${harm}.`)];
      }),
    ),
  );
}
