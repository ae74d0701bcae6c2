/** What a real cluster has, that no source declares and a rehearsal needs. */
import type { Address, Cluster } from "../../cluster/cluster.ts";
import { NAMESPACES } from "../../kinds/namespace.ts";
import { rehearsalOf, standInsFor } from "../../kinds/rehearsal.ts";
import type { Declared } from "../../object/declaration.ts";
import { keyOf, type Manifest, refOf } from "../../object/manifest.ts";
import { withValue } from "../../object/path.ts";
import { LeadlineError } from "../../object/problem.ts";
import { giveStatus, makeStandIn, removeStandIn } from "../../sandbox/staging.ts";
import type { Home } from "../../state/home.ts";

/** Makes the namespaces and classes that `objects` use and that neither they nor `others` declare, and gives them. */
export async function provide({ cluster, stack }: Home, objects: Declared[], others: Declared[]): Promise<Manifest[]> {
  const manifests = objects.filter(({ cluster }) => !cluster).map(({ manifest }) => manifest);
  const declared = [...manifests, ...others.map(({ manifest }) => manifest)];
  const keys = new Set(declared.map(clusterKey));
  const wanted = manifests.flatMap((manifest) => {
    const placed = withValue(manifest, ["metadata", "namespace"], manifest.metadata.namespace || stack.namespace);
    return standInsFor(deployed(placed, declared)).map(({ manifest }) => manifest);
  });
  wanted.push({ apiVersion: NAMESPACES.apiVersion, kind: NAMESPACES.kind, metadata: { name: stack.namespace } });

  const made: Manifest[] = [];
  for (const [key, manifest] of new Map(wanted.map((manifest) => [clusterKey(manifest), manifest]))) {
    const answer = keys.has(key) ? undefined : await makeStandIn(cluster, manifest);
    if (answer?.ok) made.push(manifest);
    else if (answer?.refusal.reason === "Invalid" && manifest.kind === NAMESPACES.kind)
      throw new LeadlineError({ code: "invalid-namespace", message: answer.refusal.message });
  }
  return made;
}

/** Removes the stand-ins that `objects` turn out to declare. A namespace stays: it was there, and is adopted. */
export async function withdraw(cluster: Cluster, made: Manifest[], objects: Declared[]): Promise<void> {
  const keys = new Set(objects.map(({ manifest }) => clusterKey(manifest)));
  for (const manifest of made.filter((one) => one.kind !== NAMESPACES.kind && keys.has(clusterKey(one))))
    await removeStandIn(cluster, manifest);
}

function clusterKey(manifest: Manifest): string {
  return keyOf({ ...refOf(manifest), namespace: undefined });
}

function deployed(manifest: Manifest, all: Manifest[]): Manifest {
  return rehearsalOf(manifest).deployed?.(manifest, all) ?? manifest;
}

/** Gives an object that was just written the status that a controller would give it, where a verdict rests on that. */
export async function settle(cluster: Cluster, at: Address, object: Manifest): Promise<void> {
  await giveStatus(cluster, at, deployed(object, []));
}
