import { listAt, textAt } from "../../object/json.ts";
import { eventsOf } from "./evidence.ts";
import { READY, type Rules, waiting } from "./rules.ts";

export const service: Rules = {
  readiness: (object) =>
    textAt(object, "spec.type") === "LoadBalancer" && listAt(object, "status.loadBalancer.ingress").length === 0
      ? waiting("its load balancer has no address yet")
      : READY,

  troubles(object, look) {
    const last = eventsOf(object, ["SyncLoadBalancerFailed", "AllocationFailed", "FailedDeployModel"], look).at(-1);
    return last ? [{ cause: "held-up", key: "load-balancer", patienceMs: Infinity, summary: last.message }] : [];
  },
};
