import { FAILSAFE_SCHEMA, loadAll } from "js-yaml";
import { isObject, type Json, listAt, own, textAt } from "../../src/object/json.ts";
import type { ObjectRef } from "../../src/object/manifest.ts";

/** The objects that manifests name; none where the text is not YAML. Leadline's own reader is under test, so not used. */
export function declaredIn(text: string): ObjectRef[] {
  return documentsOf(text).flatMap((document) => {
    const kind = textAt(document, "kind") ?? "";
    const items = kind.endsWith("List") && own(document, "items") ? listAt(document, "items") : [document];
    return items.flatMap((item) => {
      const field = (key: string) => textAt(item, `metadata.${key}`) ?? textAt(item, `metadata.<<.${key}`);
      const name = field("name");
      const ref = {
        apiVersion: textAt(item, "apiVersion") ?? textAt(document, "apiVersion") ?? "",
        kind: textAt(item, "kind") ?? kind.replace(/List$/, ""),
        namespace: field("namespace"),
      };
      return name === undefined ? [] : [{ ...ref, name }];
    });
  });
}

function documentsOf(text: string): Json[] {
  try {
    // With `json`, a key may be given twice.
    return loadAll(text, { schema: FAILSAFE_SCHEMA, json: true }).filter(isObject);
  } catch {
    return [];
  }
}
