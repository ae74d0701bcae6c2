import { isObject, type Json } from "../../object/json.ts";
import type { KindSchema, WrittenSchema } from "./openapi.ts";

/** Where the interfaces of one namespace go, and how they name what lies outside it. */
export interface Namespace {
  /** The text of each interface, by its name. */
  interfaces: Map<string, string>;
  shared: Map<string, WrittenSchema>;
  /** The type of a shared structure, which it declares wherever that belongs. */
  nameShared(id: string): string;
  /** The type of a manifest's own `metadata`. */
  metadata: string;
  /** Built-in schemas give Go's zero value as the default of a field that has none. */
  zeroIsDefault: boolean;
}

/** The names that the generated code uses itself. */
const RESERVED = new Set(["Input", "List", "Dictionary", "Date"]);

export const pascalCase = (text: string): string =>
  text.replace(/(?:^|[^A-Za-z0-9]+)([A-Za-z0-9]?)/g, (_, first: string) => first.toUpperCase());

/** Declares the interface of a kind, and gives its name. */
export function declareKind({ apiVersion, kind, schema }: KindSchema, into: Namespace): string {
  const { apiVersion: _version, kind: _kind, metadata: _metadata, ...properties } = schema.properties ?? {};
  const head = [
    `apiVersion: ${JSON.stringify(apiVersion)};`,
    `kind: ${JSON.stringify(kind)};`,
    `/** The object's name, namespace, labels and annotations. */`,
    `metadata: ${into.metadata};`,
  ];
  const open = !schema.properties || schema["x-kubernetes-preserve-unknown-fields"];
  const body = { ...schema, properties, "x-kubernetes-preserve-unknown-fields": open };
  return declareInterface(freeName(pascalCase(kind), into), body, into, head);
}

/** A name that no interface of the namespace has. */
export function freeName(wanted: string, { interfaces }: Namespace): string {
  let name = wanted;
  for (let count = 2; interfaces.has(name) || RESERVED.has(name); count++) name = `${wanted}${count}`;
  return name;
}

export function declareInterface(name: string, schema: WrittenSchema, into: Namespace, head: string[] = []): string {
  // The name is taken first, since a structure may contain itself.
  into.interfaces.set(name, "");
  const embedded = schema["x-kubernetes-embedded-resource"];
  const properties: Record<string, WrittenSchema> = {
    ...(embedded && EMBEDDED),
    ...schema.properties,
    ...(embedded && { metadata: EMBEDDED.metadata }),
  };
  const needed = [schema.required ?? [], embedded ? ["apiVersion", "kind"] : []].flat();
  const fields = Object.entries(properties).flatMap(([key, field]) => {
    const required = needed.includes(key) && !hasDefault(field, into);
    const type = inputOf(typeOf(field, name + pascalCase(key), into));
    const spelled = /^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key);
    return [...comment(field.description), required ? `${spelled}: ${type};` : `${spelled}?: ${orUndefined(type)};`];
  });
  const open = schema["x-kubernetes-preserve-unknown-fields"] || schema.additionalProperties;
  const members = [...head, ...fields, ...(open ? ["[field: string]: unknown;"] : [])];
  into.interfaces.set(name, [...comment(schema.description), ...block(`export interface ${name}`, members)].join("\n"));
  return name;
}

const EMBEDDED = { apiVersion: { type: "string" }, kind: { type: "string" }, metadata: { type: "object" } };

function isStructure(schema: WrittenSchema): boolean {
  return Object.keys(schema.properties ?? {}).length > 0;
}

/** The server fills in a default before it asks for a required field. */
function hasDefault({ default: value }: WrittenSchema, { zeroIsDefault }: Namespace): boolean {
  if (value === undefined) return false;
  return zeroIsDefault || (isObject(value) ? Object.keys(value).length > 0 : Boolean(value));
}

const inputOf = (type: string): string => (type === "unknown" ? type : `Input<${type}>`);
// Spelled out for `exactOptionalPropertyTypes`, since an undefined field is simply left out.
const orUndefined = (type: string): string => (type === "unknown" ? type : `${type} | undefined`);

/** `name` is for the interface that the schema needs, if it does: a named type keeps a compile error short. */
function typeOf(schema: WrittenSchema, name: string, into: Namespace): string {
  const type = plainTypeOf(schema, name, into);
  return schema.nullable && type !== "unknown" && !type.endsWith("| null") ? `${type} | null` : type;
}

function plainTypeOf(schema: WrittenSchema, name: string, into: Namespace): string {
  const [wrapped]: WrittenSchema[] = schema.allOf ?? [];
  const id = (schema.$ref ?? wrapped?.$ref)?.split("/").at(-1);
  if (id !== undefined) {
    const target = into.shared.get(id) ?? {};
    return isStructure(target) ? into.nameShared(id) : typeOf(target, name, into);
  }
  const choices = Array.isArray(schema.enum) ? schema.enum : [];
  if (choices.length > 0 && choices.every(isLiteral))
    return choices.map((choice) => JSON.stringify(choice)).join(" | ");
  const either = schema.type ? undefined : (schema.oneOf ?? schema.anyOf);
  if (schema["x-kubernetes-int-or-string"] || (either?.length && either.every(isNumberOrText)))
    return "number | string";
  switch (schema.type ?? (isStructure(schema) && "object")) {
    case "string":
      // Go writes an unset time as null, and exported manifests keep it.
      return schema.format === "date-time" ? "string | Date | null" : "string";
    case "integer":
    case "number":
      return "number";
    case "boolean":
      return "boolean";
    case "array":
      return `List<${typeOf(schema.items ?? {}, name, into)}>`;
    case "object": {
      if (isStructure(schema)) return declareInterface(freeName(name, into), schema, into);
      const values = typeof schema.additionalProperties === "object" ? schema.additionalProperties : {};
      return `Dictionary<${typeOf(values, name, into)}>`;
    }
    default:
      return "unknown";
  }
}

const isLiteral = (value: Json): boolean => value === null || ["string", "number", "boolean"].includes(typeof value);
const isNumberOrText = ({ type = "" }: WrittenSchema): boolean => ["string", "integer", "number"].includes(type);

function comment(description: unknown): string[] {
  if (typeof description !== "string" || description.trim() === "") return [];
  const lines = description
    .trim()
    .replaceAll("*/", "*\\/")
    .split(/\r\n|[\r\n\u2028\u2029]/);
  return lines.length === 1 ? [`/** ${lines[0]} */`] : ["/**", ...lines.map((line) => ` * ${line}`.trimEnd()), " */"];
}

export function block(opening: string, members: string[]): string[] {
  return [`${opening} {`, ...members.flatMap((member) => member.split("\n")).map((line) => `  ${line}`), "}"];
}
