import { LeadlineError, problemsOf } from "../object/problem.ts";
import { readRecord } from "../state/store.ts";
import { type Deployment, deploy } from "./deploy.ts";
import type { ApplyOptions, ApplyResult } from "./options.ts";
import { gather } from "./plan.ts";
import { rollbackTo } from "./rollback.ts";
import { type Session, withSession } from "./session.ts";

/**
 * Plans, and does what the plan says. It rejects with a `LeadlineError` when the plan is refused or declined, in which
 * case nothing was written, or when a step fails, in which case the error says what was done.
 */
export async function apply(given: ApplyOptions = {}): Promise<ApplyResult> {
  const saved = given.plan === undefined ? undefined : (await import("./saved-plan.ts")).openPlan(given.plan, given);
  const options = saved?.options ?? given;
  return withSession({ sources: [], ...options }, async (session) => {
    const { declaration, stored } = await gather(session, saved ? await saved.complete(session) : options);
    const recover = options.rollbackOnFailure ? goBack(session) : undefined;
    return deploy(
      session,
      stored,
      { command: "apply", declare: () => declaration, check: saved?.check, recover },
      options,
    );
  });
}

function goBack(session: Session): Deployment["recover"] {
  return async (error, again) => {
    const problems = problemsOf(error);
    const outcome = async (): Promise<LeadlineError["problems"]> => {
      const { history } = (await readRecord(session)).record;
      const safe = history.findLast(({ status }) => status === "succeeded");
      if (!safe || safe === history.at(-1))
        return [{ code: "not-rolled-back", message: "There is no earlier revision that succeeded to go back to." }];
      await again(rollbackTo(session, safe.revision));
      return [{ code: "rolled-back", message: `The stack was rolled back to revision ${safe.revision}.` }];
    };
    const after = await outcome().catch((second: unknown) => [
      { code: "not-rolled-back", message: "Rolling back failed too." },
      ...problemsOf(second),
    ]);
    const isBack = after[0]?.code === "rolled-back";
    throw new LeadlineError([...problems.filter(({ code }) => !isBack || code !== "incomplete"), ...after]);
  };
}
