import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Declared, type Origin, placeOf } from "../object/declaration.ts";
import { isObject, type JsonObject } from "../object/json.ts";
import { withValue } from "../object/path.ts";
import { LeadlineError, problemsOf } from "../object/problem.ts";
import { type HelmOptions, inNamespace, isProgram, loadSources, type SourceOptions } from "../source/load.ts";
import { capture, expressionOf } from "./capture.ts";
import { evaluateNow } from "./declare.ts";
import { checkOptions } from "./options.ts";
import { programError, displayPath } from "./origin.ts";
import type { ChartOptions } from "./scope.ts";
import { isSensitive } from "./sensitive.ts";

export interface IncludeRequest {
  source: string | URL;
  helm: ChartOptions | undefined;
  /** The line of the call. */
  origin: Origin;
  /** What relative paths start from. */
  folder: string;
}

/** A chart's options, checked and copied. */
interface Chart extends Pick<HelmOptions, "version" | "repo" | "release" | "skipCrds" | "dropUnknownFields"> {
  namespace?: string;
  values?: SourceOptions["inlineValues"];
  valuesFiles?: string[];
}

/** Checks an inclusion at once, so that a mistake has the caller's line, and then reads its objects. */
export function readIncluded(inclusion: IncludeRequest, options: SourceOptions): Promise<Declared[]> {
  const { source, helm = {}, origin, folder } = inclusion;
  return read(nameOf(source), chartOf(helm, origin), folder, options).catch((error: unknown) => {
    const from = `Included at ${placeOf(origin)}.`;
    throw new LeadlineError(
      problemsOf(error).map((problem) => ({ ...problem, message: `${problem.message} ${from}` })),
    );
  });
}

function nameOf(source: unknown): string {
  const name = source instanceof URL ? (source.protocol === "file:" ? fileURLToPath(source) : source.href) : source;
  if (typeof name !== "string" || name === "" || name === "-") {
    throw programError("invalid-program", "include() takes the path of a file or a folder, or the name of a chart.");
  }
  if (isProgram(name))
    throw programError("invalid-program", `${name} is code. Import it, and pass s to its functions.`);
  return name;
}

function chartOf(helm: ChartOptions, origin: Origin): Chart {
  const subject = "The helm option of include()";
  checkOptions(helm, subject, [
    "values",
    "valuesFiles",
    "version",
    "repo",
    "release",
    "namespace",
    "skipCrds",
    "dropUnknownFields",
  ]);
  const { values, ...settings } = helm;
  const wayOut = "Write the value itself.";
  const chart = evaluateNow(expressionOf(settings, "the helm option", origin), {
    subject,
    wayOut,
    origin,
  }) as JsonObject;
  const { valuesFiles = [], skipCrds = false, dropUnknownFields = false, ...names } = chart;
  if (typeof skipCrds !== "boolean" || typeof dropUnknownFields !== "boolean") {
    throw programError("invalid-program", "A chart's skipCrds and dropUnknownFields are true or false.");
  }
  if (
    !Array.isArray(valuesFiles) ||
    [...valuesFiles, ...Object.values(names)].some((text) => typeof text !== "string")
  ) {
    const message = "A chart's version, repo, release and namespace are strings, and valuesFiles is a list of them.";
    throw programError("invalid-program", message);
  }
  return { ...chart, values: values === undefined ? undefined : valuesOf(values, origin) };
}

/** The values as they are, and which of them are secret. */
function valuesOf(written: unknown, origin: Origin): Chart["values"] {
  const wayOut = "Give the chart a plain value, and put the reference into its objects with patch().";
  const need = { subject: "A chart's value", wayOut, origin, canBeMasked: true };
  const { value: plain, inputs } = capture(written, "the chart's values", origin);
  const value = inputs.reduce((rest, input) => withValue(rest, input.path, evaluateNow(input.value, need)), plain);
  if (!isObject(value))
    throw programError("invalid-program", "A chart's values are an object. For files of values, use valuesFiles.");
  return { value, secrets: inputs.filter((input) => isSensitive(input.value)).map(({ path }) => path) };
}

async function read(name: string, chart: Chart, folder: string, options: SourceOptions): Promise<Declared[]> {
  const { values, valuesFiles = [], namespace, ...helm } = chart;
  // Messages name a file from the working directory. What is no file may be a chart's name, and is left as it is.
  const path = resolve(folder, name);
  const local = !helm.repo && existsSync(path);
  const files = valuesFiles.map((file) => (file.includes("://") ? file : resolve(folder, file)));
  const objects = await loadSources([local ? displayPath(path) : name], {
    ...options,
    namespace: namespace ?? options.namespace,
    cwd: local ? process.cwd() : folder,
    helm: { ...helm, ...(files.length > 0 && { values: files }) },
    inlineValues: values,
  });
  return namespace ? inNamespace(objects, namespace) : objects;
}
