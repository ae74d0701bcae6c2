import { integer, isObject, type Json } from "../../object/json.ts";
import { fieldSchema, type Schema } from "../../object/schema.ts";
import { mapFields } from "../tree.ts";

/** Terraform converts freely between text, numbers and flags. This gives each value the type of its field. */
export function coerce(value: Json, schema: Schema | undefined): Json {
  if (Array.isArray(value)) return value.map((item) => coerce(item, schema?.items));
  if (isObject(value)) return mapFields(value, (item, key) => coerce(item, fieldSchema(schema, key)));
  if (value === null || !schema) return value;
  const { type, format } = schema;
  const text = String(value);
  if (type === "integer" || format === "int-or-string" || schema["x-kubernetes-int-or-string"]) {
    return /^-?\d+$/.test(text) ? integer(BigInt(text)) : value;
  }
  if (type === "number" && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  if (type === "boolean" && (text === "true" || text === "false")) return text === "true";
  return type === "string" ? text : value;
}
