/** Lays the parts of a project file that concern one stack over each other. */
import { dirname } from "node:path";
import type { HealthChecks } from "../../kinds/readiness/readiness.ts";
import type { OutputName } from "../../object/declaration.ts";
import type { Json } from "../../object/json.ts";
import type { Path } from "../../object/path.ts";
import { LeadlineError } from "../../object/problem.ts";
import { toHelmValues, toPatches, toSource } from "../entry/read.ts";
import type { PatchEntry } from "../entry/shape.ts";
import { type HelmOptions, mergeHelmOptions, type Patch, type Source } from "../options.ts";
import { type Constant, expand, type Variables, withConstants } from "../variables.ts";
import type { StackEntry } from "./shape.ts";

/** What a project file says of one stack. Its paths start from the `cwd` that it was loaded with. */
export interface StackSettings {
  namespace?: string;
  context?: string;
  /** The identity of the only cluster that this may be deployed to. */
  cluster?: string;
  createNamespace?: boolean;
  rehearse?: boolean;
  sources: Source[];
  healthChecks?: HealthChecks;
  /** For every chart among the sources. */
  helm?: HelmOptions;
  /** For all the stack's objects. */
  patches?: Patch[];
  images?: Image[];
  /** Absent where the file has no use for any, so that `${vars.NAME}` is plain text. */
  variables?: Variables;
}

export interface Image {
  /** `NAME=REF`. */
  setting: string;
  source: string;
}

/** One mapping of the file, and where it is. */
export interface Layer {
  entry: StackEntry;
  path: Path;
}

export interface ProjectPlace {
  cwd: string;
  file: string;
  sourceOf(this: void, path: Path): string;
}

/** Of `layers`, a later one replaces or adds to an earlier one. */
export async function settingsOf(
  layers: Layer[],
  variables: Variables | undefined,
  { cwd, file, sourceOf }: ProjectPlace,
): Promise<StackSettings> {
  const folder = dirname(file);
  /** Each layer's value for a key, with its variables filled in. */
  function given<Key extends keyof StackEntry>(key: Key, isFilled = true, among = layers) {
    return among.flatMap(({ entry, path }) => {
      const written = entry[key];
      if (written === undefined) return [];
      const at = (below: Path): string => sourceOf([...path, key, ...below]);
      const value = variables && isFilled ? withConstants(written as Json, variables, at) : written;
      return [{ value: value as NonNullable<StackEntry[Key]>, at, path: [...path, key] }];
    });
  }
  const text = (key: "namespace" | "context" | "cluster") => given(key).at(-1)?.value.toString();

  const [sources, written] = [given("sources").at(-1), given("sources", false).at(-1)?.value];
  const checks = given("healthCheckExprs", false).at(-1);
  const values = layers.flatMap((layer) => {
    const [[values], [set]] = [given("values", true, [layer]), given("set", true, [layer])];
    return values || set ? toHelmValues({ values: values?.value, set: set?.value }, folder) : [];
  });
  const writtenPatches = given("patches", false);
  const patches = given("patches").flatMap(({ value, at }, index) =>
    toPatches(withTextsOf(writtenPatches[index]?.value, value), folder, at),
  );
  const images = new Map(
    given("images").flatMap(({ value, at }) =>
      Object.entries(value).map(([name, image]) => [name, { setting: `${name}=${image}`, source: at([name]) }]),
    ),
  );
  return {
    namespace: text("namespace"),
    context: text("context"),
    cluster: text("cluster"),
    createNamespace: given("createNamespace").at(-1)?.value,
    rehearse: given("rehearse").at(-1)?.value,
    sources: (sources?.value ?? []).map((entry, index) =>
      toSource(withPatchesOf(written?.[index], entry), cwd, folder, (below) => sources?.at([index, ...below]) ?? file),
    ),
    healthChecks:
      checks && (await import("./health-checks.ts")).compileHealthChecks(checks.value, checks.path, sourceOf),
    ...(values.length > 0 && { helm: values.reduce((under, over) => mergeHelmOptions(under, over)) }),
    ...(patches.length > 0 && { patches }),
    ...(images.size > 0 && { images: [...images.values()] }),
    variables,
  };
}

type SourceEntry = NonNullable<StackEntry["sources"]>[number];

function withPatchesOf(written: SourceEntry | undefined, filled: SourceEntry): SourceEntry {
  return typeof written === "object" && typeof filled === "object" && filled.patches
    ? { ...filled, patches: withTextsOf(written.patches, filled.patches) }
    : filled;
}

/** A patch is YAML in a string, so its variables are filled in later, in the objects, where no value can break it. */
function withTextsOf(written: PatchEntry[] | undefined, filled: PatchEntry[]): PatchEntry[] {
  return filled.map((one, index) => (one.patch === undefined ? one : { ...one, patch: written?.[index]?.patch }));
}

/** The variables of these layers, with those that one of them uses filled in. */
export function variablesOf(layers: Layer[], { sourceOf }: ProjectPlace): Variables {
  const written = new Map(
    layers.flatMap(({ entry, path }) =>
      Object.entries(entry.variables ?? {}).map(([name, value]) => [
        name,
        { value, source: () => sourceOf([...path, "variables", name]) },
      ]),
    ),
  );
  const resolved = new Map<string, Constant | OutputName>();
  function resolve(name: string, trail: string[]): Constant | OutputName | undefined {
    const { value, source } = written.get(name) ?? {};
    if (value === undefined || !source || resolved.has(name)) return resolved.get(name);
    if (trail.includes(name)) {
      const message = `These variables use each other in a cycle: ${[...trail, name].join(", ")}. Spell one of them out.`;
      throw new LeadlineError({ code: "cycle", message, source: source() });
    }
    const others = { get: (other: string) => resolve(other, [...trail, name]), keys: () => written.keys() };
    if (typeof value === "object") resolved.set(name, { stack: value.stack, name: value.output });
    else resolved.set(name, typeof value === "string" ? expand(value, others, source) : value);
    return resolved.get(name);
  }
  for (const name of written.keys()) resolve(name, []);
  return resolved;
}
