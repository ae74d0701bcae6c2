/** What a real cluster has, that no source declares and a rehearsal needs. */
import type { Address, Cluster } from "../../cluster/cluster.ts";
import { standInsFor } from "../../migrate/audit/stand-ins.ts";
import type { Declared } from "../../object/declaration.ts";
import { dig, listAt, textAt } from "../../object/json.ts";
import { groupKindOf, keyOf, type Manifest, refOf } from "../../object/manifest.ts";
import { withValue } from "../../object/path.ts";
import { LeadlineError } from "../../object/problem.ts";
import { catalogueOf } from "../../plan/catalogue.ts";
import type { Home } from "../../state/home.ts";

const WRITE = { manager: "rehearsal" };
const DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class";

const isClaim = (object: Manifest): boolean => groupKindOf(object) === "PersistentVolumeClaim";

/** Makes the namespaces and classes that `objects` use and that neither they nor `others` declare, and gives them. */
export async function provide({ cluster, stack }: Home, objects: Declared[], others: Declared[]): Promise<Manifest[]> {
  const manifests = objects.filter(({ cluster }) => !cluster).map(({ manifest }) => manifest);
  const declared = [...manifests, ...others.map(({ manifest }) => manifest)];
  const keys = new Set(declared.map(clusterKey));
  const hasDefault = declared.some(({ metadata }) => metadata.annotations?.[DEFAULT_CLASS] === "true");
  const wanted = manifests.flatMap((manifest) => {
    const placed = withValue(manifest, ["metadata", "namespace"], manifest.metadata.namespace || stack.namespace);
    return isClaim(placed) ? forClaim(placed, hasDefault) : standInsFor(placed).map(({ manifest }) => manifest);
  });
  wanted.push({ apiVersion: "v1", kind: "Namespace", metadata: { name: stack.namespace } });

  const catalogue = catalogueOf(await cluster.discovery(), []);
  const made: Manifest[] = [];
  for (const [key, manifest] of new Map(wanted.map((manifest) => [clusterKey(manifest), manifest]))) {
    const resource = keys.has(key) ? undefined : catalogue.served(manifest);
    const answer = resource && (await cluster.create({ resource }, manifest, WRITE));
    if (answer?.ok) made.push(manifest);
    else if (answer?.refusal.reason === "Invalid" && manifest.kind === "Namespace")
      throw new LeadlineError({ code: "invalid-namespace", message: answer.refusal.message });
  }
  return made;
}

/** Removes the stand-ins that `objects` turn out to declare. A namespace stays: it was there, and is adopted. */
export async function withdraw(cluster: Cluster, made: Manifest[], objects: Declared[]): Promise<void> {
  const keys = new Set(objects.map(({ manifest }) => clusterKey(manifest)));
  const catalogue = catalogueOf(await cluster.discovery(), []);
  for (const manifest of made.filter((one) => one.kind !== "Namespace" && keys.has(clusterKey(one)))) {
    const resource = catalogue.served(manifest);
    if (resource) await cluster.delete({ resource, name: manifest.metadata.name }, {});
  }
}

function clusterKey(manifest: Manifest): string {
  return keyOf({ ...refOf(manifest), namespace: undefined });
}

/** A claim's namespace, and a class that lets it grow: the one that it names, else a default one. */
function forClaim(claim: Manifest, hasDefault: boolean): Manifest[] {
  const isDefault = textAt(claim, "spec.storageClassName") === undefined && !hasDefault;
  const classed = isDefault ? withValue(claim, ["spec", "storageClassName"], "default-of-the-cluster") : claim;
  return standInsFor(withValue(classed, ["spec", "volumeName"], "any")).map(({ manifest }) =>
    isDefault && manifest.kind === "StorageClass"
      ? withValue(manifest, ["metadata", "annotations", DEFAULT_CLASS], "true")
      : manifest,
  );
}

/** A deployed claim is nearly always bound, and only a bound one can grow. */
export async function bindIfClaim(cluster: Cluster, at: Address, object: Manifest): Promise<void> {
  if (!isClaim(object)) return;
  const [accessModes, capacity] = [listAt(object, "spec.accessModes"), dig(object, "spec.resources.requests")];
  await cluster.patch({ ...at, subresource: "status" }, { status: { phase: "Bound", accessModes, capacity } }, WRITE);
}
