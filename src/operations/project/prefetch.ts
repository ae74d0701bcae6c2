import { resourceOf } from "../../cluster/discovery.ts";
import { getMany } from "../../cluster/get-many.ts";
import { keyOf, type Manifest } from "../../object/manifest.ts";
import type { GatheredStack } from "./gather.ts";

/**
 * The recorded objects of the stacks of one cluster, by key. Read together they cost a list for each kind, where small
 * stacks would each ask for theirs by name. What is not found here is asked for again by its stack's plan.
 */
export async function prefetch(stacks: GatheredStack[]): Promise<Map<string, Manifest>> {
  const cluster = stacks[0]?.session.cluster;
  if (!cluster || stacks.length < 2) return new Map();
  const discovery = await cluster.discovery();
  const wanted = stacks
    .flatMap(({ stored }) => stored.record.entries)
    .flatMap((entry) => {
      const resource = entry.cluster ? undefined : resourceOf(discovery, entry);
      const { namespace, name } = entry;
      return resource?.namespaced === (namespace !== undefined) ? { key: keyOf(entry), resource, namespace, name } : [];
    });
  const found = await getMany(cluster, wanted);
  return new Map(
    wanted.flatMap(({ key }, index) => {
      const live = found[index];
      return live && !(live instanceof Error) ? [[key, live] as const] : [];
    }),
  );
}
