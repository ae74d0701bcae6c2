/** What admission fills into a new Pod or claim that a quota then counts. A dry run that is denied does not show it. */
import { dig, entries, type Json, listAt, numberAt, textAt } from "../object/json.ts";
import { groupKindOf, type Manifest } from "../object/manifest.ts";
import { withValue } from "../object/path.ts";
import type { ResourceName } from "./kind.ts";
import { CLAIMS, classOfClaim, STORAGE_CLASSES } from "./storage.ts";

const LIMIT_RANGES: ResourceName = { apiVersion: "v1", kind: "LimitRange", plural: "limitranges" };
const PRIORITIES: ResourceName = {
  apiVersion: "scheduling.k8s.io/v1",
  kind: "PriorityClass",
  plural: "priorityclasses",
};
const RUNTIMES: ResourceName = { apiVersion: "node.k8s.io/v1", kind: "RuntimeClass", plural: "runtimeclasses" };

export function givesDefaults(ref: Pick<Manifest, "apiVersion" | "kind">): boolean {
  return [LIMIT_RANGES, PRIORITIES, RUNTIMES, STORAGE_CLASSES].some((one) => groupKindOf(one) === groupKindOf(ref));
}

/** The collections that an object's defaults come from. */
export function sourcesOfDefaults(object: Manifest): { resource: ResourceName; namespace?: string }[] {
  if (groupKindOf(object) === CLAIMS.kind)
    return classOfClaim(object) === undefined ? [{ resource: STORAGE_CLASSES }] : [];
  if (groupKindOf(object) !== "Pod") return [];
  return [
    { resource: LIMIT_RANGES, namespace: object.metadata.namespace },
    ...(textAt(object, "spec.priorityClassName") ? [] : [{ resource: PRIORITIES }]),
    ...(textAt(object, "spec.runtimeClassName") ? [{ resource: RUNTIMES }] : []),
  ];
}

/**
 * The object with the defaults that these `sources` give it. No one can tell what a webhook adds, so a Pod is taken to get
 * the containers that were added to the one that it is `like`.
 */
export function withDefaults(object: Manifest, sources: readonly Manifest[], like?: Manifest): Manifest {
  const all = ({ kind }: ResourceName): Manifest[] => sources.filter((source) => source.kind === kind);
  if (groupKindOf(object) === CLAIMS.kind) {
    const name = classOfClaim(object) ?? defaultClassAmong(all(STORAGE_CLASSES));
    return name ? withValue(object, ["spec", "storageClassName"], name) : object;
  }
  if (groupKindOf(object) !== "Pod") return object;

  const ranges = all(LIMIT_RANGES)
    .filter(({ metadata }) => metadata.namespace === object.metadata.namespace)
    .flatMap((range) => listAt(range, "spec.limits"))
    .filter((limit) => textAt(limit, "type") === "Container");
  const containersIn = (list: string): Json[] => {
    const declared = listAt(object.spec, list);
    const names = new Set(declared.map((container) => textAt(container, "name")));
    const added = listAt(like?.spec, list).filter((container) => !names.has(textAt(container, "name")));
    return [...declared.map((container) => withResources(container, ranges)), ...added];
  };
  const [priority] = all(PRIORITIES)
    .filter(({ globalDefault }) => globalDefault)
    .sort((a, b) => (numberAt(a, "value") ?? 0) - (numberAt(b, "value") ?? 0));
  const runtime = all(RUNTIMES).find(({ metadata }) => metadata.name === textAt(object, "spec.runtimeClassName"));
  return Object.entries({
    initContainers: containersIn("initContainers"),
    containers: containersIn("containers"),
    priorityClassName: textAt(object, "spec.priorityClassName") || priority?.metadata.name,
    overhead: dig(object, "spec.overhead") ?? dig(runtime, "overhead.podFixed"),
  }).reduce((pod, [key, value]) => withValue(pod, ["spec", key], value), object);
}

/** A request that is left out is the container's own limit, and only then a LimitRange's default. */
function withResources(container: Json, ranges: Json[]): Json {
  const merged = (...parts: (Json | undefined)[]) => Object.fromEntries(parts.flatMap((part) => entries(part)));
  const [limits, requests] = [dig(container, "resources.limits"), dig(container, "resources.requests")];
  const resources = {
    limits: merged(...ranges.map((range) => dig(range, "default")), limits),
    requests: merged(...ranges.map((range) => dig(range, "defaultRequest")), limits, requests),
  };
  return merged(container, { resources });
}

/** Of several that are marked as the default, the newest counts. */
function defaultClassAmong(classes: Manifest[]): string | undefined {
  const isDefault = ({ metadata: { annotations } }: Manifest): boolean =>
    ["", "beta."].some((stage) => annotations?.[`storageclass.${stage}kubernetes.io/is-default-class`] === "true");
  const createdAt = (one: Manifest): string => textAt(one, "metadata.creationTimestamp") ?? "";
  const [newest] = classes
    .filter(isDefault)
    .sort((a, b) => createdAt(b).localeCompare(createdAt(a)) || a.metadata.name.localeCompare(b.metadata.name));
  return newest?.metadata.name;
}
