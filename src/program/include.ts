import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Declared, type Origin, placeOf } from "../object/declaration.ts";
import { isObject, type Json, stringifyJson } from "../object/json.ts";
import { LeadlineError, problemsOf } from "../object/problem.ts";
import { isProgram, loadSources, type SourceOptions } from "../source/load.ts";
import { expressionOf } from "./capture.ts";
import { valueNow } from "./declare.ts";
import { checkOptions } from "./options.ts";
import { mistake, shownPath } from "./place.ts";
import type { ChartOptions } from "./scope.ts";

export interface Inclusion {
  source: string | URL;
  helm: ChartOptions | undefined;
  /** The line of the call. */
  origin: Origin;
  /** What relative paths start from. */
  folder: string;
}

/** Checks an inclusion and copies its values at once, and reads its objects in the background. */
export function readIncluded(
  { source, helm = {}, origin, folder }: Inclusion,
  options: SourceOptions,
): Promise<Declared[]> {
  const name = source instanceof URL ? (source.protocol === "file:" ? fileURLToPath(source) : source.href) : source;
  if (typeof name !== "string" || name === "" || name === "-") {
    throw mistake("invalid-program", "include() takes the path of a file or a folder, or the name of a chart.");
  }
  if (isProgram(name)) throw mistake("invalid-program", `${name} is code. Import it, and pass s to its functions.`);
  checkOptions(helm, "The helm option of include()", [
    "values",
    "valuesFiles",
    "version",
    "repo",
    "release",
    "namespace",
  ]);
  const { values, valuesFiles = [], version, repo, ...naming } = helm;
  const now = (value: unknown, subject: string): Json =>
    valueNow(expressionOf(value, subject, origin), subject, origin);
  const inline = values === undefined ? undefined : now(values, "A chart's value");
  const settings = now({ ...naming, version, repo }, "A chart's option");
  if (inline !== undefined && !isObject(inline)) {
    throw mistake("invalid-program", "A chart's values are an object. For files of values, use valuesFiles.");
  }
  const texts = [...Object.values(settings ?? {}), valuesFiles].flat();
  if (texts.some((text) => typeof text !== "string")) {
    throw mistake("invalid-program", "A chart's version, repo, release, namespace and valuesFiles are strings.");
  }
  const { namespace = options.namespace, ...chart } = settings as Record<string, string | undefined>;
  const files = [valuesFiles].flat().map((file) => resolve(folder, file));

  // Messages name a file from the working directory. What is no file may be a chart's name, and is left as it is.
  const path = resolve(folder, name);
  const local = !repo && existsSync(path);
  return withValuesFile(inline, (extra) =>
    loadSources([local ? asPath(shownPath(path)) : name], {
      ...options,
      namespace,
      cwd: local ? process.cwd() : folder,
      helm: { ...chart, values: [...files, ...extra] },
    }),
  ).catch((error: unknown) => {
    if (!(error instanceof LeadlineError)) throw error;
    const from = `Included at ${placeOf(origin)}.`;
    throw new LeadlineError(
      problemsOf(error).map((problem) => ({ ...problem, message: `${problem.message} ${from}` })),
    );
  });
}

/** A file named `-` is not standard input. */
const asPath = (name: string): string => (name === "-" ? "./-" : name);

/** Values may be secret, so they reach Helm in a private file and not on its command line. */
async function withValuesFile<T>(values: Json | undefined, use: (files: string[]) => Promise<T>): Promise<T> {
  if (values === undefined) return use([]);
  const folder = await mkdtemp(join(tmpdir(), "leadline-values-"));
  try {
    const file = join(folder, "values.json");
    await writeFile(file, stringifyJson(values), { mode: 0o600 });
    return await use([file]);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
