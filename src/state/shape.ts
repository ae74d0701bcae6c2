/** Whether what was unpacked is what the record's types say. Fields that a later release adds are let through. */
import { isObject, type Json, numberAt, own, textAt } from "../object/json.ts";
import { type AppliedObject, type Blob, RECORD_FORMAT, type StackRecord } from "./record.ts";

type Value = Json | undefined;

/** etcd would be full long before. */
const MOST_PARTS = 10_000;

export function isRecord(value: Value): value is Json & StackRecord {
  return (
    own(value, "formatVersion") === RECORD_FORMAT &&
    hasTexts(value, "key") &&
    isListOf(own(value, "entries"), (entry) => hasTexts(entry, "apiVersion", "kind", "name")) &&
    isListOf(own(value, "clusters"), (cluster) => hasTexts(cluster, "name") && isObject(own(cluster, "identity"))) &&
    isListOf(own(value, "outputs"), (output) => hasTexts(output, "name")) &&
    isListOf(own(value, "history"), isRevision)
  );
}

export function isBlob(value: Value): value is Json & Blob {
  const parts = numberAt(value, "parts") ?? 0;
  return hasTexts(value, "name") && Number.isInteger(parts) && parts > 0 && parts <= MOST_PARTS;
}

export function areAppliedObjects(value: Value): value is Json & AppliedObject[] {
  return isListOf(value, (one) => hasTexts(one, "manifest.apiVersion", "manifest.kind", "manifest.metadata.name"));
}

function isRevision(value: Json): boolean {
  const objects = own(value, "objects");
  return (
    Number.isInteger(own(value, "revision")) &&
    hasTexts(value, "status", "time", "by", "command") &&
    isObject(own(value, "counts")) &&
    ["commit", "message"].every((key) => own(value, key) === undefined || hasTexts(value, key)) &&
    isListOf(own(value, "charts") ?? [], (chart) => hasTexts(chart, "name", "release")) &&
    (objects === undefined || isBlob(objects))
  );
}

function hasTexts(value: Value, ...paths: string[]): boolean {
  return paths.every((path) => textAt(value, path) !== undefined);
}

function isListOf(value: Value, isItem: (item: Json) => boolean): boolean {
  return Array.isArray(value) && value.every(isItem);
}
