/** Reads a helmfile through the user's own `helmfile build`, which renders its templates and follows its includes. */
import { resolve } from "node:path";
import * as v from "valibot";
import { isObject, type Json, type JsonObject } from "../../object/json.ts";
import { LeadlineError } from "../../object/problem.ts";
import { readDocuments } from "../../source/documents.ts";
import { runTool, type ToolOptions } from "../../source/tool.ts";
import { jsonObject } from "../document.ts";

const text = v.nullish(v.string());
const list = <Item extends v.GenericSchema>(item: Item) => v.nullish(v.array(item), []);
const fileOrInline = list(v.union([v.string(), jsonObject]));
const settings = list(
  v.object({ name: v.string(), value: text, file: text, values: list(v.pipe(v.unknown(), v.transform(String))) }),
);

const Release = v.looseObject({
  name: v.string(),
  chart: text,
  version: text,
  namespace: text,
  kubeContext: text,
  createNamespace: v.nullish(v.boolean()),
  installed: v.nullish(v.boolean()),
  condition: text,
  labels: v.nullish(v.record(v.string(), v.string()), {}),
  needs: list(v.string()),
  values: fileOrInline,
  secrets: fileOrInline,
  valuesPathPrefix: v.nullish(v.string(), ""),
  set: settings,
  setString: settings,
  strategicMergePatches: fileOrInline,
  jsonPatches: fileOrInline,
});

const State = v.object({
  namespace: text,
  kubeContext: text,
  environments: v.nullish(
    v.record(v.string(), v.nullable(v.object({ kubeContext: text, secrets: list(v.unknown()) }))),
    {},
  ),
  helmDefaults: v.nullish(v.looseObject({ kubeContext: text, createNamespace: v.nullish(v.boolean()) }), {}),
  repositories: list(v.looseObject({ name: v.string(), url: text, oci: v.nullish(v.boolean()) })),
  hooks: list(v.unknown()),
  releases: list(Release),
  renderedvalues: v.nullish(jsonObject, {}),
});

export type HelmfileRelease = v.InferOutput<typeof Release>;
/** One file of a helmfile, which may include others. */
export type HelmfileState = v.InferOutput<typeof State> & { file: string };

/** The keys of a release that the import reads. */
export const RELEASE_KEYS = Object.keys(Release.entries);

export interface BuildOptions extends ToolOptions {
  /** A file or a folder. Without it, helmfile looks in `cwd`. */
  helmfile?: string;
}

/** With `embedsValues`, each values file is given as its rendered content. */
export async function buildHelmfile(
  options: BuildOptions,
  environment: string,
  embedsValues = false,
): Promise<HelmfileState[]> {
  const { helmfile, cwd } = options;
  const args = ["build", `--environment=${environment}`, "--allow-no-matching-release"];
  if (helmfile) args.push(`--file=${helmfile}`);
  if (embedsValues) args.push("--embed-values");
  const outcome = await runTool("helmfile", args, options);
  if (outcome.type === "missing")
    throw new LeadlineError({
      code: "helmfile-missing",
      message: "helmfile is not on the PATH. Install it, since it is what reads a helmfile.",
    });
  if (outcome.type === "failed") throw unreadable(environment, outcome.reason);

  // Only a comment has a file's whole path, which its relative paths start from.
  const parts = outcome.stdout.split(/^---\r?\n# +Source: (.*?)\r?\n/m).slice(1);
  return parts.flatMap((file, index) => {
    if (index % 2 === 1) return [];
    const [document] = readDocuments(parts[index + 1] ?? "", file);
    const parsed = v.safeParse(State, document && "value" in document ? document.value : undefined);
    if (parsed.success) return { ...parsed.output, file: resolve(cwd, file) };
    throw unreadable(
      environment,
      `its output for ${file} is not as expected at ${v.getDotPath(parsed.issues[0]) ?? "the top"}.`,
    );
  });
}

function unreadable(environment: string, reason: string): LeadlineError {
  return new LeadlineError({
    code: "helmfile-failed",
    message: `helmfile build failed for the environment ${environment}: ${reason}`,
  });
}

/** helmfile prints many settings that nobody set, with their zero values. */
export function keysSetIn(settings: Record<string, unknown>): string[] {
  const isSet = (value: Json | undefined): boolean =>
    Array.isArray(value) ? value.length > 0 : isObject(value) ? Object.values(value).some(isSet) : Boolean(value);
  return Object.keys(settings).filter((key) => isSet((settings as JsonObject)[key]));
}
