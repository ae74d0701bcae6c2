import { randomUUID } from "node:crypto";
import {
  DEFAULT_SCALAR_STYLE_RULES,
  DUMP_SCHEMA,
  defineScalarTag,
  dump,
  intYaml11Tag,
  SCALAR_STYLE,
  type ScalarStyleRule,
} from "js-yaml";
import { entries, isObject } from "../object/json.ts";
import { readPlain } from "./yaml/scalars.ts";

const integerTag = DUMP_SCHEMA.lookupScalarTag(intYaml11Tag.tagName) ?? intYaml11Tag;

/** Adds 64-bit integers, and has text quoted that only kubectl would take for a number, such as `0X1F`. */
const schema = DUMP_SCHEMA.withTags(
  defineScalarTag(integerTag.tagName, {
    ...integerTag,
    implicitFirstChars: "+-.0123456789".split(""),
    checkPattern: (text) => integerTag.checkPattern(text) || readPlain(text) !== text,
    identify: (value) => typeof value === "bigint" || Number.isFinite(value),
    represent: String,
  }),
);

/**
 * One YAML document, ending in a newline, that kubectl and `readManifests` read back to the same value. Text that
 * `mustQuote` picks is written on one line, in double quotes.
 */
export function toYaml(value: unknown, mustQuote?: (text: string) => boolean): string {
  const quote: ScalarStyleRule = (layout) => {
    if (mustQuote?.(layout.node.value)) layout.style = SCALAR_STYLE.DOUBLE_QUOTED;
  };
  const scalarStyleRules = [...Object.values(DEFAULT_SCALAR_STYLE_RULES), quote];
  const write = (whole: unknown): string =>
    dump(whole, { schema, lineWidth: -1, noRefs: true, skipInvalid: true, quoteStyle: "double", scalarStyleRules });
  try {
    return write(value);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return withLongTextsQuoted(value, write);
  }
}

const LONG_TEXT = 100_000;

/** js-yaml chooses a style with a regular expression that overflows the stack on a word of a few megabytes. */
function withLongTextsQuoted(value: unknown, write: (value: unknown) => string): string {
  const [token, texts] = [`text-${randomUUID()}-`, [] as string[]];
  function shorten(one: unknown): unknown {
    if (typeof one === "string") return one.length > LONG_TEXT ? token + (texts.push(one) - 1) : one;
    if (Array.isArray(one)) return one.map(shorten);
    return isObject(one) ? Object.fromEntries(entries(one).map(([key, child]) => [key, shorten(child)])) : one;
  }
  // JSON's strings are YAML's, but for the characters that YAML takes only when they are escaped.
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return write(shorten(value)).replace(new RegExp(`${token}(\\d+)`, "g"), (_, index: string) =>
    JSON.stringify(texts[Number(index)]).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped),
  );
}
