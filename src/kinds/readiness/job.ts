import { dig, numberAt } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";
import { holding } from "./conditions.ts";
import { eventsOf, ownedBy, PODS } from "./evidence.ts";
import { rolloutTroubles } from "./pods/rollout.ts";
import { failed, READY, type Readiness, type Rules, waiting } from "./rules.ts";

const FAILURES = [
  "BackoffLimitExceeded",
  "DeadlineExceeded",
  "PodFailurePolicy",
  "FailedIndexes",
  "MaxFailedIndexesExceeded",
];

export const job: Rules = {
  readiness(object) {
    const end = outcome(object);
    if (end) return end;
    if (dig(object, "spec.suspend") === true) return READY;
    const count = (field: string): number => numberAt(object, `status.${field}`) ?? 0;
    const completions = numberAt(object, "spec.completions") ?? 1;
    const done = completions > 1 ? `${count("succeeded")} of ${completions} runs are complete` : "it has yet to finish";
    const failures = count("failed");
    return waiting(failures > 0 ? `${done}, after ${failures} failed ${failures === 1 ? "try" : "tries"}` : done);
  },

  troubles(object, look) {
    const born = (pod: Manifest): string => pod.metadata.creationTimestamp ?? "";
    const pods = ownedBy(object, PODS, look).sort((a, b) => born(b).localeCompare(born(a)));
    const short = !outcome(object) && !numberAt(object, "status.active");
    return rolloutTroubles({ creator: object, pods, old: [], short, finite: true }, look);
  },

  ending(last, look) {
    const end = outcome(last);
    if (end || numberAt(last, "spec.ttlSecondsAfterFinished") === undefined) return end;
    // A copy from its deletion that shows no outcome is of a Job that someone cut short.
    if (last.metadata.deletionTimestamp) return undefined;
    const failure = eventsOf(last, FAILURES, look).at(-1);
    return failure ? failed(`${failure.message} (${failure.reason})`) : READY;
  },
};

function outcome(object: Manifest): Readiness | undefined {
  // `FailureTarget` comes first, while the pods and their logs still exist.
  const failure = holding(object, "Failed") ?? holding(object, "FailureTarget");
  if (failure) return failed(`${failure.message ?? "it gave up"}${failure.reason ? ` (${failure.reason})` : ""}`);
  return holding(object, "Complete") ? READY : undefined;
}
