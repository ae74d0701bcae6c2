import type { Manifest } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import type { Write } from "../plan/decide/subject.ts";
import type { DeclaredStep } from "../plan/draft.ts";
import { aboutStep, explain } from "../plan/explain.ts";
import { lossOnDelete } from "../plan/impact.ts";
import type { StackId } from "../object/managers.ts";
import { isOn } from "../object/annotations.ts";
import { type Asked, moved, reconsider } from "./reconsider.ts";
import type { Run } from "./run.ts";
import { create, MOST_RACES, update } from "./write.ts";

/** Deletes the object that was planned on, waits until it is gone, and creates the new one. */
export async function replace(
  run: Run,
  stack: StackId,
  step: DeclaredStep,
  asked: Asked,
  planned: Write,
): Promise<Manifest> {
  const { site, address, ref, change, replacement } = step;
  const propagation = replacement?.survivors?.serving ? "Orphan" : "Background";
  let { basis: live, write = planned } = asked.decision;
  const uid = live?.metadata.uid;

  // An object that was already being deleted is only waited for.
  for (let tries = 1; live && change.action === "replace"; tries++) {
    if (change.impact !== "data-loss" && !replacement?.survivors && (await lossOnDelete(stack, site, live)))
      throw moved(step, "has come to hold data");
    const { resourceVersion } = live.metadata;
    const answer = await run.beginning(() => site.cluster.delete(address, { uid, resourceVersion, propagation }));
    if (answer.ok || answer.refusal.status === 404) break;
    if (answer.refusal.status !== 409 || tries === MOST_RACES)
      throw new LeadlineError(explain(aboutStep(step), answer.refusal, "delete"));
    live = await site.cluster.get(address);
    if (!live || live.metadata.deletionTimestamp) break;
    if (isOn(live, "protect")) throw moved(step, "has been protected");
    const decision = await reconsider(step, asked, live);
    if (decision.action !== "replace") return update(run, step, { ...asked, decision });
    [live, write] = [decision.basis, decision.write ?? write];
  }
  if (uid) await (change.action === "replace" ? run.steadfastWaiter : run.waiter)(site).gone(address, uid, ref);
  return create(run, step, asked, write, change.action === "replace");
}
