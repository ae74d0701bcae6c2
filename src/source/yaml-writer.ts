import { DUMP_SCHEMA, defineScalarTag, dump, intYaml11Tag } from "js-yaml";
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

/** One YAML document, ending in a newline, that kubectl and `readManifests` read back to the same value. */
export function toYaml(value: unknown): string {
  return dump(value, { schema, lineWidth: -1, noRefs: true, skipInvalid: true, quoteStyle: "double" });
}
