import { textAt } from "../../../object/json.ts";
import type { Manifest } from "../../../object/manifest.ts";
import { holding } from "../conditions.ts";
import { eventsOf, type Look, QUOTAS, writtenAt } from "../evidence.ts";
import { PATIENCE, type Trouble } from "../trouble.ts";
import { podTroubles } from "./pod-troubles.ts";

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
  const live = finite ? pods : pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  const done = live.filter((pod) => (finite ? textAt(pod, "status.phase") === "Succeeded" : holding(pod, "Ready")));
  const underWay = live.some((pod) => textAt(pod, "spec.nodeName") && !done.includes(pod) && !hasEnded(pod));
  const leaving = [...pods, ...old].some(({ metadata }) => metadata.deletionTimestamp);
  // On a full cluster or quota, a pod gets its room when an earlier one stops.
  const roomIsComing = leaving || (underWay && (finite || old.length > 0));

  return [...live.flatMap((pod) => podTroubles(pod, look)), ...refusals(rollout, look)].map((trouble) => {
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

function refusals({ creator, pods, short, refusal }: Rollout, look: Look): Trouble[] {
  if (!short) return [];
  const event = eventsOf(creator, ["FailedCreate"], look).at(-1);
  const overtaken = pods.some(({ metadata }) => Date.parse(metadata.creationTimestamp ?? "") > (event?.at ?? 0));
  const message = event && !overtaken ? event.message : refusal;
  if (message === undefined) return [];

  const quota = /(?:exceeded|failed) quota: ([\w.-]+)/.exec(message)?.[1];
  const [limits] = (quota && look({ resource: QUOTAS, namespace: creator.metadata.namespace, name: quota })) || [];
  // The controller backs off for minutes, so a refusal outlives the change that cures it.
  const raised = event && limits && writtenAt(limits) > event.at;
  return [
    {
      cause: quota ? "quota-exceeded" : "pods-refused",
      key: `${creator.metadata.uid}/refused/${pods.length}`,
      patienceMs: raised ? Infinity : PATIENCE.retried,
      summary: `its pods cannot be created: ${message.replace(/^.*?pods? "[^"]*" is forbidden: /, "")}`,
      advice:
        quota && `Fit the pods to the ResourceQuota ${quota}, or raise it. A rolling update needs room for its surge.`,
    },
  ];
}
