import type { Schema } from "../../object/schema.ts";

/** A schema as a document spells it, where any part may be a `$ref` to a shared one. */
export type WrittenSchema = Schema & { $ref?: string };

/** One kind in one version. */
export interface KindSchema {
  apiVersion: string;
  kind: string;
  schema: WrittenSchema;
  /** The key of `schema` among the shared ones, where it has one. */
  id?: string;
}

export interface Catalog {
  kinds: KindSchema[];
  /** What a `$ref` can point to, by the last part of its path. */
  shared: Map<string, WrittenSchema>;
}

interface GroupVersionKind {
  group: string;
  version: string;
  kind: string;
}

interface Document {
  paths?: Record<string, { patch?: { "x-kubernetes-group-version-kind"?: GroupVersionKind } }>;
  components?: { schemas?: Record<string, WrittenSchema & { "x-kubernetes-group-version-kind"?: GroupVersionKind[] }> };
}

/** The kinds that can be applied in a server's OpenAPI v3 documents. `get` fetches a path. */
export async function readCatalog(
  get: (path: string) => Promise<string>,
  wanted: (apiVersion: string) => boolean,
): Promise<Catalog> {
  const index = JSON.parse(await get("/openapi/v3")) as Document;
  const paths = Object.keys(index.paths ?? {}).filter((path) => {
    const apiVersion = /^(?:api\/([^/]+)|apis\/([^/]+\/[^/]+))$/.exec(path)?.slice(1).join("");
    return apiVersion !== undefined && wanted(apiVersion);
  });
  const documents = await Promise.all(
    paths.sort().map(async (path) => JSON.parse(await get(`/openapi/v3/${path}`)) as Document),
  );
  return {
    kinds: documents.flatMap(kindsIn),
    shared: new Map(documents.flatMap(({ components }) => Object.entries(components?.schemas ?? {}))),
  };
}

function kindsIn({ paths = {}, components }: Document): KindSchema[] {
  const key = ({ group, version, kind }: GroupVersionKind): string => `${group}/${version}/${kind}`;
  const patchable = new Set(
    Object.entries(paths).flatMap(([path, { patch }]) => {
      const served = patch?.["x-kubernetes-group-version-kind"];
      return served && path.endsWith("/{name}") ? [key(served)] : [];
    }),
  );
  return Object.entries(components?.schemas ?? {}).flatMap(([id, schema]) =>
    (schema["x-kubernetes-group-version-kind"] ?? [])
      .filter((served) => patchable.has(key(served)))
      .map(({ group, version, kind }) => ({ apiVersion: group ? `${group}/${version}` : version, kind, schema, id })),
  );
}
