/** What the shapes of a project file are built from. Each part explains a mistake in words that follow its path. */
import * as v from "valibot";
import { isObject } from "../../object/json.ts";
import { oneOf } from "./suggest.ts";

/** valibot takes a list for an object whose keys are numbers. */
const notAList = (message: string) => v.custom<unknown>((input) => !Array.isArray(input), message);

/** A mapping of known keys. */
export function mapping<Entries extends v.ObjectEntries>(entries: Entries) {
  const keys = Object.keys(entries).filter((key) => key !== "$schema");
  const wrongType = `must be a mapping, with keys among ${keys.join(", ")}.`;
  const explain = ({ expected, input }: v.StrictObjectIssue): string => {
    if (expected === "never") return `is not a known key. ${oneOf(String(input), keys)}`;
    return input === undefined ? "is missing. Add it." : wrongType;
  };
  return v.pipe(notAList(wrongType), v.strictObject(entries, explain));
}

/** valibot would leave these out without a word. */
const RESERVED = ["__proto__", "prototype", "constructor"];

/** A mapping whose keys are the user's. */
export function named<Value extends v.GenericSchema>(value: Value, message: string) {
  const reservedIn = (input: unknown) => RESERVED.find((key) => isObject(input) && Object.hasOwn(input, key));
  const hasUsableKeys = v.custom<unknown>(
    (input) => !Array.isArray(input) && !reservedIn(input),
    ({ input }) => (Array.isArray(input) ? message : `cannot have the name ${reservedIn(input)}. Choose another.`),
  );
  return v.pipe(hasUsableKeys, v.record(v.string(), value, message));
}

/** A key that may be left out. Editors show its description. */
export function optional<Value extends v.GenericSchema>(value: Value, description: string) {
  return v.optional(v.pipe(value, v.description(description)));
}

const EMPTY = "is empty. Give it a value, or leave it out.";

export const text = v.pipe(
  v.string(({ input }) =>
    input === null ? EMPTY : "must be text. Put it in quotes if it looks like a number or a boolean.",
  ),
  v.minLength(1, EMPTY),
);

export const flag = v.boolean("must be true or false.");
