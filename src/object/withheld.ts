/** Objects with their secret values taken out, for an inventory or a snapshot that people without those secrets may read. */
import { entries, isObject, type Json, own, textAt } from "./json.ts";
import type { Manifest } from "./manifest.ts";
import { type Path, pathsWhere, valueAt, withValue } from "./path.ts";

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

/** The paths, each cut short at a list whose entry it names by a value that `open` withholds. */
export function withoutWithheldNames(paths: readonly Path[], open: Manifest | undefined): Path[] {
  return paths.map((path) => {
    const end = path.findIndex((step, at) => isObject(step) && valueAt(open, path.slice(0, at + 1)) === undefined);
    return end < 0 ? path : path.slice(0, end);
  });
}

/** As `htpasswd`, `bcrypt` and `crypt` write them. */
const PASSWORD_HASH = /\$(?:2[abxy]\$\d\d|apr1|[156]|argon2\w+)\$[\w./+$=,]{20}|\{S?SHA\}[\w+/]{27}/;
const HASH_NAME = /checksum|hash|digest|md5|sha(?:1|256|512)/i;
/** These are hashes of something else, or are keyed. */
const OTHER_HASH_NAME = /^leadline\/|commit|git|image|(?:template|revision)-hash$/i;
const SECRET_NAME = /secret|passw|credential|token/i;

/**
 * The fields that may hold a hash of a secret value. Charts put one into an annotation, a label or a variable, to restart
 * pods. In a stack that has no secrets of its own, only one whose name speaks of a secret counts.
 */
export function checksumsIn(object: Json | undefined, hasSecrets = true): Path[] {
  return pathsWhere(object ?? null, (value, path) => {
    if (typeof value !== "string") return false;
    if (PASSWORD_HASH.test(value)) return true;
    const name = settingName(object, path);
    if (name === undefined || !(hasSecrets || SECRET_NAME.test(name))) return false;
    if (path.at(-2) === "annotations" && /^[\da-f]{32,}$/.test(value)) return true;
    return HASH_NAME.test(name) && !OTHER_HASH_NAME.test(name) && /[\da-f]{7}|^[\w+/]{20,}=$/i.test(value);
  });
}

/** The name of the annotation, the label or the environment variable whose value is at this path. */
function settingName(object: Json | undefined, path: Path): string | undefined {
  const [key, map] = [path.at(-1), path.at(-2)];
  if (key === "value" && path.at(-3) === "env") return textAt(valueAt(object, path.slice(0, -1)), "name");
  const isSetting = map === "annotations" || map === "labels" || map === "matchLabels";
  return isSetting && typeof key === "string" ? key : undefined;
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
