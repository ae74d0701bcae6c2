/** The write of one declared object: a create, an update, or a replace. */
import { connectedCluster } from "../cluster/connected.ts";
import { kindOf } from "../kinds/kinds.ts";
import { namespaceRef } from "../kinds/namespace.ts";
import { instructionsOf, isOn } from "../object/annotations.ts";
import { toFieldsV1 } from "../object/field-set.ts";
import { equal } from "../object/json.ts";
import { isManagedBy } from "../object/managers.ts";
import type { Manifest } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import { decide } from "../plan/decide/decide.ts";
import type { Decision, Write } from "../plan/decide/decision.ts";
import { declaredFields } from "../plan/decide/ownership.ts";
import { actionOf, type DeclaredPlan } from "../plan/object-plan.ts";
import { lossOnDelete } from "../plan/observe/data-loss.ts";
import { aboutPlan, explain } from "../plan/problems.ts";
import { reportDifferences } from "./differences.ts";
import { isLostRace, startRace } from "./race.ts";
import { changedSincePlan, inputNow, reconsider } from "./reconsider.ts";
import { type RetryReasons, type Retry, retryPolicy } from "./retry.ts";
import type { Run } from "./run.ts";
import { send, settleOwnership } from "./send.ts";

/** Makes a plan's write, if it has one, and gives the object as it then is. */
export async function writeObject(
  run: Run,
  plan: DeclaredPlan,
  retryReasons: RetryReasons,
): Promise<Manifest | undefined> {
  const { live, ref, address } = plan.object;
  if (!("write" in plan)) return live;
  const isAdopted = plan.ownership !== undefined && plan.ownership.whose !== "ours";
  const isAnnotated = !equal(live && instructionsOf(live), instructionsOf(plan.future));
  const only = plan.action === "bookkeeping" ? (isAdopted ? "adopt" : "annotate") : undefined;
  const report = (type: "started" | "written"): void => {
    if (!only || isAdopted || isAnnotated)
      run.onProgress({ type, object: ref, action: actionOf(plan), ...(only && { only }) });
  };
  const retry = retryPolicy(run, ref, {
    ...retryReasons,
    followsOthers: retryReasons.followsOthers || !plan.isExact || plan.action === "replace",
  });

  report("started");
  let object: Manifest;
  if (plan.action === "replace") object = await replace(run, plan, retry);
  else if (plan.action !== "create") object = await update(run, plan, plan, retry);
  else {
    // Someone else is deleting it already, so there is nothing here that an interrupt could leave half done.
    if (live) await run.waiter(ref).gone(address, live.metadata.uid ?? "", ref);
    object = await create(run, plan, plan.write, retry, run.writingUnlessInterrupted);
  }
  report("written");
  return object;
}

/** Updates an object in place, or only its ownership, starting from what was `decided`. */
async function update(run: Run, plan: DeclaredPlan, decided: Decision, retry: Retry): Promise<Manifest> {
  const race = startRace(run, plan, "update");
  for (let decision = decided; ; ) {
    const { basis } = decision;
    // With no write left, it is the stack's own that landed, and its reply was lost.
    if (!("write" in decision) || !basis) {
      reportDifferences(run, plan, decided, decided.basis, decision.future);
      return decision.future;
    }
    const { write } = decision;
    const answer = await run.writingUnlessInterrupted((sending) =>
      send(run.clusterOf(plan.object.ref), plan.object.address, write, basis, run.manager, {
        ...sending,
        isOutpaced: race.isOutpaced(),
      }),
    );
    if (answer.ok) {
      reportDifferences(run, plan, decided, basis, answer.object);
      return settleOwnership(run, plan, answer.object, write);
    }
    if (isLostRace(answer.refusal))
      decision = await reconsider(run, plan, decided, decision, await race.lost(answer.refusal, basis));
    else if (!(await retry(answer.refusal)))
      throw new LeadlineError(explain(aboutPlan(plan), answer.refusal, "update", plan.input));
  }
}

/** Deletes the object that was planned on, waits until it is gone, and creates the new one. */
async function replace(run: Run, plan: DeclaredPlan & { write: Write }, retry: Retry): Promise<Manifest> {
  const { replacement, harms } = plan;
  const { address, ref, live } = plan.object;
  const cluster = run.clusterOf(ref);
  const propagation = replacement?.survivors?.serving
    ? "Orphan"
    : replacement?.stopsFirst
      ? "Foreground"
      : "Background";
  const race = startRace(run, plan, "delete");
  let decision: Decision & { write: Write } = plan;
  await run.confirmLock();
  while (decision.basis) {
    const { basis } = decision;
    if (
      !harms.has("data-loss") &&
      !replacement?.survivors &&
      (await lossOnDelete(run.stack, await connectedCluster(cluster), basis))
    )
      throw changedSincePlan(plan, "has come to hold data");
    // Once sent, it is retried through an interrupt: it may have landed.
    const answer = await run.writingUnlessInterrupted(() =>
      cluster.delete(address, { ...race.preconditions(basis), propagation }),
    );
    if (answer.ok) break;
    if (!isLostRace(answer.refusal) && (await retry(answer.refusal))) continue;
    const now = await race.lost(answer.refusal, basis);
    if (!now || now.metadata.deletionTimestamp) break;
    if (isOn(now, "protect")) throw changedSincePlan(plan, "has been protected");
    const again = await reconsider(run, plan, plan, decision, now);
    if (again.action !== "replace") return update(run, plan, again, retry);
    decision = again;
  }
  run.deleted.add(plan.object.key);
  await run.uninterruptedWaiter(ref).gone(address, live?.metadata.uid ?? "", ref);
  return create(run, plan, decision.write, retry, (request) => run.writing(() => request({})), decision);
}

/** Creates an object. `writing` sends the request, and decides whether an interrupt stops it. */
async function create(
  run: Run,
  plan: DeclaredPlan,
  write: Write,
  retry: Retry,
  writing: Run["writingUnlessInterrupted"],
  decided: Decision = plan,
): Promise<Manifest> {
  const { ref, address } = plan.object;
  const cluster = run.clusterOf(ref);
  const race = startRace(run, plan, "create");
  for (let existing: Manifest | undefined; ; ) {
    const answer = await writing((sending) => send(cluster, address, write, existing, run.manager, sending));
    if (answer.ok) {
      reportDifferences(run, plan, decided, decided.basis, answer.object);
      return settleOwnership(run, plan, answer.object, write);
    }
    // A 404 is no lost race here: it is the Namespace or the kind that is missing.
    const isConflict = answer.refusal.status === 409;
    existing = isConflict ? await race.lost(answer.refusal, existing) : undefined;
    if (existing && isManagedBy(existing, run.manager)) return resume(run, plan, existing, retry);
    if (existing && !cameWithNamespace(plan, existing))
      throw changedSincePlan(plan, "has been created by someone else");
    if (isConflict || (await retry(answer.refusal))) continue;
    // A replace was dry-run as a plain create, which takes some objects that an apply does not. The old one is gone by now.
    if (plan.action !== "replace" || write.method !== "apply" || answer.refusal.category !== "malformed")
      throw new LeadlineError(explain(aboutPlan(plan), answer.refusal, "create", plan.input));
    write = { method: "create", body: write.body, owns: toFieldsV1(declaredFields(write.body, plan.input?.schema)) };
  }
}

/**
 * The object to be created is there, and is the stack's. That is usually this very write, whose reply was lost. But it
 * may be another apply's, from other manifests: a killed one's that landed late, or the Namespace of one that raced.
 */
async function resume(run: Run, plan: DeclaredPlan, live: Manifest, retry: Retry): Promise<Manifest> {
  const decision = await decide({
    ...inputNow(run, plan, live),
    adopt: undefined,
    replace: undefined,
    deploy: undefined,
  });
  const isHarmless = decision.action !== "replace" && decision.action !== "refused" && decision.conflicts.length === 0;
  if (!isHarmless || live.metadata.deletionTimestamp) throw changedSincePlan(plan, "has been created in another form");
  return update(run, plan, decision, retry);
}

/** A controller fills a new Namespace at once. What it made there a moment ago is the stack's to declare. */
function cameWithNamespace({ input }: DeclaredPlan, existing: Manifest): boolean {
  return (
    input?.deploy?.standIn !== undefined && kindOf(namespaceRef("")).contents?.isIncidental?.(existing, []) === true
  );
}
