import { entries, isObject, type Json, parseJson, stringifyJson } from "../../object/json.ts";
import type { Path } from "../../object/path.ts";
import { stepName } from "./path.ts";
import { phrase } from "./phrases.ts";
import { scalar } from "./scalar.ts";

const LONGEST_STRUCTURE = 72;
const LONG_JSON = 100;

/** The value on one line, or nothing if it reads better as a block, as a YAML block of one long line does too. */
export function inline(path: Path, value: Json): string | undefined {
  if (typeof value === "string") return isMultiline(value) || /^.{24,}\n$/.test(value) ? undefined : scalar(value);
  const said = phrase(path, value);
  if (said !== undefined) return said;
  const text = flow(value, 2);
  return text !== undefined && text.length <= LONGEST_STRUCTURE ? text : undefined;
}

function isMultiline(text: string): boolean {
  return text.trimEnd().includes("\n");
}

function flow(value: Json, depth: number): string | undefined {
  if (typeof value === "string" && /[,{}[\]]|: /.test(value)) return stringifyJson(value);
  if (typeof value !== "object" || value === null) return scalar(value);
  const items = Array.isArray(value) ? value.map((item) => ["", item] as const) : entries(value);
  if (items.length === 0) return Array.isArray(value) ? "[]" : "{}";
  if (depth === 0) return undefined;
  const parts: string[] = [];
  for (const [key, item] of items) {
    const text = flow(item, depth - 1);
    if (text === undefined) return undefined;
    parts.push(Array.isArray(value) ? text : `${stepName(key)}: ${text}`);
  }
  return Array.isArray(value) ? `[${parts.join(", ")}]` : `{ ${parts.join(", ")} }`;
}

/** The value as lines, much as YAML would have it. A list of one-line entries goes without dashes, which read as removals. */
export function block(path: Path, value: Json): string[] {
  if (typeof value === "string") return value.split("\n");
  const items = Array.isArray(value) ? value.map((item, index) => inline([...path, index], item)) : [];
  return items.length > 0 && items.every((item) => item !== undefined) ? items : nested(path, value);
}

function nested(path: Path, value: Json): string[] {
  if (typeof value === "string") return value.replace(/\n$/, "").split("\n");
  if (Array.isArray(value) && value.length > 0) {
    return value.flatMap((item, index) => {
      const short = inline([...path, index], item);
      const lines = short !== undefined ? [short] : [...textSign(item), ...nested([...path, index], item)];
      return lines.map((line, at) => `${at === 0 ? "•" : " "} ${line}`);
    });
  }
  if (!isObject(value) || entries(value).length === 0) return [scalar(value)];
  return entries(value).flatMap(([key, item]) => {
    const short = inline([...path, key], item);
    if (short !== undefined) return [`${stepName(key)}: ${short}`];
    return [
      [`${stepName(key)}:`, ...textSign(item)].join(" "),
      ...nested([...path, key], item).map((line) => `  ${line}`),
    ];
  });
}

function textSign(value: Json): string[] {
  return typeof value === "string" ? [value.endsWith("\n") ? "|" : "|-"] : [];
}

/** Long JSON on one line, spread over many so that it can be compared by line. */
export function spreadJson(value: Json): string | undefined {
  if (typeof value !== "string" || value.length < LONG_JSON || isMultiline(value) || !/^\s*[[{]/.test(value))
    return undefined;
  try {
    const spread = stringifyJson(parseJson(value), 2);
    // Indentation grows with depth, so deep nesting would multiply the text.
    return spread.length <= value.length * 20 ? spread : undefined;
  } catch {
    return undefined;
  }
}
