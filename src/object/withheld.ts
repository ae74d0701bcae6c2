/** Objects with their secret values taken out, for an inventory or a snapshot that people without those secrets may read. */
import { entries, isObject, type Json, own } from "./json.ts";
import type { Manifest } from "./manifest.ts";
import { type Path, valueAt, withValue } from "./path.ts";

/** Stands where a value was. It is valid base64 too, so an API server can still read the object. */
export const WITHHELD = "LeadlineWithheld";

export function withheldAt<T extends Json>(object: T, paths: readonly Path[]): T {
  return paths.reduce(
    (rest, path) => (valueAt(rest, path) === undefined ? rest : withValue(rest, path, blank(valueAt(rest, path)))),
    object,
  );
}

/** A number or a flag has no stand-in of its type, and goes. */
function blank(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map(blank).filter((entry) => entry !== undefined);
  if (isObject(value)) return Object.fromEntries(entries(value).map(([key, child]) => [key, blank(child)]));
  return typeof value === "string" ? WITHHELD : undefined;
}

/** The places in `manifest` for which `other` has a withheld value. List entries are matched by name where they have one. */
export function pathsWithheldIn(other: Json | undefined, manifest: Json | undefined, path: Path = []): Path[] {
  if (other === WITHHELD) return manifest === undefined ? [] : [path];
  if (!Array.isArray(other) || !Array.isArray(manifest))
    return entries(other).flatMap(([key, child]) => pathsWithheldIn(child, own(manifest, key), [...path, key]));
  return manifest.flatMap((entry, index) => {
    const name = own(entry, "name");
    const match = name === undefined ? other[index] : other.find((one) => own(one, "name") === name);
    return pathsWithheldIn(match, entry, [...path, index]);
  });
}

/** The annotations, at any depth, that hold what looks like a hash. Charts put one of a Secret there to restart pods. */
export function checksumsIn(value: Json | undefined, path: Path = []): Path[] {
  if (typeof value === "string") return path.at(-2) === "annotations" && /^[\da-f]{32,}$/.test(value) ? [path] : [];
  return entries(value).flatMap(([key, child]) => checksumsIn(child, [...path, key]));
}

/** What tools act on. Any other annotation of a Secret may hold a copy of its data. */
const OPEN_ANNOTATION = /^(?:leadline|(?:meta\.)?helm\.sh)\//;

/** A Secret with only its names: those of its keys too. */
export function withoutSecretValues({
  apiVersion,
  kind,
  metadata,
  type,
  immutable,
  data,
  stringData,
}: Manifest): Manifest {
  const keys = [...entries(data), ...entries(stringData)].map(([key]) => [key, WITHHELD] as const);
  const closed = Object.keys(metadata.annotations ?? {}).filter((key) => !OPEN_ANNOTATION.test(key));
  const secret = {
    apiVersion,
    kind,
    metadata,
    type,
    immutable,
    ...(keys.length > 0 && { data: Object.fromEntries(keys) }),
  };
  return withheldAt(
    secret,
    closed.map((key) => ["metadata", "annotations", key]),
  );
}
