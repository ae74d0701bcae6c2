import { numberAt, textAt } from "../../object/json.ts";
import { ownedBy, PODS } from "./evidence.ts";
import { rolloutTroubles } from "./pods/rollout.ts";
import { READY, type Rules, tally, waiting } from "./rules.ts";

export const daemonSet: Rules = {
  observed: true,

  readiness(object) {
    const count = (field: string): number => numberAt(object, `status.${field}`) ?? 0;
    const wanted = count("desiredNumberScheduled");
    const rolls = textAt(object, "spec.updateStrategy.type") !== "OnDelete";
    const updated = count("updatedNumberScheduled");
    const ready = Math.min(count("numberAvailable"), count("numberReady"));
    if (rolls && updated < wanted) return waiting(tally(updated, wanted, "updated"));
    return ready < wanted ? waiting(tally(ready, wanted, "ready")) : READY;
  },

  troubles(object, look) {
    const generation = object.metadata.annotations?.["deprecated.daemonset.template.generation"];
    const all = ownedBy(object, PODS, look);
    const pods = all.filter(({ metadata }) => metadata.labels?.["pod-template-generation"] === generation);
    const old = all.filter((pod) => !pods.includes(pod));
    const short = pods.length < (numberAt(object, "status.desiredNumberScheduled") ?? 0);
    return rolloutTroubles({ creator: object, pods, old, short }, look);
  },
};
