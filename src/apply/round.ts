import { setTimeout as sleep } from "node:timers/promises";
import { TEARDOWN } from "../kinds/kind.ts";
import { kindOf } from "../kinds/kinds.ts";
import { describe, type Manifest } from "../object/manifest.ts";
import { type DeclaredStep, type Draft, type DroppedStep, declaredSteps, isOpen, type Step } from "../plan/draft.ts";
import { isPending } from "../plan/plan.ts";
import type { Ledger } from "./ledger.ts";
import { remove } from "./remove.ts";
import { replace } from "./replace.ts";
import type { Run } from "./run.ts";
import { retire, survivorsOf } from "./survivors.ts";
import { create, update } from "./write.ts";

/** Carries out the steps of one plan that can be carried out. What waits for a value is left to the next round. */
export interface Round {
  postponed: Set<Step>;
  /** Notes in the ledger what is about to be written. The caller saves that before going on. */
  prepare(): Promise<void>;
  /** Writes these steps and what they wait for. */
  write(steps: Step[]): Promise<void>;
  /** Waits until all that was written or found unchanged is ready, if the apply waits, and ends the handovers. */
  settle(): Promise<void>;
  /** Deletes what was dropped, stage by stage. */
  prune(steps: DroppedStep[]): Promise<void>;
}

/** How long proxies get to follow a switched Service before the old pods go. */
const DRAIN_MS = 2_000;

/** `done` has the keys of the steps that earlier rounds carried out, and gains this round's. */
export function startRound(run: Run, ledger: Ledger, draft: Draft, done: Set<string>): Round {
  const declared = declaredSteps(draft.steps);
  const postponed = postponedOf(declared, done);
  const outcomes = new Map<Step, Promise<boolean>>();
  const readiness = new Map<Step, Promise<boolean>>();
  const objects = new Map<Step, Manifest | undefined>();

  const attempt = (step: Step, work: () => Promise<unknown>): Promise<boolean> =>
    work().then(
      () => true,
      (error: unknown) => (run.fail(step.ref, error), false),
    );

  function carryOut(step: Step, untilGone = true): Promise<boolean> {
    const outcome = outcomes.get(step) ?? (step.type === "declared" ? bringAbout(step) : takeAway(step, untilGone));
    outcomes.set(step, outcome);
    return outcome;
  }

  function ready(step: Step): Promise<boolean> {
    const wait = async (): Promise<boolean> => {
      const object = (await carryOut(step)) && objects.get(step);
      if (!object) return object !== false;
      const isReady = await attempt(step, () => run.waiter(step.site).ready(step.address, object, step.ref));
      // One that failed and then removes itself has not done its work.
      const entry = ledger.entries.get(step.key);
      if (
        !isReady &&
        entry &&
        run.problems.some((problem) => problem.object?.name === step.ref.name && problem.code === "rollout-failed")
      ) {
        if (kindOf(step.ref).removesItself?.(object)) ledger.entries.set(step.key, { ...entry, manifest: undefined });
      }
      return isReady;
    };
    const outcome = readiness.get(step) ?? wait();
    readiness.set(step, outcome);
    return outcome;
  }

  async function bringAbout(step: DeclaredStep): Promise<boolean> {
    const { asked, ref, change, key } = step;
    const write = done.has(key) ? undefined : asked?.decision.write;
    objects.set(step, step.live);
    if (done.has(key)) return true;
    for (const [other, until] of write ? step.after : []) if (until === "ready") void ready(other);
    for (const [other, until] of step.after) {
      const needsReady = write && (until === "ready" || (until === "available" && run.wait));
      if (await (needsReady ? ready(other) : carryOut(other))) continue;
      if (write)
        run.onProgress({
          type: "skipped",
          object: ref,
          action: change.action,
          reason: `it waits for ${describe(other.ref)}`,
        });
      return false;
    }
    return attempt(step, async () => {
      if (asked && write) {
        if (isPending(change)) run.onProgress({ type: "started", object: ref, action: change.action });
        const isUpdate = change.action === "update" || change.action === "unchanged";
        objects.set(
          step,
          await (isUpdate
            ? update(run, step, asked)
            : step.live
              ? replace(run, draft.stack, step, asked, write)
              : create(run, step, asked, write, false)),
        );
        if (isPending(change)) run.onProgress({ type: "written", object: ref, action: change.action });
      }
      ledger.settle(step, objects.get(step));
      done.add(key);
    });
  }

  function takeAway(step: DroppedStep, untilGone: boolean): Promise<boolean> {
    const event = { object: step.ref, action: step.change.action };
    return attempt(step, async () => {
      run.onProgress({ type: "started", ...event });
      await remove(run, step, untilGone);
      ledger.entries.delete(step.key);
      done.add(step.key);
      run.onProgress({ type: "written", ...event });
    });
  }

  async function endHandover(step: DeclaredStep): Promise<void> {
    const { survivors, ...entry } = ledger.entries.get(step.key) ?? { ...step.ref, survivors: undefined };
    if (!survivors || !(await ready(step))) return;
    const followers = declared.filter((other) => other.after.has(step));
    if (followers.some((other) => !done.has(other.key))) return;
    await sleep(DRAIN_MS);
    if (await attempt(step, () => retire(run, step, survivors))) ledger.entries.set(step.key, entry);
  }

  const due = declared.filter((step) => !postponed.has(step));
  return {
    postponed,
    async prepare() {
      const writing = due.filter((step) => step.asked?.decision.write && !done.has(step.key));
      await Promise.all(writing.map(async (step) => ledger.expect(step, { survivors: await survivorsOf(step) })));
    },
    async write(steps) {
      const chosen = steps.filter((step) => !postponed.has(step));
      if (run.wait) for (const step of chosen) void ready(step);
      await Promise.all(chosen.map((step) => carryOut(step)));
    },
    async settle() {
      await Promise.all([...(run.wait ? due.map(ready) : []), ...due.map(endHandover)]);
    },
    async prune(steps) {
      const stages = stagesOf(steps);
      for (const [index, stage] of stages.entries()) {
        if (run.problems.length > 0 || run.signal.aborted) return;
        // Its finalizer may need an operator that a later stage deletes.
        const holdsUp = (step: DroppedStep): boolean =>
          index < stages.length - 1 && kindOf(step.ref).teardown === "custom";
        await Promise.all(stage.map((step) => carryOut(step, run.wait || holdsUp(step))));
      }
    },
  };
}

function postponedOf(steps: DeclaredStep[], done: Set<string>): Set<Step> {
  const verdicts = new Map<Step, boolean>();
  function isPostponed(step: Step): boolean {
    const verdict =
      verdicts.get(step) ??
      (step.type === "declared" && !done.has(step.key) && (isOpen(step) || [...step.after.keys()].some(isPostponed)));
    verdicts.set(step, verdict);
    return verdict;
  }
  return new Set(steps.filter(isPostponed));
}

/** Other clusters go first, each before any that its kubeconfig may come from, and within one by `TEARDOWN`. */
function stagesOf(steps: DroppedStep[]): DroppedStep[][] {
  const clusters = [...new Set(steps.flatMap(({ ref }) => ref.cluster ?? []))].toReversed();
  return [...clusters, undefined]
    .flatMap((cluster) =>
      TEARDOWN.map((stage) =>
        steps.filter(({ ref }) => ref.cluster === cluster && (kindOf(ref).teardown ?? "dependent") === stage),
      ),
    )
    .filter((stage) => stage.length > 0);
}
