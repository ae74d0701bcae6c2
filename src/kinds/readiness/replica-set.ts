import { numberAt } from "../../object/json.ts";
import { holding } from "./conditions.ts";
import { ownedBy, PODS } from "./evidence.ts";
import { rolloutTroubles } from "./pods/rollout.ts";
import { READY, type Rules, tally, waiting, yetToStop } from "./rules.ts";

export const replicaSet: Rules = {
  observed: true,

  readiness(object) {
    const count = (field: string): number => numberAt(object, `status.${field}`) ?? 0;
    const wanted = numberAt(object, "spec.replicas") ?? 1;
    const ready = Math.min(count("availableReplicas"), count("readyReplicas"));
    if (ready < wanted) return waiting(tally(ready, wanted, "ready"));
    return count("replicas") > wanted ? waiting(yetToStop(count("replicas") - wanted, "extra")) : READY;
  },

  troubles(object, look) {
    const failure = holding(object, "ReplicaFailure");
    const refusal = failure?.reason === "FailedCreate" ? failure.message : undefined;
    const pods = ownedBy(object, PODS, look);
    return rolloutTroubles({ creator: object, pods, old: [], short: refusal !== undefined, refusal }, look);
  },
};
