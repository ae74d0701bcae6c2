import { awaitCondition } from "./conditions.ts";
import type { Rules } from "./rules.ts";

export const apiService: Rules = {
  readiness: (object) => awaitCondition(object, "Available"),
};
