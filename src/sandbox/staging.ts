/** The writes that make a throwaway sandbox look like a real cluster. They must never get any other cluster. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Address, Answer, Cluster } from "../cluster/cluster.ts";
import { resourceOf } from "../cluster/discovery.ts";
import { kindOf } from "../kinds/kinds.ts";
import { rehearsalOf } from "../kinds/rehearsal.ts";
import type { Manifest } from "../object/manifest.ts";

const WRITE = { manager: "rehearsal" };
const PATIENCE = 150;

/** Creates a cluster-scoped stand-in. There is no answer where the server lacks its kind. */
export async function makeStandIn(cluster: Cluster, manifest: Manifest): Promise<Answer | undefined> {
  const at = await addressOf(cluster, manifest);
  return at && cluster.create(at, manifest, WRITE);
}

/** Whether what has this name is a stand-in, and not the real object. */
export async function hasStandIn(cluster: Cluster, manifest: Manifest): Promise<boolean> {
  const at = await addressOf(cluster, manifest);
  return (at && (await cluster.get(at)))?.metadata.managedFields?.[0]?.manager === WRITE.manager;
}

export async function removeStandIn(cluster: Cluster, manifest: Manifest): Promise<void> {
  const at = await addressOf(cluster, manifest);
  if (at) await cluster.delete(at, {});
}

async function addressOf(cluster: Cluster, manifest: Manifest): Promise<Address | undefined> {
  const resource = resourceOf(await cluster.discovery(), manifest);
  return resource && { resource, name: manifest.metadata.name };
}

/** Gives an object the status that a controller would, where a verdict rests on that, and says whether it did. */
export async function giveStatus(cluster: Cluster, at: Address, object: Manifest): Promise<boolean> {
  const status = rehearsalOf(object).status?.(object);
  if (status) await cluster.patch({ ...at, subresource: "status" }, { status }, WRITE);
  return Boolean(status);
}

/**
 * Waits until the kinds that these objects define are served and, if asked, their schemas too. It gives up in the end,
 * since a definition with a taken name never is.
 */
export async function untilServed(cluster: Cluster, objects: Manifest[], { withSchemas = false } = {}): Promise<void> {
  const kinds = objects.flatMap((object) => kindOf(object).defines?.(object) ?? []);
  for (let tries = 0; kinds.length > 0 && tries < PATIENCE; tries++) {
    const discovery = await cluster.discovery({ refresh: true });
    const served = kinds.map(async (type) =>
      withSchemas ? cluster.schema(type.apiVersion, type.kind) : resourceOf(discovery, type),
    );
    if ((await Promise.all(served)).every(Boolean)) return;
    await sleep(100);
  }
}
