import type { ApiStatus } from "../cluster/cluster.ts";
import type { Manifest } from "../object/manifest.ts";
import { LeadlineError } from "../object/problem.ts";
import type { ObjectPlan } from "../plan/object-plan.ts";
import { aboutPlan, explain } from "../plan/problems.ts";
import type { Run } from "./run.ts";

/** One write's race with whoever else writes to the object, which is usually a controller reporting its status. */
export interface Race {
  /**
   * Gives the object as it now is. It throws the refusal if that was no lost race, or once the time is up. A create has
   * no `basis`.
   */
  lost(refusal: ApiStatus, basis: Manifest | undefined): Promise<Manifest | undefined>;
  /**
   * Whether the object changes faster than it can be read and written. The next try may then go without its version,
   * if something else keeps it from erasing others' work.
   */
  isOutpaced(): boolean;
  /** For a delete. */
  preconditions(basis: Manifest): { uid?: string; resourceVersion?: string };
}

const OUTPACED_EVERY = 5;
/** How often a write may meet a conflict that no change to the object explains, such as one over a quota's count. */
const MOST_STALLS = 10;

export function isLostRace({ status }: ApiStatus): boolean {
  return status === 404 || status === 409;
}

export function startRace(run: Run, plan: ObjectPlan, verb: "create" | "update" | "delete"): Race {
  const deadline = run.clock.now() + run.timeoutMs;
  let [losses, stalls] = [0, 0];
  const isOutpaced = (): boolean => losses > 0 && losses % OUTPACED_EVERY === 0;
  return {
    async lost(refusal, basis) {
      const isHopeless = stalls > MOST_STALLS || (++losses > OUTPACED_EVERY && run.clock.now() > deadline);
      if (!isLostRace(refusal) || isHopeless) throw new LeadlineError(explain(aboutPlan(plan), refusal, verb));
      await run.clock.sleep(stalls * 50);
      const live = await run.clusterOf(plan.object.ref).get(plan.object.address);
      stalls = live?.metadata.resourceVersion === basis?.metadata.resourceVersion ? stalls + 1 : 0;
      return live;
    },
    isOutpaced,
    preconditions: ({ metadata: { uid, resourceVersion } }) => (isOutpaced() ? { uid } : { uid, resourceVersion }),
  };
}
