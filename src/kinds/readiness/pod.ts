import { textAt } from "../../object/json.ts";
import { holding } from "./conditions.ts";
import { podTroubles } from "./pods/pod-troubles.ts";
import { failed, READY, type Rules, waiting } from "./rules.ts";

export const pod: Rules = {
  readiness(object) {
    const phase = textAt(object, "status.phase");
    if (phase === "Succeeded" || (phase === "Running" && holding(object, "Ready"))) return READY;
    if (phase === "Failed") return failed(textAt(object, "status.message") ?? "it ended with an error");
    return waiting(phase === "Running" ? "it is running, but not ready" : "it has yet to start");
  },

  troubles: podTroubles,
};
