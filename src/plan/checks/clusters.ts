/** Where the stack lives. A cluster that is dropped, swapped or declared twice is never passed over, nor a missing namespace. */
import { identityText, sameCluster } from "../../cluster/identity.ts";
import { namespaceRef } from "../../kinds/namespace.ts";
import { placeOf } from "../../object/declaration.ts";
import { describe, keyInCluster, keyOf } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import type { Entry, RecordedCluster } from "../../state/record.ts";
import type { PlanInput } from "../input.ts";
import type { DecidedStack, Finding } from "../object-plan.ts";
import { asRecorded, entriesIn, type PendingCluster } from "../observe/clusters.ts";
import type { ClusterSnapshot } from "../observe/snapshot.ts";

/**
 * The objects in recorded clusters that the stack can no longer reach. The plan is refused, unless `--allow new-cluster`
 * has them forgotten.
 */
export function checkLostClusters(
  input: PlanInput,
  snapshots: readonly ClusterSnapshot[],
  pending: readonly PendingCluster[],
): { forgotten: { entry: Entry; server: string }[]; findings: Finding[] } {
  const { stored, flags, declaration } = input;
  const { isDestroy } = input;
  const successors = new Map(
    snapshots.flatMap(({ recorded }) => (recorded ? [[asRecorded(input, recorded), recorded] as const] : [])),
  );
  const lost = stored.record.clusters.flatMap((before) => {
    const now = successors.get(before);
    const isKept = now
      ? sameCluster(before.identity, now.identity)
      : !isDestroy && pending.some(({ name }) => name === before.name);
    const entries = isKept ? [] : entriesIn(stored.record, before.name);
    return entries.length > 0 ? { before, now, entries } : [];
  });
  const problems = lost.map(({ before, now, entries }): Problem => {
    if (!now) return droppedProblem(before, entries.length, isDestroy);
    const origin = declaration.clusters?.find(({ name }) => name === now.name)?.origin;
    return { ...swappedProblem(before, now, entries.length, isDestroy), source: origin && placeOf(origin) };
  });
  return {
    forgotten: lost.flatMap(({ before, entries }) => entries.map((entry) => ({ entry, server: before.server }))),
    findings: flags.allow?.includes("new-cluster") ? [] : problems.map((problem) => ({ problem })),
  };
}

/** Refuses an object that is declared under two names for one cluster, where each would undo the other. */
export function checkTwinClusters(snapshots: readonly ClusterSnapshot[]): Finding[] {
  return snapshots.flatMap(({ cluster, objects }, index) =>
    snapshots
      .slice(0, index)
      .filter((earlier) => sameCluster(earlier.cluster.identity, cluster.identity))
      .flatMap((earlier) =>
        [...objects.values()].flatMap(({ ref, declared }) => {
          const twin = earlier.objects.get(keyInCluster(earlier.cluster.name, ref));
          if (!twin) return [];
          const other = earlier.cluster.name ?? "the stack's own";
          const message = `${describe(ref)} is declared twice: here and at ${placeOf(twin.declared.origin)}, since ${cluster.name} is the same cluster as ${other}. Remove one, or point ${cluster.name} at another cluster.`;
          return { problem: { code: "duplicate-object", message, object: ref, source: placeOf(declared.origin) } };
        }),
      ),
  );
}

function swappedProblem(before: RecordedCluster, now: RecordedCluster, objects: number, isDestroy: boolean): Problem {
  const named = ({ server, identity }: RecordedCluster): string => `${server} (${identityText(identity)})`;
  const forget = `only forget the ${objects === 1 ? "object" : `${objects} objects`} in the first`;
  const outcome = isDestroy ? forget : `create everything in the second, and ${forget}`;
  const message = `Cluster ${now.name} was ${named(before)}, and is now another: ${named(now)}. Point it back at the first; or pass --allow new-cluster to ${outcome}.`;
  return { code: "new-cluster", message };
}

function droppedProblem({ name, server }: RecordedCluster, objects: number, isDestroy: boolean): Problem {
  const way = isDestroy
    ? "its kubeconfig cannot be found. Run destroy with the program that declares it, or restore the object that the kubeconfig comes from"
    : "it is no longer declared. To delete them, declare the cluster with no objects for one apply";
  const message = `Cluster ${name} (${server}) holds ${objects} of the stack's objects, but ${way}. To leave them there and forget them, pass --allow new-cluster.`;
  return { code: "cluster-dropped", message };
}

/** The stack's namespace is never made unasked, since its name may be a slip. */
export function checkNamespace({ lacksNamespace, stack, plans, flags, isDestroy }: DecidedStack): Finding[] {
  if (!lacksNamespace || isDestroy || flags.createNamespace || plans.has(keyOf(namespaceRef(stack.namespace))))
    return [];
  const message = `The stack's namespace, ${stack.namespace}, does not exist. Pass --create-namespace, add it to the sources, or choose another with --namespace.`;
  return [{ problem: { code: "namespace-missing", message } }];
}
