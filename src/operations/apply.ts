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
      ? await saved.gather(session, async (whole) => (await gather(session, whole)).declaration)
      : await gather(session, options);
    const recover = options.rollbackOnFailure ? goBack(session, options) : undefined;
    return deploy(
      session,
      stored,
      { command: "apply", declare: () => declaration, check: saved?.check, recover },
      options,
    );
  });
}
