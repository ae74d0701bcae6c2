import { dig, entries, isObject, type Json, type JsonObject, listAt, own, textAt } from "../object/json.ts";
import type { Schema } from "../object/schema.ts";

/** The schemas of one OpenAPI v3 document, resolved as they are asked for. */
export interface OpenApi {
  /** Each kind, with the name of its definition. */
  kinds: { apiVersion: string; kind: string; name: string }[];
  /** By a name such as `io.k8s.api.core.v1.PodSpec`. */
  definition(name: string): Schema | undefined;
  /** The name of the definition that a schema is, or refers to. */
  nameOf(schema: Schema): string | undefined;
}

const SCALAR = /\.(resource\.Quantity|intstr\.IntOrString)$/;
const FREE_FORM = /\.(runtime\.RawExtension|meta\.v1\.FieldsV1|apiextensions\.v1\.JSON(SchemaPropsOr\w+)?)$/;

/** Resolves references. What stands beside one, such as a default or a description, wins over what it points to. */
export function resolveOpenApi(document: Json): OpenApi {
  const definitions = dig(document, "components.schemas");
  const resolved = new Map<string, Schema>();
  const names = new WeakMap<Schema, string>();
  // A definition may be referred to while it is being resolved, so references are filled in last.
  const unfilled: (() => void)[] = [];

  function define(name: string): Schema | undefined {
    const raw = own(definitions, name);
    if (resolved.has(name) || !isObject(raw)) return resolved.get(name);
    const schema: Schema = {};
    resolved.set(name, schema);
    names.set(schema, name);
    return Object.assign(schema, special(name, raw) ?? mapChildren(raw, resolve));
  }
  function resolve(raw: JsonObject): Schema {
    const { $ref, allOf, ...beside } = raw;
    const wrapped = Array.isArray(allOf) && allOf.length === 1 ? textAt(allOf[0], "$ref") : undefined;
    const name = (typeof $ref === "string" ? $ref : wrapped)?.split("/").pop();
    if (name === undefined) return mapChildren(raw, resolve);
    const target = define(name) ?? {};
    if (Object.keys(beside).length === 0) return target;
    const schema: Schema = {};
    names.set(schema, name);
    unfilled.push(() => Object.assign(schema, target, mapChildren(beside, resolve)));
    return schema;
  }

  return {
    kinds: entries(definitions).flatMap(([name, raw]) =>
      listAt(raw, "x-kubernetes-group-version-kind").map((entry) => ({
        apiVersion: [textAt(entry, "group"), textAt(entry, "version")].filter(Boolean).join("/"),
        kind: textAt(entry, "kind") ?? "",
        name,
      })),
    ),
    definition(name) {
      const schema = define(name);
      while (unfilled.length > 0) unfilled.pop()?.();
      return schema;
    },
    nameOf: (schema) => names.get(schema),
  };
}

/** Types that Go reads in its own way, which their published schemas do not say. */
function special(name: string, raw: JsonObject): Schema | undefined {
  const description = textAt(raw, "description");
  const described = description ? { description } : {};
  if (FREE_FORM.test(name)) return { ...described, "x-kubernetes-preserve-unknown-fields": true };
  if (!SCALAR.test(name)) return undefined;
  const format = name.endsWith("Quantity") ? "quantity" : "int-or-string";
  return { ...described, format, "x-kubernetes-int-or-string": true };
}

/** Just the schemas of a document, without their descriptions: a tenth of its size. */
export function withoutDescriptions(document: Json): JsonObject {
  function strip(raw: JsonObject): JsonObject {
    const { description: _, ...rest } = raw;
    return mapChildren(rest, strip);
  }
  return { components: { schemas: mapValues(dig(document, "components.schemas"), strip) } };
}

/** A copy with each schema inside it changed. Defaults and property names are data, whatever they are called. */
function mapChildren(raw: JsonObject, change: (child: JsonObject) => object): JsonObject {
  const copy: Record<string, unknown> = { ...raw };
  if (raw.properties) copy.properties = mapValues(raw.properties, change);
  for (const key of ["items", "additionalProperties", "not", "allOf", "anyOf", "oneOf"]) {
    const child = raw[key];
    if (isObject(child)) copy[key] = change(child);
    else if (Array.isArray(child)) copy[key] = child.filter(isObject).map((item) => change(item));
  }
  return copy as JsonObject;
}

function mapValues(schemas: Json | undefined, change: (child: JsonObject) => object): JsonObject {
  return Object.fromEntries(
    entries(schemas).map(([key, child]) => [key, isObject(child) ? change(child) : {}]),
  ) as JsonObject;
}
