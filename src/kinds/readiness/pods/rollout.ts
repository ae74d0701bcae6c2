import { textAt } from "../../../object/json.ts";
import type { Manifest } from "../../../object/manifest.ts";
import { conditionOf, holding } from "../conditions.ts";
import type { Look } from "../evidence.ts";
import type { Trouble } from "../trouble.ts";
import { containersOf } from "./container.ts";
import { podTroubles } from "./pod-troubles.ts";
import { refusalTroubles } from "./refusal.ts";

/** A workload's pods, as its kind sorts them. */
export interface Rollout {
  /** The object that creates the pods, and gets the event when one is refused. */
  creator: Manifest;
  /** The pods of the present template. Only they are blamed. */
  pods: Manifest[];
  old: Manifest[];
  /** Whether there are pods yet to be created. */
  short: boolean;
  /** Why they are refused, where a status says so. */
  refusal?: string;
  /** The pods run to an end, and the workload itself decides when they have failed too often. */
  finite?: boolean;
}

export function rolloutTroubles(rollout: Rollout, look: Look): Trouble[] {
  const { pods, old, finite } = rollout;
  // An evicted pod stays for days after its replacement has come.
  const live = finite ? pods : pods.filter((pod) => !pod.metadata.deletionTimestamp && !hasEnded(pod));
  const done = live.filter((pod) => (finite ? textAt(pod, "status.phase") === "Succeeded" : holding(pod, "Ready")));
  const underWay = live.some((pod) => textAt(pod, "spec.nodeName") && !done.includes(pod) && !hasEnded(pod));
  const leaving = [...pods, ...old].some(({ metadata }) => metadata.deletionTimestamp);
  // On a full cluster or quota, a pod gets its room when an earlier one stops.
  const roomIsComing = leaving || (underWay && (finite || old.length > 0));

  const troubles = [
    ...live.flatMap((pod) => podTroubles(pod, look)),
    ...(rollout.short ? refusalTroubles(rollout.creator, pods, rollout.refusal, look) : []),
    ...live.filter((pod) => !holding(pod, "Ready") && !hasEnded(pod)).map(laggard),
  ];
  return troubles.map((trouble) => {
    if (trouble.cause === "unschedulable" || trouble.cause === "quota-exceeded") {
      const key = `${trouble.key}/${done.length}/${roomIsComing}`;
      return { ...trouble, key, patienceMs: roomIsComing ? Infinity : trouble.patienceMs };
    }
    const retried = finite && ["starting", "crash-loop", "probe-failing"].includes(trouble.cause);
    return retried ? { ...trouble, patienceMs: Infinity, steadyMs: 0 } : trouble;
  });
}

function hasEnded(pod: Manifest): boolean {
  return ["Succeeded", "Failed"].includes(textAt(pod, "status.phase") ?? "");
}

/** The last resort: at least say which pod it is. */
function laggard(pod: Manifest): Trouble {
  const node = textAt(pod, "spec.nodeName");
  const ready = conditionOf(pod, "Ready");
  const state = containersOf(pod)
    .map(({ status }) => textAt(status, "state.waiting.reason"))
    .find(Boolean);
  const why = state ?? ready?.message ?? ready?.reason;
  return {
    cause: "held-up",
    key: `${pod.metadata.uid}/late`,
    patienceMs: Infinity,
    quietMs: 15_000,
    summary: `pod ${pod.metadata.name} ${node ? `on node ${node} is not ready` : "has no node"}${why ? ` (${why})` : ""}`,
  };
}
