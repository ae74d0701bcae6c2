/** What else the cluster deletes along with an object. */
import type { ClusterReader, ConnectedCluster } from "../../cluster/connected.ts";
import { ifAllowed, ifServed } from "../../cluster/status.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { CLAIMS } from "../../kinds/storage.ts";
import { isKept } from "../../object/annotations.ts";
import { listAt, textAt } from "../../object/json.ts";
import { keptIn } from "../../object/lazy.ts";
import { isManagedBy, managerOf, type StackId } from "../../object/managers.ts";
import { describe, groupKindOf, type Manifest, refOf } from "../../object/manifest.ts";
import { problemsOf } from "../../object/problem.ts";
import { some } from "../../object/words.ts";
import { isStateOf } from "../../state/location.ts";
import type { ClusterSnapshot } from "./snapshot.ts";

/**
 * Why deleting an object loses data, if it does: its own, or that of others' objects which go with it. The stack's own
 * objects are left to `checkCascades`, which sees only those of the `snapshot`. An apply that asks again gives none.
 */
export async function lossOnDelete(
  stack: StackId,
  cluster: ConnectedCluster,
  live: Manifest,
  snapshot?: ClusterSnapshot,
  destroyedBefore: readonly StackId[] = [],
): Promise<string | undefined> {
  const { reader, discovery } = cluster;
  const kind = kindOf(live);
  if (!kind.contents) return kind.dataLoss?.(live) ?? lossOfClaims(cluster, live);
  const served = discovery.resources.filter(({ verbs }) => verbs.includes("list") && verbs.includes("delete"));
  const unlisted: string[] = [];
  const lists = kind.contents.places(live, served).map((place) =>
    ifServed(reader.list(place, { metadataOnly: true })).catch((error: unknown) => {
      if (!problemsOf(error).every(({ code }) => code === "forbidden" || code === "server-error")) throw error;
      unlisted.push(place.resource.plural);
      return [];
    }),
  );
  const all = (await Promise.all(lists)).flat();
  const listed =
    snapshot && new Set([...snapshot.objects.values(), ...snapshot.dropped].map(({ live }) => live?.metadata.uid));
  const goesWith = (one: StackId, object: Manifest): boolean => isManagedBy(object, managerOf(one)) && !isKept(object);
  const isAccountedFor = (object: Manifest): boolean =>
    object.metadata.deletionTimestamp !== undefined ||
    isStateOf(stack, object) ||
    (goesWith(stack, object) && listed?.has(object.metadata.uid) !== false) ||
    destroyedBefore.some((one) => isStateOf(one, object) || goesWith(one, object));
  const others = all
    .filter((object) => !isAccountedFor(object) && !kind.contents?.isIncidental?.(object, all))
    .map((object) => describe(refOf(object)));
  if (others.length > 0) return `it holds objects that this deploy would not otherwise delete: ${some(others)}`;
  return unlisted.length > 0
    ? `it may hold others' objects, since these could not be listed: ${some(unlisted)}`
    : undefined;
}

async function lossOfClaims(cluster: ConnectedCluster, live: Manifest): Promise<string | undefined> {
  const claims = (await claimsOwnedBy(cluster, live)).map((claim) => describe(refOf(claim)));
  return claims.length > 0 ? `it owns claims, which go with it: ${some(claims)}` : undefined;
}

/** Those who ask at the same time share an answer. None is kept, since an apply asks again before it deletes. */
const underway = new WeakMap<ClusterReader, Map<string | undefined, ReturnType<typeof ownersOfClaims>>>();

/** The claims that the garbage collector would delete after an object, as far as the user may see. */
async function claimsOwnedBy(
  cluster: ConnectedCluster,
  { metadata: { namespace, uid = "" } }: Manifest,
): Promise<Manifest[]> {
  const asked = keptIn(
    underway,
    cluster.reader,
    () => new Map<string | undefined, ReturnType<typeof ownersOfClaims>>(),
  );
  const answer = keptIn(asked, namespace, () =>
    ownersOfClaims(cluster, namespace).finally(() => asked.delete(namespace)),
  );
  return (await answer).filter(({ owners }) => owners.has(uid)).map(({ claim }) => claim);
}

/** Each claim of a namespace, with the UIDs of its owners, of theirs, and so on. */
async function ownersOfClaims({ reader, discovery }: ConnectedCluster, namespace: string | undefined) {
  const read = new Map<string, Promise<Manifest | undefined>>();

  async function climb(object: Manifest | undefined, owners: Set<string>): Promise<Set<string>> {
    for (const reference of listAt(object, "metadata.ownerReferences")) {
      const [apiVersion = "", kind = "", name = "", uid = ""] = ["apiVersion", "kind", "name", "uid"].map((key) =>
        textAt(reference, key),
      );
      if (owners.has(uid)) continue;
      owners.add(uid);
      const resource = discovery.resources.find((other) => groupKindOf(other) === groupKindOf({ apiVersion, kind }));
      if (!resource) continue;
      const at = { resource, name, namespace: resource.namespaced ? object?.metadata.namespace : undefined };
      if (!read.has(uid)) read.set(uid, ifAllowed(reader.get(at, { metadataOnly: true })));
      await climb(await read.get(uid), owners);
    }
    return owners;
  }

  const claims = (await ifAllowed(reader.list({ resource: CLAIMS, namespace }, { metadataOnly: true }))) ?? [];
  return Promise.all(claims.map(async (claim) => ({ claim, owners: await climb(claim, new Set()) })));
}
