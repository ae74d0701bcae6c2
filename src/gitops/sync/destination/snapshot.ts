/** A destination that starts as a copy of the real cluster. BASE fills in only what the snapshot does not hold. */
import { resourceOf } from "../../../cluster/discovery.ts";
import { ifAllowed } from "../../../cluster/status.ts";
import { isCrd } from "../../../kinds/custom-resource.ts";
import { LAST_APPLIED } from "../../../object/content.ts";
import { dig, stringifyJson, textAt } from "../../../object/json.ts";
import { keyOf, type Manifest, type ObjectRef, refOf } from "../../../object/manifest.ts";
import { valueAt, withValue } from "../../../object/path.ts";
import { problemsOf } from "../../../object/problem.ts";
import { pathsWithheldIn, WITHHELD } from "../../../object/withheld.ts";
import { readsUser } from "../../../rehearsal/copy/admission.ts";
import { type CopyOptions, startCopy } from "../../../rehearsal/copy/copy.ts";
import { clusterIn } from "../../../rehearsal/snapshot/cluster.ts";
import type { Snapshot } from "../../../rehearsal/snapshot/file.ts";
import type { App } from "../../app.ts";
import { objectsOf } from "../strategy.ts";
import { openDestination } from "./destination.ts";
import { toInert } from "./inert.ts";

/** `base` are the apps as they are at BASE. */
export async function startFromSnapshot(snapshot: Snapshot, base: App[], options: CopyOptions) {
  const source = clusterIn(snapshot, "default");
  const { discovery, lists } = snapshot.contents;
  const byKey = (all: Manifest[]) => new Map(all.map((object) => [keyOf(refOf(object)), object]));
  const whole = byKey([
    ...lists.filter(({ detail }) => detail === "whole").flatMap(({ items }) => items),
    ...snapshot.contents.objects,
  ]);
  // Others' Services hold addresses and ports, and may select an app's pods.
  const services = lists
    .filter(({ kind, detail }) => kind === "Service" && detail === "reduced")
    .flatMap(({ items }) => items);
  const all = [...byKey([...services, ...whole.values()]).values()];
  const restored = await withValuesOfBase(all, base);
  const objects = restored
    .map((object) => (canEnforce(object, all) ? object : toInert(object)))
    .flatMap((object) => {
      const resource = resourceOf(discovery, object);
      return resource ? [{ resource, object }] : [];
    });

  async function covers(ref: ObjectRef): Promise<boolean> {
    if (whole.has(keyOf(ref))) return true;
    const resource = resourceOf(discovery, ref);
    return !resource || (await ifAllowed(source.get({ ...ref, resource }).then(() => true))) === true;
  }
  const { cluster, kubeconfig, warnings, otherVersion, stop } = await startCopy(
    source,
    { objects, declared: [] },
    options,
  );
  try {
    const destination = await openDestination(cluster, kubeconfig, { discovery, covers, otherVersion });
    // Only the copy has the versions that its next writes must name.
    for (const batch of [objects.filter(({ object }) => isCrd(object)), objects])
      await Promise.all(batch.map(({ object }) => destination.get(refOf(object))));
    return { destination, warnings, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** A policy is enforced unless it reads parameters, which may not have been copied, or asks who the user is. */
function canEnforce(binding: Manifest, all: Manifest[]): boolean {
  const policy = all.find(
    ({ kind, metadata }) => `${kind}Binding` === binding.kind && metadata.name === textAt(binding, "spec.policyName"),
  );
  return policy !== undefined && !dig(policy, "spec.paramKind") && !readsUser(policy);
}

/** A value that the snapshot withholds is taken to be as BASE declares it. */
async function withValuesOfBase(objects: Manifest[], base: App[]): Promise<Manifest[]> {
  const incomplete = new Set(objects.filter((object) => stringifyJson(object).includes(WITHHELD)));
  if (incomplete.size === 0) return objects;
  const declared = new Map<string, Manifest>();
  for (const app of base) {
    const rendered =
      app.content.type === "release"
        ? await app.content.template().catch((error: unknown) => void problemsOf(error))
        : objectsOf(app);
    for (const { manifest } of rendered ?? [])
      for (const namespace of [undefined, manifest.metadata.namespace ?? app.destination.namespace])
        declared.set(keyOf({ ...refOf(manifest), namespace }), manifest);
  }
  return objects.map((object) => {
    const manifest = incomplete.has(object) && declared.get(keyOf(refOf(object)));
    if (!manifest) return object;
    const known = withValue(manifest, ["metadata", "annotations", LAST_APPLIED], stringifyJson(manifest));
    return pathsWithheldIn(object, known).reduce((rest, path) => withValue(rest, path, valueAt(known, path)), object);
  });
}
