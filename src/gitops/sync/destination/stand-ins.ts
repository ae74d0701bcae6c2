/** Gives a destination what a real cluster has and the repository does not declare. */
import { resourceOf } from "../../../cluster/discovery.ts";
import { definedKinds, isCrd } from "../../../kinds/custom-resource.ts";
import { removesItself } from "../../../kinds/job.ts";
import { isNamespace } from "../../../kinds/namespace.ts";
import { rehearsalOf, standInsFor } from "../../../kinds/rehearsal.ts";
import type { Declared } from "../../../object/declaration.ts";
import { groupBy } from "../../../object/group.ts";
import { equal } from "../../../object/json.ts";
import { groupKindOf, keyOf, type Manifest, refOf } from "../../../object/manifest.ts";
import { REHEARSAL_MANAGER } from "../../../rehearsal/stand-ins.ts";
import { threeWayPatch } from "../three-way-patch.ts";
import { mayHaveDefinition, standInDefinition } from "./definitions.ts";
import type { Destination } from "./destination.ts";
import { type Target, toTarget } from "./target.ts";

/**
 * Gives each object its namespace, and creates stand-ins for the CRDs, Namespaces and classes that they use. Of two
 * objects with one name, the last counts.
 */
export async function prepareTargets(
  destination: Destination,
  objects: Declared[],
  defaults: { namespace?: string; createsNamespace?: boolean },
): Promise<Target[]> {
  const manifests = objects.map(({ manifest }) => manifest);
  const expected = [...manifests, ...destination.expected];
  await createDefinitions(destination, manifests, expected);

  const defined = expected.filter(isCrd).flatMap(definedKinds);
  const targets = objects.map((declared) => {
    const { manifest } = declared;
    const resource =
      destination.resourceOf(manifest) ?? defined.find((kind) => groupKindOf(kind) === groupKindOf(manifest));
    const isGlobal = resource?.namespaced === false;
    return toTarget(declared, isGlobal ? undefined : manifest.metadata.namespace || defaults.namespace);
  });

  const taken = new Set(expected.map((manifest) => keyOf({ ...refOf(manifest), namespace: undefined })));
  const wanted = targets
    .flatMap(({ manifest }) => standInsFor(manifest))
    .filter(
      ({ manifest }) =>
        !(defaults.createsNamespace && isNamespace(manifest) && manifest.metadata.name === defaults.namespace),
    );
  await createStandIns(
    destination,
    wanted.map(({ manifest }) => manifest).filter((manifest) => !taken.has(keyOf(refOf(manifest)))),
  );
  return [...new Map(targets.map((target) => [target.key, target])).values()];
}

async function createDefinitions(destination: Destination, manifests: Manifest[], expected: Manifest[]): Promise<void> {
  const byKind = (all: Iterable<Manifest>) =>
    new Map(
      [...all].filter(isCrd).flatMap((crd) => definedKinds(crd).map((kind) => [groupKindOf(kind), crd] as const)),
    );
  const missing = manifests.filter((manifest) => mayHaveDefinition(manifest) && !destination.resourceOf(manifest));
  if (missing.length === 0) return;
  const [declared, present, later] = [
    byKind(expected),
    byKind(destination.objects.values()),
    byKind(destination.proposed),
  ];
  const deleted = byKind(destination.deleted.values());
  const creating = [...groupBy(missing, groupKindOf)].map(async ([kind, objects]) => {
    const live = present.get(kind);
    if (declared.has(kind) || deleted.has(kind) || (live && !destination.standIns.has(keyOf(refOf(live))))) return;
    const served = destination.snapshot && resourceOf(destination.snapshot.discovery, objects[0]);
    if (destination.snapshot && !served) return;
    const asServed = served && {
      spec: { names: { plural: served.plural }, scope: served.namespaced ? "Namespaced" : "Cluster" },
    };
    const target = toTarget({ manifest: standInDefinition(objects, live ?? asServed ?? later.get(kind)) });
    destination.standIns.add(target.key);
    await destination.write(target, live ? "update" : "create", REHEARSAL_MANAGER);
  });
  await Promise.all(creating);
}

/** Creates those that are missing. What the proposal has deleted stays deleted. */
export async function createStandIns(destination: Destination, manifests: Manifest[]): Promise<void> {
  const targets = new Map(manifests.map((manifest) => toTarget({ manifest })).map((target) => [target.key, target]));
  const creating = [...targets.values()].map(async (target) => {
    const { ref, key } = target;
    if (!destination.resourceOf(ref) || destination.deleted.has(key) || (await destination.get(ref))) return;
    if (await destination.snapshot?.covers(ref)) return;
    destination.standIns.add(key);
    await destination.write(target, "create", REHEARSAL_MANAGER);
  });
  await Promise.all(creating);
}

/** Does to BASE what time and the cluster's controllers have: claims are bound, and short-lived Jobs are gone. */
export async function ageObjects(destination: Destination): Promise<void> {
  const all = [...destination.objects.values()];
  const aging = all.map(async (live) => {
    const target = toTarget({ manifest: live }, live.metadata.namespace);
    if (await destination.snapshot?.covers(target.ref)) return;
    if (removesItself(live)) {
      destination.assumptions.set(
        target.key,
        "it is taken to have run and removed itself. While it is still there, a change to it may be refused",
      );
      return destination.remove(target.ref);
    }
    const { deployed, status } = rehearsalOf(live);
    const aged = deployed?.(live, all);
    if (!aged || equal(aged.spec, live.spec)) return;
    await createStandIns(
      destination,
      standInsFor(aged).map(({ manifest }) => manifest),
    );
    const patch = threeWayPatch(undefined, { spec: aged.spec }, live);
    await destination.write(target, { patch }, REHEARSAL_MANAGER);
    const resource = destination.resourceOf(live);
    const at = resource && { resource, ...target.ref, subresource: "status" };
    if (at)
      await destination.watching([target.ref], () =>
        destination.cluster.patch(at, { status: status?.(aged) }, REHEARSAL_MANAGER),
      );
  });
  await Promise.all(aging);
}
