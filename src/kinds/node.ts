import { textAt, textsAt } from "../object/json.ts";
import type { Kind } from "./kind.ts";

export const node: Kind = {
  // Where the two disagree, the server goes by the older field, and silently drops the declared ranges.
  outdated(live, manifest) {
    const [first] = textsAt(manifest, "spec.podCIDRs");
    return first && first !== textAt(live, "spec.podCIDR") ? [["spec", "podCIDR"]] : [];
  },
};
