import { awaitCondition, conditionOf, describeCondition } from "./conditions.ts";
import { failed, type Rules } from "./rules.ts";

export const definition: Rules = {
  // A conflict of names ends when the definition that holds them goes, or when this one is corrected.
  failureLingersMs: 2_000,
  readiness(object) {
    const names = conditionOf(object, "NamesAccepted");
    return names?.status === "False" ? failed(describeCondition(names)) : awaitCondition(object, "Established");
  },
};
