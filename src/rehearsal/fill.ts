/** The one way in which objects get into a sandbox. It writes with no lock, so it must never get any other cluster. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Address, Answer, Cluster } from "../cluster/cluster.ts";
import { resourceOf } from "../cluster/discovery.ts";
import { isOfTheNetwork, mentionsKind } from "../cluster/status.ts";
import { definedKinds } from "../kinds/custom-resource.ts";
import { kindOf } from "../kinds/kinds.ts";
import { rehearsalOf } from "../kinds/rehearsal.ts";
import type { Manifest } from "../object/manifest.ts";
import { REHEARSAL_MANAGER } from "./stand-ins.ts";

export interface SandboxWrite {
  at: Address;
  send(): Promise<Answer>;
  /** What a real cluster would hold, given what the sandbox stored. The object's status is taken from it. */
  inCluster(stored: Manifest): Manifest;
}

const POLL_MS = 100;
const WRITE_ATTEMPTS = 10;
const DISCOVERY_ATTEMPTS = 150;

/**
 * Writes Namespaces and CRDs, then what admission looks up, then the rest, and gives each object the status that a
 * controller would. It goes on past a refusal, and gives the answers in the order of `writes`.
 */
export async function fillSandbox(cluster: Cluster, writes: SandboxWrite[]): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const wave of [0, 1, 2]) {
    const stored: Manifest[] = [];
    const sending = writes.map(async (write, index) => {
      if (waveOf(write) !== wave) return;
      const answer = await sendWhenAdmitted(write);
      answers[index] = answer;
      if (!answer.ok) return;
      stored.push(answer.object);
      const status = rehearsalOf(answer.object).status?.(write.inCluster(answer.object));
      if (status) await cluster.patch({ ...write.at, subresource: "status" }, { status }, REHEARSAL_MANAGER);
    });
    await Promise.all(sending);
    await waitUntilServed(cluster, stored);
  }
  return answers;
}

function waveOf({ at: { resource } }: SandboxWrite): number {
  if (kindOf(resource).contents) return 0;
  return rehearsalOf(resource).isLookedUp ? 1 : 2;
}

/** Admission and the address allocator learn of what was just made a moment later. */
async function sendWhenAdmitted(write: SandboxWrite): Promise<Answer> {
  for (let attempt = 1; ; attempt++) {
    const answer = await write.send();
    const isEarly =
      !answer.ok &&
      (isOfTheNetwork(answer.refusal) ||
        (answer.refusal.category === "denied" && mentionsKind(answer.refusal, "PriorityClass")));
    if (!isEarly || attempt === WRITE_ATTEMPTS) return answer;
    await sleep(POLL_MS);
  }
}

/** Waits for the kinds that these objects define, and their schemas. A definition with a taken name is never served. */
export async function waitUntilServed(cluster: Cluster, objects: Manifest[]): Promise<void> {
  const kinds = objects.flatMap((object) => definedKinds(object));
  for (let attempt = 0; kinds.length > 0 && attempt < DISCOVERY_ATTEMPTS; attempt++) {
    const discovery = await cluster.discovery({ refresh: true });
    const served = kinds.map(async (type) => resourceOf(discovery, type) && cluster.schema(type.apiVersion, type.kind));
    if ((await Promise.all(served)).every(Boolean)) return;
    await sleep(POLL_MS);
  }
}
