import { kindOf } from "../../kinds/kinds.ts";
import { placeOf } from "../../object/declaration.ts";
import type { Manifest } from "../../object/manifest.ts";
import type { Target } from "./destination/target.ts";
import type { SyncHook } from "./result.ts";

/** A hook that ran. `before` is what its last run left, and `after` what this one wrote. */
export function hookRun({ ref, declared }: Target, event: string, before?: Manifest, after?: Manifest): SyncHook {
  const action = !before ? "create" : before.metadata.uid === after?.metadata.uid ? "update" : "replace";
  const loss = action === "replace" && before && kindOf(before).dataLoss?.(before);
  return {
    ...ref,
    event,
    action,
    impact: loss ? "data-loss" : "none",
    ...(loss && { harms: { "data-loss": loss }, reason: loss }),
    verified: true,
    ...(declared && { source: placeOf(declared.origin) }),
  };
}
