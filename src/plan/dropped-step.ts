import { isKept } from "../object/annotations.ts";
import type { StackId } from "../object/managers.ts";
import type { Manifest } from "../object/manifest.ts";
import type { DroppedStep } from "./draft.ts";
import { standingOf } from "./guards/ownership.ts";
import { lossOnDelete } from "./impact.ts";
import type { Survey } from "./survey.ts";

/** Plans one object that is recorded and no longer declared. `declaredUids` are the live objects that still are. */
export async function droppedStep(
  stack: StackId,
  placed: Survey["dropped"][number],
  declaredUids: Set<string | undefined>,
): Promise<DroppedStep> {
  async function reassess(live: Manifest | undefined): ReturnType<DroppedStep["reassess"]> {
    const forget = (reason: string) => ({ action: "forget", impact: "none", reason }) as const;
    if (!live) return forget("it is already gone");
    const standing = standingOf(stack, placed, live);
    if (standing.whose !== "ours")
      return forget(
        standing.whose === "someone else's"
          ? "it is now someone else's"
          : `it now belongs to the stack ${standing.stack}`,
      );
    if (declaredUids.has(live.metadata.uid)) return forget("the same object is declared in another way");
    if (isKept(live)) return forget("it is marked to be kept");
    const reason = live.metadata.deletionTimestamp ? undefined : await lossOnDelete(stack, placed.site, live);
    return reason ? { action: "delete", impact: "data-loss", reason } : { action: "delete", impact: "none" };
  }
  const change = { ...placed.ref, ...(await reassess(placed.live)), verified: true };
  return { ...placed, type: "dropped", change, reassess, problems: [], warnings: [] };
}
