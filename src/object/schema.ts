import type { Json } from "./json.ts";

/** An OpenAPI v3 schema as Kubernetes publishes it, with every reference resolved. It may contain itself. */
export interface Schema {
  type?: string;
  format?: string;
  description?: string;
  default?: Json;
  nullable?: boolean;
  enum?: Json[];
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  oneOf?: Schema[];
  anyOf?: Schema[];
  allOf?: Schema[];
  not?: Schema;
  pattern?: string;
  minimum?: number | bigint;
  maximum?: number | bigint;
  exclusiveMinimum?: boolean;
  exclusiveMaximum?: boolean;
  multipleOf?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  minProperties?: number;
  maxProperties?: number;
  "x-kubernetes-list-type"?: "atomic" | "set" | "map";
  "x-kubernetes-list-map-keys"?: string[];
  "x-kubernetes-map-type"?: "atomic" | "granular";
  "x-kubernetes-patch-merge-key"?: string;
  "x-kubernetes-patch-strategy"?: string;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
  "x-kubernetes-embedded-resource"?: boolean;
  "x-kubernetes-int-or-string"?: boolean;
}

/** The schema of a named field of a structure. A map's values have none: see `fieldSchema`. */
export function propertySchema(schema: Schema | undefined, key: string): Schema | undefined {
  return schema?.properties && Object.hasOwn(schema.properties, key) ? schema.properties[key] : undefined;
}

/** The schema of whatever an object holds under a key. */
export function fieldSchema(schema: Schema | undefined, key: string): Schema | undefined {
  const values = schema?.additionalProperties;
  return propertySchema(schema, key) ?? (typeof values === "object" ? values : undefined);
}
