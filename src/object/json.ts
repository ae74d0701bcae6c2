import { hash } from "node:crypto";
import { keptIn } from "./lazy.ts";

/** JSON as Kubernetes means it: an integer that a double cannot hold exactly is a `bigint`, and no other is. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Reads a key that came from outside, which may be `constructor` or `__proto__`. */
export function own(value: Json | undefined, key: string): Json | undefined {
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** Writes a key that came from outside, which may be `__proto__`. */
export function setOwn(object: JsonObject, key: string, value: Json): void {
  if (key !== "__proto__") object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export function entries(value: Json | undefined): [string, Json][] {
  const found: [string, Json][] = [];
  if (!isObject(value)) return found;
  for (const key of Object.keys(value)) {
    const child = value[key];
    if (child !== undefined) found.push([key, child]);
  }
  return found;
}

/** The paths are written in the code, so there are few. */
const splitPaths = new Map<string, string[]>();

/** The value under a dotted path of plain keys, such as `spec.template.spec`. */
export function dig(value: Json | undefined, path: string): Json | undefined {
  for (const key of keptIn(splitPaths, path, () => path.split("."))) value = own(value, key);
  return value;
}

export function textAt(value: Json | undefined, path: string): string | undefined {
  const found = dig(value, path);
  return typeof found === "string" ? found : undefined;
}

export function numberAt(value: Json | undefined, path: string): number | undefined {
  const found = dig(value, path);
  return typeof found === "number" ? found : undefined;
}

export function listAt(value: Json | undefined, path: string): Json[] {
  const found = dig(value, path);
  return Array.isArray(found) ? found : [];
}

export function textsAt(value: Json | undefined, path: string): string[] {
  return listAt(value, path).filter((item) => typeof item === "string");
}

export function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  let unmatched = 0;
  for (const key in a) {
    if (a[key] === undefined) continue;
    if (!Object.hasOwn(b, key) || !equal(a[key], b[key])) return false;
    unmatched--;
  }
  for (const key in b) if (b[key] !== undefined) unmatched++;
  return unmatched === 0;
}

/** An integer in its one spelling as `Json`. */
export function integer(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

// Node 20's JSON can neither read nor write a long integer, so one travels as a string with this prefix.
const LONG = `long-${Math.random().toString(36).slice(2)}:`;
const MAY_HOLD_LONG = /[:,[]\s*-?\d{16}|^\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `JSON.parse` that keeps every digit of a 64-bit integer. */
export function parseJson(text: string): Json {
  if (!MAY_HOLD_LONG.test(text)) return JSON.parse(text) as Json;
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?[1-9]\d{15,19}$/.test(token) ? `"${LONG}${token}"` : token,
  );
  if (marked.length === text.length) return JSON.parse(text) as Json;
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(LONG) ? integer(BigInt(value.slice(LONG.length))) : value,
  ) as Json;
}

/** Nothing for text that is not JSON. */
export function jsonIn(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** `JSON.stringify` that writes a `bigint` as a number. */
export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch {
    const mark = (_: string, item: unknown): unknown => (typeof item === "bigint" ? `${LONG}${item}` : item);
    return JSON.stringify(value, mark, indent).replace(new RegExp(`"${LONG}(-?\\d+)"`, "g"), "$1");
  }
}

/** Text that is the same for equal values, whatever the order of their keys. */
export function canonical(value: Json | undefined): string {
  if (typeof value === "string") return quoted(value);
  if (typeof value !== "object" || value === null) return String(value);
  let text = "";
  if (Array.isArray(value)) {
    for (const item of value) text += (text && ",") + canonical(item);
    return `[${text}]`;
  }
  for (const key of Object.keys(value).sort()) {
    if (value[key] !== undefined) text += `${text && ","}${quoted(key)}:${canonical(value[key])}`;
  }
  return `{${text}}`;
}

/** Most text needs no escapes, and telling that costs less than `JSON.stringify`. */
function quoted(text: string): string {
  return /^[ !#-[\]-~]*$/.test(text) ? `"${text}"` : JSON.stringify(text);
}

export function digest(value: Json | undefined): string {
  return digestText(canonical(value));
}

export function digestText(text: string): string {
  return hash("sha256", text, "base64url").slice(0, 22);
}
