/** What one entry of a project file's `sources` may hold. */
import * as v from "valibot";
import { isObject } from "../../object/json.ts";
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

export const values = optional(
  v.union([text, v.array(text)], "must be a file or a list of files."),
  "Files of values, from this file's folder. A later one overrides an earlier one.",
);

export const set = optional(
  v.union([v.array(pair), named(setting, "must be a mapping.")], "must be a mapping of keys to values."),
  "Single values, over the files: a mapping of dotted keys, or a list of key=value as for helm --set.",
);

const target = mapping({
  group: v.optional(v.string("must be text.")),
  version: v.optional(text),
  kind: v.optional(text),
  name: optional(text, "A name, or a regular expression for whole names."),
  namespace: optional(text, "The namespace as the manifest spells it."),
  labelSelector: optional(text, "As for kubectl --selector."),
  annotationSelector: optional(text, "The same, for annotations."),
});

export const patch = v.pipe(
  mapping({
    patch: optional(v.string("must be text. Write patch: | and indent it below."), "A strategic merge or JSON patch."),
    path: optional(text, "A file that holds the patch, from this file's folder."),
    target: optional(target, "The objects to patch. Without it, a strategic merge patch names its own."),
    options: v.optional(mapping({ allowNameChange: v.optional(flag), allowKindChange: v.optional(flag) })),
  }),
  v.check(({ patch, path }) => (patch === undefined) !== (path === undefined), "needs either patch or path."),
);

export const patches = optional(
  v.array(patch, "must be a list. Start each patch with a dash."),
  "Changes to the objects, as in a kustomization. One that matches nothing is an error.",
);

const chart = mapping({
  chart: v.pipe(
    text,
    v.description("A folder, an archive, repository/name, an oci:// or https:// URL, or a name in repo."),
  ),
  repo: optional(text, "The URL of the chart's repository."),
  version: optional(text, "The version, or a range, of a chart from a repository or a registry."),
  release: optional(text, "The release's name. The default is the stack's."),
  namespace: optional(text, "The release's namespace. The default is the stack's."),
  values,
  set,
  skipCrds: optional(flag, "Whether to leave out the chart's crds/ folder."),
  dropUnknownFields: optional(flag, "Whether to leave out the fields that the cluster does not know, with a warning."),
  patches,
});

const location = v.pipe(
  text,
  v.description("A file, folder, Kustomize folder, chart or program, from this file's folder."),
);

const path = mapping({
  path: location,
  kustomizeFlags: optional(
    v.array(text, "must be a list, such as [--enable-helm]."),
    "Flags for kustomize build, such as --enable-helm.",
  ),
  patches,
});

const command = mapping({
  command: v.pipe(
    v.array(
      v.string("must be text. Put it in quotes."),
      "must be a list of a program and its arguments, such as [jsonnet, -y, main.jsonnet]. No shell reads it.",
    ),
    v.minLength(1, "is empty. Name a program."),
    v.description("A program and its arguments. It runs in this file's folder, and prints manifests."),
  ),
  patches,
});

/** An entry's keys say which form was meant, so that it is told only that form's mistakes. */
const meantAs = (form: "chart" | "path" | "command") =>
  v.custom<unknown>(
    (input) => isObject(input) && (["chart", "command", "path"].find((key) => key in input) ?? "chart") === form,
  );

export const source = v.union(
  [
    location,
    v.pipe(meantAs("chart"), chart, v.description("A Helm chart with its options.")),
    v.pipe(meantAs("path"), path, v.description("A path with its options.")),
    v.pipe(meantAs("command"), command, v.description("What a command prints.")),
  ],
  "must be a path, or a mapping with a chart, a path or a command.",
);

export type SourceEntry = v.InferOutput<typeof source>;
export type ChartEntry = v.InferOutput<typeof chart>;
export type PatchEntry = v.InferOutput<typeof patch>;
