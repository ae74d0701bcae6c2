/** What one entry of a project file's `sources` may hold. */
import * as v from "valibot";
import { flag, mapping, named, optional, text } from "../project/shape-parts.ts";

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
  chart: v.pipe(
    text,
    v.description("A folder, an archive, repository/name, an oci:// or https:// URL, or a name in repo."),
  ),
  repo: optional(text, "The URL of the chart's repository."),
  version: optional(text, "The version, or a range, of a chart from a repository or a registry."),
  release: optional(text, "The release's name. The default is the stack's."),
  values: optional(
    v.union([text, v.array(text)], "must be a file or a list of files."),
    "Files of values, from this file's folder. A later one overrides an earlier one.",
  ),
  set: optional(
    v.union([v.array(pair), named(setting, "must be a mapping.")], "must be a mapping of keys to values."),
    "Single values, over the files: a mapping of dotted keys, or a list of key=value as for helm --set.",
  ),
  skipCrds: optional(flag, "Whether to leave out the chart's crds/ folder."),
  dropUnknownFields: optional(flag, "Whether to leave out the fields that the cluster does not know, with a warning."),
});

export const source = v.union(
  [
    v.pipe(text, v.description("A file, folder, Kustomize folder, chart or program, from this file's folder.")),
    v.pipe(chart, v.description("A Helm chart with its options.")),
  ],
  "must be a path, or a mapping with a chart.",
);

export type SourceEntry = v.InferOutput<typeof source>;
export type ChartEntry = v.InferOutput<typeof chart>;
