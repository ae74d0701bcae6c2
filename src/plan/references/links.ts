import { createHmac } from "node:crypto";
import { isCrd, isInstance } from "../../kinds/custom-resource.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { isOn, itemsOf } from "../../object/annotations.ts";
import {
  type Declaration,
  type Declared,
  type Expression,
  type Input,
  placeOf,
  type Referent,
} from "../../object/declaration.ts";
import { canonical } from "../../object/json.ts";
import { keptIn } from "../../object/lazy.ts";
import { describe, keyInCluster, keyOf, type Manifest, type ObjectRef, refOf } from "../../object/manifest.ts";
import { formatPath, type Path, withValue } from "../../object/path.ts";
import { objectPattern } from "../../object/pattern.ts";
import { LeadlineError, type Problem, problemsOf } from "../../object/problem.ts";
import { addEdges, edge, EMPTY_GRAPH } from "../order/graph.ts";

/** What each thing takes from others or waits for: by references, by `after`, and by annotations. */
export interface Links {
  /** One that `isHash` is a keyed hash: it gives no secret away, and a source that is absent counts as null. */
  inputs: Map<Referent, (Input & { isHash?: boolean })[]>;
  after: Map<Referent, Referent[]>;
  reads: NonNullable<Declaration["reads"]>;
}

export function referentRef(referent: Referent): ObjectRef {
  return "read" in referent ? referent.read : refOf(referent.manifest, referent.cluster);
}

/** Throws when an annotation names nothing, or when things wait for each other in a circle. */
export function linksOf(declaration: Declaration, namespace: string, key: string): Links {
  const links: Links = { inputs: new Map(), after: new Map(), reads: [...(declaration.reads ?? [])] };
  const objects = declaration.objects.filter((object) => !object.hook);
  const problems: Problem[] = [];
  for (const read of links.reads) links.after.set(read, read.after ?? []);
  const inNamespace = (ref: ObjectRef): ObjectRef => ({ ...ref, namespace: ref.namespace || namespace });

  let known: Map<string, Referent> | undefined;
  function referent(ref: ObjectRef, { origin }: Declared): Referent {
    known ??= new Map([...links.reads, ...objects].map((other) => [keyOf(inNamespace(referentRef(other))), other]));
    const found = known.get(keyOf(inNamespace(ref)));
    if (found) return found;
    const read = { read: ref, origin };
    links.reads.push(read);
    known.set(keyOf(inNamespace(ref)), read);
    return read;
  }
  function named(text: string, declared: Declared): Declared[] {
    const matches = objectPattern(text);
    const found = objects.filter(
      (other) => other !== declared && other.cluster === declared.cluster && matches(inNamespace(referentRef(other))),
    );
    const near = found.filter(
      (other) => inNamespace(referentRef(other)).namespace === inNamespace(referentRef(declared)).namespace,
    );
    if (found.length > 0) return near.length > 0 ? near : found;
    throw new LeadlineError({
      code: "unknown-object",
      message: `leadline/after names ${text}, which the stack does not declare. Correct the name, or take it out of the annotation.`,
    });
  }

  for (const declared of objects) {
    try {
      const after = [
        ...(declared.after ?? []),
        ...itemsOf(declared.manifest, "after").flatMap((text) => named(text, declared)),
      ];
      const inputs = [...(declared.inputs ?? []), ...configHash(declared, key, (ref) => referent(ref, declared))];
      if (after.length > 0) links.after.set(declared, after);
      if (inputs.length > 0) links.inputs.set(declared, inputs);
    } catch (error) {
      const where = {
        object: inNamespace(referentRef(declared)),
        source: placeOf(declared.origin, ["metadata", "annotations"]),
      };
      problems.push(...problemsOf(error).map((problem) => ({ ...where, ...problem })));
    }
  }
  problems.push(...cycleIn(declaration, links));
  if (problems.length > 0) throw new LeadlineError(problems);
  return links;
}

/** For `leadline/restart-on-config`: an annotation of the pod template that changes when the pods' settings do. */
function configHash(declared: Declared, key: string, referent: (ref: ObjectRef) => Referent) {
  if (!isOn(declared.manifest, "restart-on-config")) return [];
  const kind = kindOf(declared.manifest);
  if (!kind.podTemplate?.length) {
    const message = `leadline/restart-on-config needs a pod template, and a ${declared.manifest.kind} has none. Remove the annotation.`;
    throw new LeadlineError({ code: "invalid-annotation", message });
  }
  const used = (kind.needs?.(withNames(declared)) ?? [])
    .filter((need) => need.config)
    .map((need) => ({ ...need, cluster: declared.cluster }));
  const sorted = [...new Map(used.map((need) => [keyOf(need), need]))].sort(([a], [b]) => (a < b ? -1 : 1));
  const value: Expression = {
    sources: sorted.flatMap(([, need]) =>
      ["data", "binaryData"].map((field) => ({ from: referent(need), path: [field] })),
    ),
    compute: (values) => createHmac("sha256", key).update(canonical(values)).digest("hex").slice(0, 20),
  };
  return [{ path: configHashPath(declared.manifest), value, isHash: true }];
}

export function configHashPath(object: Manifest): Path {
  return [...(kindOf(object).podTemplate ?? []), "metadata", "annotations", "leadline/config-hash"];
}

/** A manifest with the references filled in that are only other objects' names, which are known from the start. */
function withNames({ manifest, inputs = [] }: Declared): Manifest {
  return inputs
    .filter(({ value }) => value.sources.every(({ path }) => formatPath(path) === "metadata.name"))
    .reduce(
      (object, { path, value }) =>
        withValue(object, path, value.compute(value.sources.map(({ from }) => referentRef(from).name))),
      manifest,
    );
}

/** What a thing takes values from or is ordered after, with what the kubeconfig of its cluster comes from. */
function sourcesOf({ clusters = [] }: Declaration, { inputs, after }: Links, referent: Referent): Referent[] {
  const kubeconfig = clusters.find(({ name }) => name === referentRef(referent).cluster)?.kubeconfig;
  const expressions = [...(inputs.get(referent) ?? []).map(({ value }) => value), ...(kubeconfig ? [kubeconfig] : [])];
  return [...(after.get(referent) ?? []), ...expressions.flatMap(({ sources }) => sources.map(({ from }) => from))];
}

const awaited = new WeakMap<Links, (host: Declared, object: Declared) => boolean>();

/**
 * Whether the plan of a `host` waits for that of an `object`, directly or by way of others. A host is what an object
 * cannot outlive, such as its CRD, and each plan also waits for those of its own hosts.
 */
export function waitsFor(
  declaration: Declaration,
  links: Links,
  namespace: string,
  host: Declared,
  object: Declared,
): boolean {
  if (!links.inputs.has(host) && !links.after.has(host)) return false;
  return keptIn(awaited, links, () => awaitedIn(declaration, links, namespace))(host, object);
}

function awaitedIn(declaration: Declaration, links: Links, namespace: string) {
  // A host with no link of its own closes no circle.
  const linked = declaration.objects.filter((object) => links.inputs.has(object) || links.after.has(object));
  const crds = linked.filter(({ manifest }) => isCrd(manifest));
  const keyIn = (cluster: string | undefined, ref: ObjectRef): string =>
    keyInCluster(cluster, { ...ref, namespace: ref.namespace || namespace });
  const byKey = new Map(linked.map((object) => [keyIn(object.cluster, referentRef(object)), object]));
  const hostsOf = (object: Declared): Declared[] => [
    ...crds.filter(({ cluster, manifest }) => cluster === object.cluster && isInstance(manifest, object.manifest)),
    ...(kindOf(object.manifest).needs?.(withNames(object)) ?? []).flatMap((need) =>
      need.vital ? (byKey.get(keyIn(object.cluster, need)) ?? []) : [],
    ),
  ];
  const ofHost = new Map<Declared, Set<Referent>>();
  const awaitedBy = (host: Declared) =>
    keptIn(ofHost, host, () => {
      const found = new Set<Referent>([host]);
      for (const one of found)
        for (const next of [...sourcesOf(declaration, links, one), ...("read" in one ? [] : hostsOf(one))])
          found.add(next);
      return found;
    });
  return (host: Declared, object: Declared): boolean => {
    const found = awaitedBy(host);
    if (found.has(object) || hostsOf(object).includes(host)) return found.has(object);
    // The object computes its host's name. So may another of its kind, whose host could lead back to this one.
    return [...found].some((one) => links.inputs.has(one) && referentRef(one).kind === object.manifest.kind);
  };
}

function cycleIn(declaration: Declaration, links: Links): Problem[] {
  const [{ objects, clusters = [] }, { inputs, after, reads }] = [declaration, links];
  if (inputs.size + after.size + clusters.length === 0) return [];
  const referents = [...objects, ...reads];
  const ids = new Map(referents.map((referent, index) => [referent, String(index)]));
  const edges = referents.flatMap((referent) =>
    sourcesOf(declaration, links, referent).map((other) =>
      edge(ids.get(other) ?? "", ids.get(referent) ?? "", "", { required: true }),
    ),
  );
  const [cycle = []] = addEdges(EMPTY_GRAPH, edges).cycles;
  const circle = cycle.map(({ then }) => Number(then));
  const start = circle.indexOf(circle.reduce((least, index) => Math.min(least, index), Infinity));
  const [first, ...rest] = [...circle.slice(start), ...circle.slice(0, start + 1)].flatMap(
    (index) => referents[index] ?? [],
  );
  if (!first) return [];
  const message = `These wait for each other in a circle: ${[first, ...rest].map((one) => describe(referentRef(one))).join(" → ")}. Remove one of the references or orders.`;
  return [{ code: "cycle", message, object: referentRef(first), source: placeOf(first.origin) }];
}
