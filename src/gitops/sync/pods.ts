import { kindOf } from "../../kinds/kinds.ts";
import { keyOf } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import { secretsOf } from "../../object/secrets.ts";
import type { Change } from "../../plan/plan.ts";
import { checkPods } from "../../rehearsal/pods.ts";
import type { Destination, JournalEntry } from "./destination/destination.ts";
import type { Target } from "./destination/target.ts";

/** The workloads that a sync writes without an error, and whose new pods admission then refuses. */
export async function refusedPods(
  changes: Change[],
  journal: JournalEntry[],
  targets: Target[],
  destination: Destination,
): Promise<Problem[]> {
  const rolled = new Set(changes.filter(({ action, rollout }) => action === "create" || rollout).map(keyOf));
  const workloads = targets
    .filter(({ ref, key }) => rolled.has(key) && kindOf(ref).podTemplate?.length)
    .map(({ ref, key, declared, manifest }) => ({
      about: { ref, origin: declared?.origin, secrets: secretsOf([], declared?.secrets ?? [], [manifest]) },
      before: journal.find((entry) => keyOf(entry.ref) === key)?.before,
      after: destination.objects.get(key),
      makesPods: true,
    }));
  return (await checkPods(destination.cluster, workloads))
    .filter(({ isCertain }) => isCertain)
    .map(({ problem }) => problem);
}
