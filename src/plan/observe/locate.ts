import type { Address } from "../../cluster/cluster.ts";
import type { ConnectedCluster } from "../../cluster/connected.ts";
import { pathOf } from "../../cluster/paths.ts";
import { type Declared, type Origin, placeOf, type Read } from "../../object/declaration.ts";
import type { StackId } from "../../object/managers.ts";
import { describe, keyOf, type Manifest, type ObjectRef, refOf, toRef } from "../../object/manifest.ts";
import { withValue } from "../../object/path.ts";
import { type Problem, problemsOf } from "../../object/problem.ts";
import { namesStateOf } from "../../state/location.ts";
import type { Entry } from "../../state/record.ts";
import type { LocatedObject } from "../object-plan.ts";
import { servedKindsOf } from "./served-kinds.ts";

/** Gives what is declared, read and recorded in one cluster its kind, its namespace and its address. */
export function locate(
  cluster: ConnectedCluster,
  stack: StackId,
  given: { objects: Declared[]; reads: Read[]; entries: Entry[]; earlierCrds: Manifest[] },
) {
  const earlier = given.earlierCrds.map((manifest) => ({ manifest, origin: { file: "an earlier stack" } }));
  const kinds = servedKindsOf(cluster.discovery, [...earlier, ...given.objects]);
  const recorded = new Map(given.entries.map((entry) => [keyOf(entry), entry]));
  const problems: Problem[] = [];

  function servedAt(ref: ObjectRef): Address | undefined {
    const resource = kinds.served(ref);
    const { namespace, name } = ref;
    return resource?.namespaced === (namespace !== undefined) ? { resource, namespace, name } : undefined;
  }

  function locateOne(named: ObjectRef, origin: Origin) {
    const known = kinds.declared(named);
    const namespace = known?.resource.namespaced === false ? undefined : named.namespace || stack.namespace;
    const ref = toRef({
      apiVersion: named.apiVersion,
      kind: named.kind,
      name: named.name,
      cluster: cluster.name,
      namespace,
    });
    const key = keyOf(ref);
    const address = known && { resource: known.resource, namespace, name: ref.name };
    const faults = address ? [...faultsInAddress(address), ...reservedName(stack, ref)] : [kinds.whyUnknown(named)];
    if (known && address && faults.length === 0) return { key, ref, address, servedAt: servedAt(ref), ...known };
    problems.push(...faults.map((fault) => ({ ...fault, object: ref, source: placeOf(origin) })));
    // What is declared wrongly is not dropped.
    for (const other of [key, keyOf({ ...ref, namespace: undefined })]) recorded.delete(other);
    return undefined;
  }

  const firstOfKey = new Map<string, Declared>();
  const objects = given.objects.flatMap((declared) => {
    const found = locateOne(refOf(declared.manifest), declared.origin);
    if (!found) return [];
    const { key, ref } = found;
    const earlier = declared.hook ? undefined : firstOfKey.get(key);
    if (earlier) {
      const message = `${describe(ref)} is declared twice: here and at ${placeOf(earlier.origin)}. Remove or rename one.`;
      problems.push({ code: "duplicate-object", message, object: ref, source: placeOf(declared.origin) });
      return [];
    }
    if (!declared.hook) firstOfKey.set(key, declared);
    const manifest = withValue(declared.manifest, ["metadata", "namespace"], ref.namespace);
    return { declared, manifest, entry: recorded.get(key), ...found };
  });

  const reads = given.reads.flatMap((read) => {
    const found = locateOne(read.read, read.origin);
    if (found && firstOfKey.has(found.key)) {
      const message = `${describe(found.ref)} is read, but the stack declares it. Use the handle that s.add gives instead.`;
      problems.push({ code: "reads-own-object", message, object: found.ref, source: placeOf(read.origin) });
    }
    return found ? { ...found, read } : [];
  });

  const dropped = [...recorded].flatMap(([key, entry]): LocatedObject[] => {
    if (firstOfKey.has(key)) return [];
    const ref = toRef(entry);
    if (!kinds.served(ref) && kinds.isUnavailable(ref)) {
      problems.push({ ...kinds.whyUnknown(ref), object: ref });
      return [];
    }
    // Its CRD may have stopped serving today's version by the time that it is deleted.
    const resource = kinds.servedAfterwards(ref) ?? kinds.served(ref) ?? { ...ref, plural: "" };
    const address = { resource, namespace: ref.namespace, name: ref.name };
    return [{ key, ref, address, servedAt: servedAt(ref), entry }];
  });
  return { objects, reads, dropped, problems };
}

function faultsInAddress(address: Address): Problem[] {
  try {
    pathOf(address);
    return [];
  } catch (error) {
    return problemsOf(error);
  }
}

function reservedName(stack: StackId, ref: ObjectRef): Problem[] {
  if (!namesStateOf(stack, ref)) return [];
  const message = `${describe(ref)} is where the stack keeps its record or its lock. Rename it, or leave it out of the sources.`;
  return [{ code: "reserved-name", message }];
}
