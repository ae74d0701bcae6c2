import type { Refusal } from "../../cluster/cluster.ts";
import type { Difference } from "../../object/diff.ts";
import type { Manifest } from "../../object/manifest.ts";
import { type Path, valueAt, withValue } from "../../object/path.ts";
import { dryRun } from "./dry-run.ts";
import { detailOf } from "./refusals.ts";
import type { Blamed, Subject } from "./subject.ts";

/** Beyond this many differences, the rest are not asked about. */
const MOST_QUESTIONS = 40;

/**
 * Marks the differences that the server will not make in place. Its message may name no field, or one that is in no
 * manifest, so each is tried alone: it is to blame when it draws one of the same complaints. Where none does,
 * as with the two halves of a rename, any complaint will do.
 */
export async function blame(
  subject: Subject,
  live: Manifest,
  future: Manifest,
  differences: Difference[],
  refusal: Refusal,
): Promise<Blamed[]> {
  const complaints = new Set(refusal.causes.map(complaintOf));
  const alone = async ({ path, change }: Difference): Promise<Refusal["causes"]> => {
    if (differences.length === 1) return refusal.causes;
    const at: Path = change === "move" || typeof path.at(-1) === "number" ? path.slice(0, -1) : path;
    const body = withValue(withValue(live, at, valueAt(future, at)), ["metadata", "managedFields"], undefined);
    const answer = await dryRun(subject, "update", body);
    return answer.ok ? [] : answer.refusal.causes;
  };
  const drawn = await Promise.all(differences.slice(0, MOST_QUESTIONS).map(alone));
  const same = drawn.map((causes) => causes.find((cause) => complaints.has(complaintOf(cause))));
  const blamed = same.some(Boolean) ? same : drawn.map(([cause]) => cause);
  return differences.map((difference, index) => {
    const cause = blamed[index];
    return cause ? { ...difference, forcesReplace: detailOf(cause) } : difference;
  });
}

/** The server's complaints, each once. */
export function reasonOf({ causes }: Refusal): string {
  return [...new Set(causes.map(complaintOf))].join("; ");
}

function complaintOf(cause: Refusal["causes"][number]): string {
  return `${cause.field}: ${detailOf(cause)}`;
}
