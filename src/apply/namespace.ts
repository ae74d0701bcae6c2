import { NAMESPACES, namespaceRef } from "../kinds/namespace.ts";
import { isManagedBy } from "../object/managers.ts";
import { keyOf } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import { type Draft, declaredSteps } from "../plan/draft.ts";
import { aboutStep, explain } from "../plan/explain.ts";
import { accepted, type Home, WRITE } from "../state/home.ts";
import { moved } from "./reconsider.ts";
import { send } from "./send.ts";

/**
 * Makes the namespace that the lock and the record need. One that the stack declares gets its planned write here, ahead
 * of its turn, when that write will find it done.
 */
export async function ensureNamespace({ cluster, stack }: Home, { lacksNamespace, steps }: Draft): Promise<void> {
  if (!lacksNamespace) return;
  const step = declaredSteps(steps).find(({ key }) => key === keyOf(namespaceRef(stack.namespace)));
  if (step?.live) {
    const message = `The stack's namespace, ${stack.namespace}, is still being deleted. Apply again once it is gone.`;
    throw new LeadlineError({ code: "namespace-terminating", message, object: step.ref });
  }
  if (step?.asked?.decision.write) {
    const { manager } = step.asked.subject;
    const answer = await send(step, step.asked.decision.write, undefined, manager);
    if (answer.ok) return;
    const existing = await cluster.get(step.address);
    if (!existing) throw new LeadlineError(explain(aboutStep(step), answer.refusal, "create"));
    if (!isManagedBy(existing, manager)) throw moved(step, "has been created by someone else");
    return;
  }
  const body = { apiVersion: NAMESPACES.apiVersion, kind: NAMESPACES.kind, metadata: { name: stack.namespace } };
  const answer = await cluster.create({ resource: NAMESPACES }, body, WRITE);
  if (answer.ok || answer.refusal.status !== 409) accepted(answer, `create the Namespace ${stack.namespace}`);
}
