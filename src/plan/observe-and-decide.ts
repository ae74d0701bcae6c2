import pMap from "p-map";
import { outputIn, type Referent } from "../object/declaration.ts";
import { keptIn } from "../object/lazy.ts";
import { describe, keyOf } from "../object/manifest.ts";
import type { PlanInput } from "./input.ts";
import type { DeclaredPlan, DesiredObject, ObjectPlan, Unknown } from "./object-plan.ts";
import { observeCluster, type PendingCluster } from "./observe/clusters.ts";
import { earlierManifests } from "./observe/earlier-manifests.ts";
import { linksOf, referentRef } from "./references/links.ts";
import { absenceOf, merged, outputValue, type Resolved } from "./references/values.ts";
import { anyOf, missingNeeds } from "./selection.ts";
import type { DecideContext } from "./decide/context.ts";
import { planObject } from "./decide/plan-object.ts";
import { planDropped } from "./decide/dropped.ts";

/** How many objects are decided at once, besides those that they wait for. The rest take no memory until their turn. */
const MOST_AT_ONCE = 100;

/**
 * The first two stages, for every cluster of a stack. A cluster is observed, and an object decided, when it is first
 * wanted, so each waits for just what it refers to. That is how a kubeconfig can come from another cluster's object.
 */
export async function observeAndDecide(input: PlanInput) {
  const { stack, flags, declaration, stored } = input;
  const links = linksOf(declaration, stack.namespace, stored.record.key);
  const clusters = new Map<string | undefined, Promise<DecideContext | PendingCluster>>();
  const started = new Map<Referent, Promise<DeclaredPlan>>();
  const located = new Map<Referent, DesiredObject>();

  const isNamed = flags.replace?.length ? anyOf(flags.replace, input.cluster.discovery) : () => false;

  const clusterOf = (name: string | undefined) =>
    keptIn(clusters, name, async () => {
      const snapshot = await observeCluster(input, name, links, resolve);
      if ("kubeconfig" in snapshot) return snapshot;
      for (const object of snapshot.objects.values()) located.set(object.declared, object);
      const context: DecideContext = {
        input,
        snapshot,
        links,
        resolve,
        planOf: (object) => keptIn(started, object.declared, () => planObject(context, object)),
        mustReplace: (ref) => isNamed(ref) && !input.done?.has(keyOf(ref)),
        earlier: earlierManifests(input, snapshot.cluster.reader),
      };
      return context;
    });

  async function resolve(referent: Referent): Promise<Resolved> {
    const output = outputIn(referent);
    if (output) return { type: "unlocated", value: outputValue(output, await input.others?.outputOf(output)) };
    const ref = referentRef(referent);
    const context = await clusterOf(ref.cluster);
    const unlocated = (...because: Unknown[]): Resolved => ({
      type: "unlocated",
      value: merged(because, describe(ref)),
    });
    if ("kubeconfig" in context) return unlocated(context.kubeconfig);
    if ("read" in referent) {
      const object = context.snapshot.reads.get(referent);
      const before = await Promise.all((links.after.get(referent) ?? []).map(resolve));
      return object ? { type: "read", object, blockers: before.flatMap((one) => absenceOf(one) ?? []) } : unlocated();
    }
    const object = located.get(referent);
    return object ? { type: "declared", object, plan: await context.planOf(object) } : unlocated();
  }

  const names = [undefined, ...(declaration.clusters ?? []).map(({ name }) => name)];
  const observed = await Promise.all(names.map(clusterOf));
  const contexts = observed.filter((cluster) => "snapshot" in cluster);
  const isChosen = anyOf(flags.targets, input.cluster.discovery);

  // What `--target` chooses brings along what it refers to, and what it needs that does not exist yet.
  for (let wanted = [...located.values()].filter(({ ref }) => isChosen(ref)); wanted.length > 0; ) {
    await pMap(wanted, ({ declared }) => resolve(declared), { concurrency: MOST_AT_ONCE });
    const planned = flags.targets?.length ? [...located.values()].filter(({ declared }) => started.has(declared)) : [];
    wanted = contexts
      .flatMap(({ snapshot }) => missingNeeds(snapshot, planned))
      .filter(({ declared }) => !started.has(declared));
  }
  const objects = contexts.flatMap(({ snapshot }) => [...snapshot.objects.values()]);
  const declared = await Promise.all(objects.flatMap((object) => started.get(object.declared) ?? []));
  const snapshots = contexts.map(({ snapshot }) => snapshot);
  const plans: ObjectPlan[] = [...declared, ...(await planDropped(input, snapshots, declared, isChosen))];
  const pending = observed.filter((cluster) => "kubeconfig" in cluster);
  return { plans, contexts, snapshots, pending, links, resolve };
}
