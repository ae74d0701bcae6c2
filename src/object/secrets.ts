import { SECRET } from "./field-change.ts";
import { entries, isObject, type Json } from "./json.ts";
import { isWithin, type Path, valueAt, withValue } from "./path.ts";

/** What is secret in one object: where, and the values there, which the server may quote anywhere in a message. */
export interface Secrets {
  paths: Path[];
  values: string[];
}

/** Shorter text turns up by chance, and blanking it would give it away. */
const SHORTEST = 4;

export function secretsOf(paths: Path[], objects: (Json | undefined)[]): Secrets {
  const found = paths.flatMap((path) => objects.flatMap((object) => scalarsIn(valueAt(object, path))));
  const values = new Set(found.flatMap(spellings).filter((text) => text.length >= SHORTEST));
  return { paths, values: [...values].sort((a, b) => b.length - a.length) };
}

function scalarsIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(scalarsIn);
  if (isObject(value)) return entries(value).flatMap(([, child]) => scalarsIn(child));
  return value === undefined || value === null ? [] : [String(value)];
}

/** As it is, encoded, decoded, and quoted as Go and JSON quote it. */
function spellings(text: string): string[] {
  const decoded = /^[A-Za-z0-9+/\n]+=*\n?$/.test(text) ? [Buffer.from(text, "base64").toString()] : [];
  return [text, ...decoded].flatMap((plain) => [
    plain,
    plain.trim(),
    Buffer.from(plain).toString("base64"),
    JSON.stringify(plain).slice(1, -1),
  ]);
}

export function scrub(text: string, { values }: Secrets): string {
  return values.reduce((rest, value) => rest.replaceAll(value, SECRET), text);
}

/** The value that stands at `path` in its object, with each secret in it replaced. */
export function mask(value: Json, path: Path, secrets: Secrets): Json {
  if (secrets.paths.some((secret) => isWithin(path, secret))) return SECRET;
  // Tools keep copies of whole objects in annotations.
  if (path[1] === "annotations" && typeof value === "string" && scrub(value, secrets) !== value) return SECRET;
  const inside = secrets.paths.filter((secret) => isWithin(secret, path)).map((secret) => secret.slice(path.length));
  return inside.reduce((rest, at) => (valueAt(rest, at) === undefined ? rest : withValue(rest, at, SECRET)), value);
}
