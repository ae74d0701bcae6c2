/** Asking the server again at an object's turn, when the writes before it are done and others may have written too. */
import type { ApiStatus } from "../cluster/cluster.ts";
import { withoutWrites } from "../cluster/connected.ts";
import { claimsLostBy } from "../kinds/claims.ts";
import { differOnlyInStatus } from "../object/content.ts";
import { equal } from "../object/json.ts";
import { managersOf } from "../object/managers.ts";
import { describe, type Manifest } from "../object/manifest.ts";
import { formatPath } from "../object/path.ts";
import { LeadlineError, type Problem } from "../object/problem.ts";
import { decide } from "../plan/decide/decide.ts";
import type { DecideInput, Decision, Write } from "../plan/decide/decision.ts";
import { dryCreate } from "../plan/decide/dry-run.ts";
import { askAboutPods, podsRefused } from "../plan/dependencies/pods.ts";
import { refusalOnceFreed } from "../plan/dependencies/quota-sum.ts";
import type { DeclaredPlan, LocatedObject, ObjectPlan } from "../plan/object-plan.ts";
import { aboutPlan, explain, problemAbout } from "../plan/problems.ts";
import { type RetryReasons, retryPolicy } from "./retry.ts";
import type { Run } from "./run.ts";

export function changedSincePlan(plan: ObjectPlan, how: string): LeadlineError {
  const message = `${describe(plan.object.ref)} ${how} since the plan was made, and was left alone. Plan again.`;
  return new LeadlineError(problemAbout(aboutPlan(plan), "changed-since-plan", message));
}

/** What the plan asked the server, for the cluster and the `live` object as they are now. */
export function inputNow(run: Run, { input, object }: DeclaredPlan, live: Manifest | undefined): DecideInput {
  if (!input) throw new Error(`${describe(object.ref)} is written, though the server was never asked about it.`);
  const deploy = { freed: input.deploy?.freed ?? new Set(), creates: () => false };
  return { ...input, cluster: withoutWrites(run.clusterOf(object.ref)), live, deploy };
}

/**
 * Throws unless the server would take a write now, but for the room that the object's old self and those `leaving` take
 * up, and would take the pods of a new workload. It comes before any delete that the write needs, so that nothing is
 * deleted for a write that then fails.
 */
export async function confirmWrite(
  run: Run,
  plan: DeclaredPlan & { write: Write },
  leaving: () => LocatedObject[],
  retryReasons: RetryReasons,
): Promise<void> {
  const { object, write } = plan;
  const isNew = plan.action === "create" || plan.action === "replace";
  const input = inputNow(run, plan, object.live);
  const retry = retryPolicy(run, object.ref, retryReasons);

  async function refusalNow(): Promise<ApiStatus | undefined> {
    if (isNew) {
      const created = await dryCreate(input, write.body);
      const refusal = created.ok ? created.denial : created.refusal;
      return refusal && refusalOnceFreed(input, refusal, write.body, [object, ...leaving()]);
    }
    const decision = await decide(input);
    const refusal = decision.action === "refused" ? decision.status : decision.denial;
    return refusal && refusalOnceFreed(input, refusal, plan.future, leaving());
  }

  async function confirm(ask: typeof refusalNow, problemsOf: (refusal: ApiStatus) => Problem[]): Promise<void> {
    for (let refusal = await ask(); refusal; refusal = await ask()) {
      if (await retry(refusal)) continue;
      throw new LeadlineError(
        problemsOf(refusal).map((problem) => ({
          ...problem,
          message: `${problem.message} Nothing was deleted for it.`,
        })),
      );
    }
  }

  await confirm(refusalNow, (refusal) => explain(aboutPlan(plan), refusal, isNew ? "create" : "update", input));
  await confirm(
    async () => (await askAboutPods(input.cluster, plan)).find(({ isDefinite }) => isDefinite)?.status,
    (refusal) => [podsRefused(aboutPlan(plan), refusal)],
  );
}

/**
 * Decides again for an object that was written to since the `last` decision. The apply goes on only if the write would
 * still change nothing but what was `planned`.
 */
export async function reconsider(
  run: Run,
  plan: DeclaredPlan,
  planned: Decision,
  last: Decision,
  live: Manifest | undefined,
): Promise<Decision> {
  if (!live || live.metadata.uid !== planned.basis?.metadata.uid || live.metadata.deletionTimestamp)
    throw changedSincePlan(plan, "has been deleted");
  if (last.basis && differOnlyInStatus(last.basis, live)) return withStatusOf(live, last);

  const input = inputNow(run, plan, live);
  const decision = await decide(plan.action === "create" ? { ...input, adopt: undefined, replace: undefined } : input);
  const refusal = decision.action === "refused" ? decision.status : decision.denial;
  const ownRoom = decision.action === "replace" ? [{ ...plan.object, live }] : [];
  const body = decision.action === "replace" ? decision.write.body : decision.future;
  const obstacle = refusal && (await refusalOnceFreed(input, refusal, body, ownRoom));
  if (obstacle) throw new LeadlineError(explain(aboutPlan(plan), obstacle, "update", input));
  if (decision.basis?.metadata.uid !== live.metadata.uid) throw changedSincePlan(plan, "has been deleted");
  const unplanned = unplannedPaths(planned, decision);
  if (unplanned.length > 0) throw changedSincePlan(plan, `has been changed, at ${unplanned.slice(0, 5).join(", ")},`);
  if (decision.action === "replace" && planned.action !== "replace")
    throw changedSincePlan(plan, "has come to need a replace");
  if (losesMore(planned, decision)) throw changedSincePlan(plan, "has come to lose data by this change");
  return decision;
}

/** The same decision about a newer copy. A full update sends the whole object, and must not send an old status back. */
function withStatusOf(live: Manifest, decision: Decision): Decision {
  if (!("write" in decision) || decision.write.method !== "update") return { ...decision, basis: live };
  const { body } = decision.write;
  const reporters = (live.metadata.managedFields ?? []).filter(({ subresource }) => subresource === "status");
  const metadata = { ...body.metadata, managedFields: [...managersOf(body), ...reporters] };
  return { ...decision, basis: live, write: { ...decision.write, body: { ...body, metadata, status: live.status } } };
}

/** Whether the same write would now lose data that it would not have when it was planned. */
function losesMore(planned: Decision, now: Decision): boolean {
  const lossOf = ({ basis, future }: Decision) => basis && claimsLostBy(basis, future)?.reason;
  return lossOf(now) !== undefined && lossOf(now) !== lossOf(planned);
}

/** Where the write would now overwrite a value, or take a field, that the plan did not show. */
function unplannedPaths(planned: Decision, now: Decision): string[] {
  const shown = new Map(planned.differences.map(({ path, before }) => [formatPath(path), before]));
  const conceded = new Set(planned.conflicts.map(({ path }) => formatPath(path)));
  const overwritten = now.differences.filter(
    ({ path, before }) => !shown.has(formatPath(path)) || !equal(before, shown.get(formatPath(path))),
  );
  const taken = now.conflicts.filter(({ path }) => !conceded.has(formatPath(path)));
  return [...new Set([...overwritten, ...taken].map(({ path }) => formatPath(path)))];
}
