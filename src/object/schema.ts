import { canonical, isObject, type Json, type JsonObject, own, setOwn } from "./json.ts";
import { childAt, type Path } from "./path.ts";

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

export function schemaAt(schema: Schema | undefined, path: Path): Schema | undefined {
  return path.reduce((parent, step) => (typeof step === "string" ? fieldSchema(parent, step) : parent?.items), schema);
}

/** The fields that name a list's entries: `[""]` for a set of values, and nothing for a list that is one value. */
export function listKeys(schema: Schema | undefined): string[] | undefined {
  const merges = schema?.["x-kubernetes-patch-strategy"]?.includes("merge");
  const mergeKey = schema?.["x-kubernetes-patch-merge-key"];
  const type = schema?.["x-kubernetes-list-type"] ?? (merges ? (mergeKey ? "map" : "set") : "atomic");
  if (type === "atomic") return undefined;
  return type === "set" ? [""] : (schema?.["x-kubernetes-list-map-keys"] ?? [mergeKey ?? "name"]);
}

/** The step that names one entry of a list with these keys. */
export function entryStep(entry: Json, keys: string[]): JsonObject {
  const step: JsonObject = {};
  for (const key of keys) setOwn(step, key, key === "" ? entry : (own(entry, key) ?? ""));
  return step;
}

/** Text that two entries of a list share exactly when these keys name them alike. */
export function entryId(entry: Json, keys: string[]): string {
  let id = "";
  for (const key of keys) id += (id && ",") + canonical(key === "" ? entry : (own(entry, key) ?? ""));
  return id;
}

/** Whether a value is owned and replaced as a whole, instead of field by field or entry by entry. */
export function isAtomic(value: Json | undefined, schema: Schema | undefined): boolean {
  if (Array.isArray(value)) return listKeys(schema) === undefined;
  return !isObject(value) || schema?.["x-kubernetes-map-type"] === "atomic";
}

/** The same place with list entries named by identity, so that it can be found in another copy of the object. */
export function byIdentity(value: Json | undefined, schema: Schema | undefined, [step, ...rest]: Path): Path {
  if (step === undefined) return [];
  const child = childAt(value, step);
  const keys = listKeys(schema) ?? (typeof own(child, "name") === "string" ? ["name"] : undefined);
  const named = typeof step === "number" && keys && child !== undefined ? entryStep(child, keys) : step;
  return [named, ...byIdentity(child, schemaAt(schema, [step]), rest)];
}
