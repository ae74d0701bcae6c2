import type { Discovery } from "../../cluster/cluster.ts";
import { definedKinds, definitionName, DEFINITIONS } from "../../kinds/custom-resource.ts";
import type { Definition, ResourceName } from "../../kinds/kind.ts";
import { successorOf } from "../../kinds/retired.ts";
import type { Declared } from "../../object/declaration.ts";
import { groupKindOf, groupOf, type KindName } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import { suggestion } from "../../object/suggest.ts";
import type { ClusterReader } from "../../cluster/connected.ts";
import { once } from "../../cluster/memo.ts";
import { ifAllowed } from "../../cluster/status.ts";
import { isCustom } from "../../kinds/kinds.ts";
import { keptIn } from "../../object/lazy.ts";
import type { Schema } from "../../object/schema.ts";

/** The kinds that a cluster serves, and those that it will once the declared CRDs are written. */
export interface ServedKinds {
  /** The kind in that very version, as it will be. */
  declared(type: KindName): { resource: Definition; definition?: Declared } | undefined;
  /** The kind as it can be read now: in that version if that is served, else in another. */
  served(type: KindName): Definition | undefined;
  /** The kind once the declared CRDs are written: in that version if that is served then, else in another. */
  servedAfterwards(type: KindName): Definition | undefined;
  /** Whether the kind's API is registered but does not answer, so that nothing can be said of its objects. */
  isUnavailable(type: KindName): boolean;
  /** `sources` names where a missing CRD belongs. */
  whyUnknown(type: KindName, sources?: string): Pick<Problem, "code" | "message">;
}

export function servedKindsOf(discovery: Discovery, objects: Declared[]): ServedKinds {
  const idOf = ({ apiVersion, kind }: KindName): string => `${apiVersion} ${kind}`;
  const defined = objects.flatMap((definition) =>
    definedKinds(definition.manifest).map((resource) => ({ resource, definition })),
  );
  const redefined = new Set(defined.map(({ resource }) => groupKindOf(resource)));
  const staying = discovery.resources.filter((resource) => !redefined.has(groupKindOf(resource)));
  const future = new Map(
    [...staying.map((resource) => ({ resource })), ...defined].map((known) => [idOf(known.resource), known]),
  );
  const present = new Map(
    discovery.resources.toReversed().flatMap(
      (resource) =>
        [
          [idOf(resource), resource],
          [groupKindOf(resource), resource],
        ] as const,
    ),
  );
  const isUnavailable = ({ apiVersion }: KindName): boolean =>
    discovery.unavailable.some((other) => groupOf(other) === groupOf(apiVersion));

  function whyUnknown(type: KindName, sources = "the sources"): Pick<Problem, "code" | "message"> {
    const { apiVersion, kind } = type;
    if (isUnavailable(type)) {
      return {
        code: "api-unavailable",
        message: `The API ${apiVersion} is registered but does not answer. Check its APIService, and try again.`,
      };
    }
    const all = [...future.values()].map(({ resource }) => resource);
    const sibling =
      all.find((other) => groupKindOf(other) === groupKindOf(type)) ?? all.find((other) => other.kind === kind);
    const successor = successorOf(apiVersion, kind) ?? sibling?.apiVersion;
    if (successor)
      return {
        code: "unserved-version",
        message: `The cluster does not serve ${kind} in ${apiVersion}. Use ${successor}.`,
      };
    const hint =
      suggestion(
        kind,
        all.map((other) => other.kind),
      ) || ` If it is a custom resource, install its CRD, or add that to ${sources}.`;
    return { code: "unknown-kind", message: `The cluster has no kind ${kind} in ${apiVersion}.${hint}` };
  }

  return {
    declared: (type) => future.get(idOf(type)),
    served: (type) => present.get(idOf(type)) ?? present.get(groupKindOf(type)),
    servedAfterwards: (type) =>
      (future.get(idOf(type)) ?? defined.find(({ resource }) => groupKindOf(resource) === groupKindOf(type)))?.resource,
    isUnavailable,
    whyUnknown,
  };
}

const known = new WeakMap<ResourceName, () => Promise<Schema | undefined>>();

/**
 * A kind's schema, as it will be once the stack's own CRDs are written. The server publishes a CRD's schema only some
 * seconds after it starts to apply it, so the published one serves only where the CRD cannot be read.
 */
export async function schemaOf(
  reader: ClusterReader,
  resource: ResourceName & { schema?: Schema },
): Promise<Schema | undefined> {
  if (resource.schema) return resource.schema;
  const ask = isCustom(resource)
    ? keptIn(known, resource, () => once(() => definedSchema(reader, resource)))
    : undefined;
  return (await ask?.()) ?? reader.schema(resource.apiVersion, resource.kind);
}

async function definedSchema(reader: ClusterReader, resource: ResourceName): Promise<Schema | undefined> {
  const crd = await ifAllowed(reader.get({ resource: DEFINITIONS, name: definitionName(resource) }));
  const versions = definedKinds(crd);
  return versions.find(({ apiVersion }) => apiVersion === resource.apiVersion)?.schema;
}
