/** Whether Argo CD takes an object to be out of sync. It starts a sync only if one is. */
import { content } from "../../../object/content.ts";
import { entries, equal } from "../../../object/json.ts";
import type { Problem } from "../../../object/problem.ts";
import type { Destination } from "../destination/destination.ts";
import { problemsIn } from "../destination/refusals.ts";
import { type Target, withManifest } from "../destination/target.ts";
import { patchFor } from "./apply.ts";
import type { IgnoredFields } from "./ignore-differences.ts";
import { type Application, hasOption, MANAGER } from "./settings.ts";

/** With `problems` the comparison itself fails, and nothing is synced. */
export interface Comparison {
  differs: boolean;
  problems: Problem[];
}

/** Argo CD predicts the result of an apply. Here the server is asked for it. */
export async function compareObject(
  app: Application,
  target: Target,
  ignored: IgnoredFields,
  destination: Destination,
): Promise<Comparison> {
  const live = await destination.get(target.ref);
  if (!live || !destination.serves(target.ref)) return { differs: true, problems: [] };
  const respected = withManifest(target, ignored.respect(target.manifest, live));
  // An object that opts out of a server-side apply is still compared by the Application's rule.
  const isServerSide =
    app.options.includes("ServerSideApply=true") || hasOption(target.manifest, "ServerSideApply=true");
  const patch = isServerSide ? undefined : await patchFor(respected.manifest, live, destination);
  if (patch && entries(patch).length === 0) return { differs: false, problems: [] };

  const answer = await destination.write(respected, patch ? { patch } : "apply", { manager: MANAGER, dryRun: true });
  if (!answer.ok) {
    const isUnreadable = isServerSide && answer.refusal.category === "malformed";
    return { differs: true, problems: isUnreadable ? await problemsIn(destination, target, answer) : [] };
  }
  const [now, next] = [live, answer.object].map((object) => content(ignored.hide(object, live, target.manifest)));
  return { differs: !equal(now, next), problems: [] };
}
