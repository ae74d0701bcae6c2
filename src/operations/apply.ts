import { PASSWORD_ANNOTATION } from "../object/annotations.ts";
import type { Declaration, Declared } from "../object/declaration.ts";
import { LeadlineError, problemsOf } from "../object/problem.ts";
import type { Stored } from "../state/store.ts";
import { deploy } from "./deploy.ts";
import type { ApplyOptions, ApplyResult, CommandOptions } from "./options.ts";
import { gather } from "./plan.ts";
import { goBack } from "./rollback.ts";
import { withSession } from "./session.ts";

/** Plans, from the sources or as a saved plan says, and does what the plan says. */
export async function apply(given: ApplyOptions & CommandOptions): Promise<ApplyResult> {
  const saved = given.plan === undefined ? undefined : (await import("./saved-plan.ts")).openPlan(given.plan, given);
  const options = saved?.options ?? given;
  return withSession({ sources: [], ...options }, async (session) => {
    const { declaration, stored } = saved
      ? await saved.gather(session, async (...args) => (await gather(...args)).declaration)
      : await gather(session, options);

    /** What was declared before another apply got in would install its charts again, and make its passwords anew. */
    async function declare(now: Stored): Promise<Declaration> {
      const readsCluster = ({ release, manifest }: Declared) =>
        release ?? manifest.metadata.annotations?.[PASSWORD_ANNOTATION];
      const isRendered = now.version === stored.version || !declaration.objects.some(readsCluster);
      return isRendered || saved ? declaration : (await gather(session, options).catch(explainReread)).declaration;
    }
    const recover = options.rollbackOnFailure ? goBack(session, options) : undefined;
    return deploy(session, stored, { command: "apply", declare, check: saved?.check, recover }, options);
  });
}

function explainReread(error: unknown): never {
  if (problemsOf(error)[0]?.code !== "empty-input") throw error;
  const message =
    "Another apply changed the stack meanwhile, and what was piped in cannot be read again. Run this apply again.";
  throw new LeadlineError({ code: "record-changed", message });
}
