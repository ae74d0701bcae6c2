/** What a project file may hold. schema/leadline.schema.json says the same to editors, and a test compares the two. */
import * as v from "valibot";
import { oneOf } from "./suggest.ts";

/** valibot takes a list for an object whose keys are numbers. */
const notAList = (message: string) => v.custom<unknown>((input) => !Array.isArray(input), message);

/** A mapping of known keys. */
function mapping<Entries extends v.ObjectEntries>(entries: Entries) {
  const keys = Object.keys(entries).filter((key) => key !== "$schema");
  const wrongType = `must be a mapping, with keys among ${keys.join(", ")}.`;
  const explain = ({ expected, input }: v.StrictObjectIssue): string => {
    if (expected === "never") return `is not a known key. ${oneOf(String(input), keys)}`;
    return input === undefined ? "is missing. Add it." : wrongType;
  };
  return v.pipe(notAList(wrongType), v.strictObject(entries, explain));
}

/** A mapping whose keys are the user's. */
function named<Value extends v.GenericSchema>(value: Value, message: string) {
  return v.pipe(notAList(message), v.record(v.string(), value, message));
}

const EMPTY = "is empty. Give it a value, or leave it out.";

const text = v.pipe(
  v.string(({ input }) =>
    input === null ? EMPTY : "must be text. Put it in quotes if it looks like a number or a boolean.",
  ),
  v.minLength(1, EMPTY),
);

const pair = v.pipe(v.string("must be text of the form key=value."), v.regex(/=/, "must be of the form key=value."));

const setting = v.union(
  [
    v.string(),
    v.pipe(v.number(), v.integer("has a fraction, which YAML may have respelled. Put it in quotes.")),
    v.boolean(),
    v.null(),
  ],
  "must be text, a whole number, a boolean or null. Write nested keys as a.b.c, or use a values file.",
);

const chart = mapping({
  chart: text,
  repo: v.optional(text),
  version: v.optional(text),
  release: v.optional(text),
  values: v.optional(v.union([text, v.array(text)], "must be a file or a list of files.")),
  set: v.optional(
    v.union([v.array(pair), named(setting, "must be a mapping.")], "must be a mapping of keys to values."),
  ),
});

const settings = {
  stack: v.optional(text),
  namespace: v.optional(text),
  context: v.optional(text),
  cluster: v.optional(text),
  sources: v.optional(
    v.array(
      v.union([text, chart], "must be a path, or a mapping with a chart."),
      "must be a list. Start each source with a dash.",
    ),
  ),
};

const environment = mapping(settings);

export const projectShape = mapping({
  $schema: v.optional(text),
  ...settings,
  environments: v.optional(named(v.nullable(environment), "must be a mapping of names to settings.")),
});

export type ProjectFile = v.InferOutput<typeof projectShape>;
export type ChartEntry = v.InferOutput<typeof chart>;
