/** What a real cluster has, that no source declares and a rehearsal needs. */
import type { Address, Cluster } from "../../cluster/cluster.ts";
import { NAMESPACES } from "../../kinds/namespace.ts";
import { rehearsalOf, standInsFor } from "../../kinds/rehearsal.ts";
import type { Declared } from "../../object/declaration.ts";
import { keyOf, type Manifest, refOf } from "../../object/manifest.ts";
import { withValue } from "../../object/path.ts";
import { LeadlineError } from "../../object/problem.ts";
import { catalogueOf } from "../../plan/catalogue.ts";
import type { Home } from "../../state/home.ts";

const WRITE = { manager: "rehearsal" };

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

  const catalogue = catalogueOf(await cluster.discovery(), []);
  const made: Manifest[] = [];
  for (const [key, manifest] of new Map(wanted.map((manifest) => [clusterKey(manifest), manifest]))) {
    const resource = keys.has(key) ? undefined : catalogue.served(manifest);
    const answer = resource && (await cluster.create({ resource }, manifest, WRITE));
    if (answer?.ok) made.push(manifest);
    else if (answer?.refusal.reason === "Invalid" && manifest.kind === NAMESPACES.kind)
      throw new LeadlineError({ code: "invalid-namespace", message: answer.refusal.message });
  }
  return made;
}

/** Removes the stand-ins that `objects` turn out to declare. A namespace stays: it was there, and is adopted. */
export async function withdraw(cluster: Cluster, made: Manifest[], objects: Declared[]): Promise<void> {
  const keys = new Set(objects.map(({ manifest }) => clusterKey(manifest)));
  const catalogue = catalogueOf(await cluster.discovery(), []);
  for (const manifest of made.filter((one) => one.kind !== NAMESPACES.kind && keys.has(clusterKey(one)))) {
    const resource = catalogue.served(manifest);
    if (resource) await cluster.delete({ resource, name: manifest.metadata.name }, {});
  }
}

function clusterKey(manifest: Manifest): string {
  return keyOf({ ...refOf(manifest), namespace: undefined });
}

function deployed(manifest: Manifest, all: Manifest[]): Manifest {
  return rehearsalOf(manifest).deployed?.(manifest, all) ?? manifest;
}

/** Gives an object that was just written the status that a controller would give it, where a verdict rests on that. */
export async function settle(cluster: Cluster, at: Address, object: Manifest): Promise<void> {
  const status = rehearsalOf(object).status?.(deployed(object, []));
  if (status) await cluster.patch({ ...at, subresource: "status" }, { status }, WRITE);
}
