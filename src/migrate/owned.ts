import { withoutServerFields } from "../object/content.ts";
import { type FieldSet, parseFields, subset, union } from "../object/field-set.ts";
import { isObject, type Json, type JsonObject, own } from "../object/json.ts";
import type { ManagedFields, Manifest } from "../object/manifest.ts";
import { entryStep, fieldSchema, isAtomic, listKeys, type Schema } from "../object/schema.ts";
import { mapFields } from "./tree.ts";

export function fieldsOwnedBy(managers: ManagedFields[]): FieldSet {
  return union(managers.map(({ fieldsV1 }) => parseFields(fieldsV1)));
}

/** A live object cut down to its name and the given fields. One that tracks no managers is taken whole. */
export function ownedPart(live: Manifest, fields: FieldSet, schema: Schema | undefined): Manifest {
  const whole = withoutServerFields(live);
  if (!live.metadata.managedFields?.length) return whole;
  const part = within(whole, fields, schema) as JsonObject;
  const { apiVersion, kind, metadata } = live;
  const { name, namespace } = metadata;
  const others = mapFields(own(part, "metadata"), (value) => value);
  return { apiVersion, kind, ...part, metadata: { name, ...(namespace && { namespace }), ...others } };
}

function within(value: Json, fields: FieldSet, schema: Schema | undefined): Json {
  if (isAtomic(value, schema)) return value;
  if (!Array.isArray(value)) {
    return mapFields(value, (child, key) => {
      const below = subset(fields, [key]);
      // Nobody owns a required field that holds its zero value.
      if (!below && !child && schema?.required?.includes(key)) return child;
      return below && within(child, below, fieldSchema(schema, key));
    });
  }
  return value.flatMap((entry) => {
    const step = entryStep(entry, listKeys(schema) ?? []);
    const below = subset(fields, [step]);
    if (!below) return [];
    // Entries that share a key are owned without their fields being listed.
    if (!isObject(entry) || below.children.size === 0) return [entry];
    const keys = mapFields(entry, (value, key) => (key in step ? value : undefined));
    return [{ ...keys, ...(within(entry, below, schema?.items) as JsonObject) }];
  });
}
