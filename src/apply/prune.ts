import { TEARDOWN } from "../kinds/kind.ts";
import { kindOf } from "../kinds/kinds.ts";
import type { Draft, DroppedStep } from "../plan/draft.ts";
import type { Ledger } from "./ledger.ts";
import { ownNamespace } from "./namespace.ts";
import { takeAway } from "./remove.ts";
import type { Run } from "./run.ts";

/** Deletes what was dropped, stage by stage, while all goes well. The stack's own Namespace is left for the very end. */
export async function prune(run: Run, ledger: Ledger, draft: Draft): Promise<void> {
  const own = ownNamespace(draft);
  const dropped = draft.steps
    .filter((step) => step.type === "dropped")
    .filter((step) => !run.done.has(step.key) && !(step === own && step.change.action === "delete"));
  if (!run.isStopped() && dropped.some(({ change }) => change.action === "delete")) await run.confirmLock();

  const stages = stagesOf(dropped);
  for (const stage of stages) {
    if (run.isStopped()) {
      for (const { ref, change } of stage)
        run.onProgress({ type: "skipped", object: ref, action: change.action, reason: "the apply has stopped" });
      continue;
    }
    // A custom resource's finalizer may need an operator that a later stage deletes.
    const holdsUp = ({ ref }: DroppedStep): boolean => stage !== stages.at(-1) && kindOf(ref).teardown === "custom";
    await Promise.all(stage.map((step) => takeAway(run, ledger, step, { untilGone: run.wait || holdsUp(step) })));
  }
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
