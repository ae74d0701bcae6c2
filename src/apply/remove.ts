import { kindOf } from "../kinds/kinds.ts";
import { isOn } from "../object/annotations.ts";
import { LeadlineError } from "../object/problem.ts";
import type { DroppedStep } from "../plan/draft.ts";
import { aboutStep, explain } from "../plan/explain.ts";
import { IMPACTS } from "../plan/plan.ts";
import { moved } from "./reconsider.ts";
import type { Run } from "./run.ts";
import { retire } from "./survivors.ts";
import { MOST_RACES } from "./write.ts";

/** Deletes a dropped object by its UID, unless it has become more precious than the plan said. */
export async function remove(run: Run, step: DroppedStep, untilGone: boolean): Promise<void> {
  const { site, address, ref, change, entry } = step;
  const uid = step.live?.metadata.uid;
  let live = change.action === "delete" ? step.live : undefined;

  for (let tries = 1; live && live.metadata.uid === uid && !live.metadata.deletionTimestamp; tries++) {
    // What a container holds can change while the container does not.
    if (tries > 1 || kindOf(ref).contents) {
      const now = await step.reassess(live);
      if (now.action !== "delete") return;
      if (isOn(live, "protect")) throw moved(step, "has been protected");
      if (IMPACTS.indexOf(now.impact) > IMPACTS.indexOf(change.impact) && !isOn(live, "disposable"))
        throw moved(step, `has come to hold data (${now.reason})`);
    }
    const { resourceVersion } = live.metadata;
    const answer = await run.beginning(() => site.cluster.delete(address, { uid, resourceVersion }));
    if (answer.ok || answer.refusal.status === 404) break;
    if (answer.refusal.status !== 409 || tries === MOST_RACES)
      throw new LeadlineError(explain(aboutStep(step), answer.refusal, "delete"));
    live = await site.cluster.get(address);
  }
  if (entry.survivors && (change.action === "delete" || !step.live)) await retire(run, step, entry.survivors);
  if (untilGone && uid && change.action === "delete") await run.waiter(site).gone(address, uid, ref);
}
