/** Runs Helm hooks, as Helm does. */
import type { Answer } from "../cluster/cluster.ts";
import { isCrd } from "../kinds/custom-resource.ts";
import { runsToCompletion } from "../kinds/job.ts";
import { namespaceRef } from "../kinds/namespace.ts";
import { isActivePod } from "../kinds/pod.ts";
import { ownedState } from "../object/content.ts";
import type { Hook } from "../object/declaration.ts";
import { groupBy } from "../object/group.ts";
import { isManagedBy } from "../object/managers.ts";
import { keyOf, type Manifest } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import { interceptedKeys } from "../plan/dependencies/webhooks.ts";
import type { ExecutablePlan } from "../plan/planner.ts";
import { explain } from "../plan/problems.ts";
import { type HookPlan, isBefore, isDeletedOn } from "../plan/releases/release-plan.ts";
import { confirmWrite } from "./reconsider.ts";
import type { RecordWriter } from "./record-writer.ts";
import { type RetryReasons, retryPolicy } from "./retry.ts";
import { UPTAKE_MS } from "./round.ts";
import type { Run } from "./run.ts";
import { send } from "./send.ts";

/** Runs these hooks of a plan, one release after another. */
export async function runHooks(
  run: Run,
  record: RecordWriter,
  { plans }: ExecutablePlan,
  hooks: readonly HookPlan[],
): Promise<void> {
  for (const own of groupBy(hooks, ({ release }) => release).values())
    if (!run.isStopped()) await runEvent(run, record, own, plans);
}

/** Runs each hook to its end, and then deletes those that their policies say to. A hook may share an ordinary object's name. */
async function runEvent(
  run: Run,
  record: RecordWriter,
  hooks: HookPlan[],
  plans: ExecutablePlan["plans"],
): Promise<void> {
  const sharesName = ({ object }: HookPlan): boolean => plans.has(object.key);
  const isIntercepted = (hook: HookPlan): boolean =>
    !isBefore(hook) && interceptedKeys({ plans: new Map([[hook.object.key, hook.plan]]) }, plans).size > 0;
  const outcomes = new Map<HookPlan, Hook["deletePolicies"][number]>();
  for (const hook of hooks) {
    if (run.isStopped()) break;
    await run.attempt(hook.object.ref, async () => {
      // This records the success of the hook before it too, so that not even a kill makes that one run again.
      record.expectHook(hook);
      await record.save();
      const object =
        (hook.isResumed && hook.object.live) ||
        (await writeHook(run, hook, { followsOthers: true, isIntercepted: isIntercepted(hook) }));
      noteWritten(run, record, hook, object, sharesName(hook));
      outcomes.set(hook, "hook-failed");
      await awaitEnd(run, hook, object);
      outcomes.set(hook, "hook-succeeded");
      record.noteSuccess(hook);
    });
  }
  for (const [hook, outcome] of run.signal.aborted ? [] : [...outcomes].toReversed()) {
    const { key, ref } = hook.object;
    if (!isDeletedOn(outcome, hook.object)) continue;
    if ((await run.attempt(ref, () => deleteLastRun(run, hook))) && !sharesName(hook)) record.forget(key);
  }
  if (!run.isStopped()) await record.save();
}

async function writeHook(run: Run, hook: HookPlan, retryReasons: RetryReasons): Promise<Manifest> {
  const { address, key, ref, live } = hook.object;
  const cluster = run.clusterOf(ref);
  const action = hook.isInPlace && live ? "update" : "create";
  run.onProgress({ type: "started", object: ref, action });
  if (!hook.isInPlace) await deleteLastRun(run, hook, (old) => confirmCreate(run, hook, old, retryReasons));

  const retry = retryPolicy(run, ref, retryReasons);
  async function write(): Promise<Answer> {
    const existing = hook.isInPlace ? await cluster.get(address, { metadataOnly: true }) : undefined;
    // The stack's own Namespace is made before any hook.
    const isOurs = existing && (mayGo(run, hook, existing) || key === keyOf(namespaceRef(run.stack.namespace)));
    return isOurs
      ? cluster.apply(address, hook.write.body, { manager: run.manager, force: true })
      : send(cluster, address, hook.write, undefined, run.manager);
  }
  for (;;) {
    const answer = await run.writingUnlessInterrupted(write);
    // A create whose reply was lost has landed all the same.
    const object = answer.ok ? answer.object : hook.isInPlace ? undefined : await cluster.get(address);
    if (object && (answer.ok || isManagedBy(object, run.manager))) {
      run.onProgress({ type: "written", object: ref, action });
      return object;
    }
    if (!answer.ok && (object || !(await retry(answer.refusal))))
      throw new LeadlineError(explain(aboutHook(hook), answer.refusal, action));
  }
}

/** An ordinary object of the same name keeps its entry: to be written again after a pre- hook, and as it is after a post- hook. */
function noteWritten(run: Run, record: RecordWriter, hook: HookPlan, object: Manifest, sharesName: boolean): void {
  const { key, ref } = hook.object;
  const { uid } = object.metadata;
  if (!sharesName) return record.put({ ...ref, uid, hook: true, release: hook.release });
  record.amend(key, {
    uid,
    pending: undefined,
    ...(isBefore(hook) ? { manifest: undefined } : { state: ownedState(object, run.manager) }),
  });
}

/** Only a Job or a Pod is waited for, and a CRD until the next hook can use it. */
async function awaitEnd(run: Run, { object: { address, ref }, secrets }: HookPlan, object: Manifest): Promise<void> {
  if (!runsToCompletion(ref) && !isCrd(ref)) return;
  const waiter = run.waiter(ref);
  await waiter.ready(address, object, ref, { secrets });
  const ended =
    isActivePod(object) &&
    (await waiter.until(address, ref, (now) => (now && isActivePod(now) ? "it is still running" : undefined)));
  if (ended) await waiter.ready(address, ended, ref, { secrets });
}

/** Whether an object of the hook's name is the stack's own, or the one that the plan saw. */
function mayGo(run: Run, hook: HookPlan, live: Manifest): boolean {
  return isManagedBy(live, run.manager) || live.metadata.uid === hook.object.live?.metadata.uid;
}

/** A delete cannot be taken back, so the server is first asked again about the create that it is for. */
async function confirmCreate(run: Run, hook: HookPlan, live: Manifest, retryReasons: RetryReasons): Promise<void> {
  const { plan, object, write, unverified } = hook;
  if (unverified) await run.clock.sleep(UPTAKE_MS);
  // Whatever was to give up a node port for it has done so by now.
  const input = plan.input && { ...plan.input, deploy: undefined };
  await confirmWrite(
    run,
    { ...plan, action: "create", write, input, object: { ...object, live } },
    () => [],
    retryReasons,
  );
}

async function deleteLastRun(run: Run, hook: HookPlan, confirm?: (live: Manifest) => Promise<void>): Promise<void> {
  const { address, ref } = hook.object;
  const cluster = run.clusterOf(ref);
  const live = await cluster.get(address, { metadataOnly: !confirm });
  const uid = live?.metadata.uid;
  if (!live || !uid || !mayGo(run, hook, live)) return;
  await confirm?.(live);
  const answer = await run.writing(() => cluster.delete(address, { uid }));
  if (!answer.ok && ![404, 409].includes(answer.refusal.status))
    throw new LeadlineError(explain(aboutHook(hook), answer.refusal, "delete"));
  await run.waiter(ref).gone(address, uid, ref);
}

function aboutHook({ object: { ref, declared }, secrets }: HookPlan) {
  return { ref, origin: declared.origin, secrets };
}
