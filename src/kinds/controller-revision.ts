import type { Kind } from "./kind.ts";

export const controllerRevision: Kind = {
  // The server keeps `data` as one value, unlike the free-form fields of a custom resource.
  amend: (schema) => ({
    ...schema,
    properties: { ...schema?.properties, data: { ...schema?.properties?.data, "x-kubernetes-map-type": "atomic" } },
  }),
};
