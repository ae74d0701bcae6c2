/** Puts a declaration into a throwaway sandbox. It writes with no lock, so it never gets any other cluster. */
import { entryOf } from "../../apply/ledger.ts";
import { send } from "../../apply/send.ts";
import { kindOf } from "../../kinds/kinds.ts";
import type { Declaration } from "../../object/declaration.ts";
import { managerOf } from "../../object/managers.ts";
import { keyOf, type ObjectRef } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import { type Choices, type DeclaredStep, declaredSteps } from "../../plan/draft.ts";
import { aboutStep, explain } from "../../plan/explain.ts";
import { CONSENTS } from "../../plan/plan.ts";
import { untilServed } from "../../sandbox/staging.ts";
import type { Stored } from "../../state/store.ts";
import { draftFor } from "../plan.ts";
import type { Session } from "../session.ts";
import { settle } from "./stand-ins.ts";

export const EVERY_CONSENT: Choices = {
  allow: [...CONSENTS],
  adopt: true,
  forceConflicts: true,
  createNamespace: true,
};

/**
 * Writes the chosen objects as an apply would, and notes them in `stored`, which is never saved. Unlike an apply it
 * waits for no pod, runs no hook, and goes on past a refusal. It gives the problems of those that it left out.
 */
export async function stage(
  session: Session,
  declaration: Declaration,
  stored: Stored,
  isChosen: (ref: ObjectRef) => boolean,
  targets?: string[],
): Promise<Problem[]> {
  const manager = managerOf(session.stack);
  const { entries } = stored.record;

  async function write(step: DeclaredStep): Promise<Problem[]> {
    const { write, basis } = step.asked?.decision ?? {};
    if (!write || step.unknowns.length > 0 || step.problems.length > 0) return [];
    const answer = await send(step, write, basis, manager);
    if (!answer.ok) return explain(aboutStep(step), answer.refusal, "create");
    entries.push(entryOf(step, answer.object, manager, undefined));
    await settle(session.cluster, step.address, answer.object);
    return [];
  }

  // Each round gives the next one the values and the objects that it was missing.
  for (;;) {
    const before = entries.length;
    const done = new Set(entries.map(keyOf));
    const { steps, plan } = await draftFor(session, declaration, stored, { ...EVERY_CONSENT, targets });
    const left = declaredSteps(steps).filter(({ key, ref }) => isChosen(ref) && !done.has(key));
    const containers = left.filter(({ ref }) => kindOf(ref).contents);
    const refusals = await Promise.all(containers.map(write));
    const recorded = new Set(entries.map(keyOf));
    const made = containers.flatMap(({ key, manifest }) => (recorded.has(key) ? [manifest] : []));
    await untilServed(session.cluster, made);
    refusals.push(...(await Promise.all(left.filter((step) => !containers.includes(step)).map(write))));
    if (entries.length === before || entries.length === before + left.length)
      return [...plan.problems, ...refusals.flat()];
  }
}
