import { SECRET } from "./field-change.ts";
import { entries, isObject, type Json } from "./json.ts";
import { isWithin, type Path, valueAt, withValue } from "./path.ts";
import { encodingsOf } from "./secret-search.ts";

/** What is secret in one object. */
export interface Secrets {
  paths: Path[];
  /** The values there in every spelling, since the server may quote them anywhere in a message. */
  values: string[];
  /** Those of the paths that hold a derived value. Unlike a Secret's own data, it may move between plans. */
  derived: Path[];
}

/** Shorter text turns up by chance, and blanking it would give it away. */
const SHORTEST = 4;

const OPEN_FIELDS = new Set(["apiVersion", "kind", "metadata", "type", "immutable"]);

const NO_SECRETS: Secrets = { paths: [], derived: [], values: [] };

/** `fields` are maps whose entries are all secret. */
export function secretsOf(fields: string[], derived: Path[], objects: (Json | undefined)[]): Secrets {
  if (fields.length === 0 && derived.length === 0) return NO_SECRETS;
  const within = (field: string, map: Json | undefined): Path[] =>
    isObject(map) ? Object.keys(map).map((key) => [field, key]) : map === undefined || map === null ? [] : [[field]];
  // A misspelt `stringData` is as secret as the real one.
  const hidden = (object: Json | undefined): Path[] =>
    entries(object).flatMap(([field, value]) =>
      fields.includes(field) ? within(field, value) : OPEN_FIELDS.has(field) ? [] : [[field]],
    );
  const paths = [...derived, ...(fields.length > 0 ? objects.flatMap(hidden) : [])];
  let values: string[] | undefined;
  return {
    paths,
    derived,
    get values() {
      if (values) return values;
      const found = new Set(paths.flatMap((path) => objects.flatMap((object) => scalarsIn(valueAt(object, path)))));
      const texts = [...found].flatMap(withDecoded).flatMap((plain) => [plain, ...encodingsOf(plain)]);
      const spelled = new Set(texts.filter((text) => text.length >= SHORTEST));
      return (values = [...spelled].sort((a, b) => b.length - a.length));
    },
  };
}

function scalarsIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(scalarsIn);
  if (isObject(value)) return entries(value).flatMap(([, child]) => scalarsIn(child));
  return value === undefined || value === null ? [] : [String(value)];
}

/** The text and, if it is base64, what it stands for. */
function withDecoded(text: string): string[] {
  return /^[A-Za-z0-9+/\n]+=*\n?$/.test(text) ? [text, Buffer.from(text, "base64").toString()] : [text];
}

export function scrub(text: string, { values }: Secrets): string {
  return values.reduce((rest, value) => rest.replaceAll(value, SECRET), text);
}

/** The value that stands at `path` in its object, with each secret in it replaced. */
export function mask(value: Json, path: Path, secrets: Secrets): Json {
  if (isChecksumOfSecret(value, path)) return SECRET;
  if (secrets.paths.length === 0) return value;
  if (secrets.paths.some((secret) => isWithin(path, secret))) return SECRET;
  const inside = secrets.paths.filter((secret) => isWithin(secret, path)).map((secret) => secret.slice(path.length));
  const masked = inside.reduce(
    (rest, at) => (valueAt(rest, at) === undefined ? rest : withValue(rest, at, SECRET)),
    value,
  );
  if (path[1] !== "annotations") return secrets.derived.length > 0 ? blank(masked, secrets) : masked;
  // Tools keep copies of whole objects in annotations, as JSON or encoded, and with older values too.
  return typeof masked === "string" && (masked.includes("{") || masked.length > 120) ? SECRET : blank(masked, secrets);
}

/** Charts put a plain hash of a Secret in an annotation, to restart pods. Guesses could be tried against that. */
function isChecksumOfSecret(value: Json, path: Path): boolean {
  const [map, key] = path.slice(-2);
  const isNamed = map === "annotations" && typeof key === "string" && /secret|credential|password|token/i.test(key);
  return isNamed && typeof value === "string" && /^[\da-f]{32,}$/.test(value);
}

function blank(value: Json, secrets: Secrets): Json {
  if (Array.isArray(value)) return value.map((entry) => blank(entry, secrets));
  if (isObject(value)) return Object.fromEntries(entries(value).map(([key, child]) => [key, blank(child, secrets)]));
  return typeof value === "string" && scrub(value, secrets) !== value ? SECRET : value;
}
