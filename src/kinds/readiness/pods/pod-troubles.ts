import { textAt } from "../../../object/json.ts";
import type { Manifest } from "../../../object/manifest.ts";
import { holding } from "../conditions.ts";
import type { Look } from "../evidence.ts";
import type { Trouble } from "../trouble.ts";
import { containersOf } from "./container.ts";
import { crashTrouble } from "./crash.ts";
import { probeTrouble, unprobedStart } from "./probe.ts";
import { schedulingTroubles } from "./scheduling.ts";
import { mountTrouble, startTrouble } from "./start.ts";

/** What keeps one pod from being ready, in the order of its life: a node, its volumes, then each container. */
export function podTroubles(pod: Manifest, look: Look): Trouble[] {
  if (holding(pod, "Ready") || textAt(pod, "status.phase") === "Succeeded") return [];
  const containers = containersOf(pod);
  return [
    ...schedulingTroubles(pod, look),
    mountTrouble(pod, containers, look),
    ...containers.flatMap((container) => [
      startTrouble(container, look),
      crashTrouble(container, look),
      probeTrouble(container, look),
      unprobedStart(container),
    ]),
  ].filter((trouble) => trouble !== undefined);
}
