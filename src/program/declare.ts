import { type Declared, type Expression, type Origin, outputIn, type Referent } from "../object/declaration.ts";
import { isObject, type Json, textAt } from "../object/json.ts";
import type { Manifest } from "../object/manifest.ts";
import { formatPath, isWithin, type Path, valueAt, withValue } from "../object/path.ts";
import { capture } from "./capture.ts";
import { refTo } from "./handle.ts";
import { programError } from "./origin.ts";
import { inputsAt, isSensitive } from "./sensitive.ts";

/** What names an object. The plan is made of these, so none can wait for a value. */
const IDENTITY: Path[] = [["apiVersion"], ["kind"], ["metadata", "name"], ["metadata", "namespace"]];

export type Content = Pick<Declared, "manifest" | "inputs" | "after">;

/** A program's manifest as a copy, with its references taken out and its name settled. */
export function contentOf(written: unknown, origin: Origin): Content {
  const captured = capture(written, "the manifest", origin);
  let { value } = captured;
  const content: Required<Omit<Content, "manifest">> = { inputs: [], after: [] };
  for (const input of captured.inputs) {
    const { path, value: expression } = input;
    if (IDENTITY.some((naming) => isWithin(naming, path))) {
      const wayOut =
        path.at(-1) === "namespace" ? "Use s.namespace, or write the name itself." : "Write the value itself.";
      const subject = formatPath(path) || "A whole manifest";
      value = withValue(value, path, evaluateNow(expression, { subject, wayOut, origin }));
      content.after.push(...expression.sources.map(({ from }) => from));
    } else if (expression.sources.length === 0 && !expression.secret) {
      value = withValue(value, path, expression.compute([]));
    } else content.inputs.push(input);
  }
  return { manifest: checkManifest(value, origin), ...content };
}

interface Need {
  subject: string;
  wayOut: string;
  origin: Origin;
  /** Whether the caller keeps a secret value secret. */
  canBeMasked?: boolean;
}

/** The value of an expression that is needed while the program runs, from what the program itself spelled out. */
export function evaluateNow(expression: Expression, need: Need): Json {
  const { subject, wayOut, origin } = need;
  if (expression.sources.some(({ from }) => outputIn(from))) {
    const message = `${subject} must be known before anything is planned, so it cannot come from another stack's output. ${wayOut}`;
    throw programError("reference-not-allowed", message, origin);
  }
  if (!need.canBeMasked && isSensitive(expression)) {
    const message = `${subject} cannot come from a secret value, since it could not be masked there. ${wayOut}`;
    throw programError("reference-not-allowed", message, origin);
  }
  const resolve = (part: Expression, seen: Expression[]): Json =>
    part.compute(
      part.sources.map(({ from, path }) => {
        const inputs = inputsAt(from, path);
        const circular = inputs.some((input) => seen.includes(input.value));
        const fill = (filled: Json, input: (typeof inputs)[number]): Json =>
          withValue(filled, input.path, resolve(input.value, [...seen, input.value]));
        const value = circular ? undefined : valueAt(inputs.reduce(fill, writtenContent(from)), path);
        if (value !== undefined && value !== null) return value;
        const { kind, name } = refTo(from);
        const message = `${subject} must be known before anything is planned, but it refers to ${formatPath(path)} of ${kind} ${name}, which the program does not spell out. ${wayOut}`;
        throw programError("reference-not-allowed", message, origin);
      }),
    );
  return resolve(expression, []);
}

function writtenContent(referent: Referent): Json {
  if ("manifest" in referent) return referent.manifest;
  const { apiVersion, kind, name, namespace } = referent.read;
  return { apiVersion, kind, metadata: { name, namespace } };
}

function checkManifest(value: Json, origin: Origin): Manifest {
  const refuse = (message: string): never => {
    throw programError("invalid-manifest", message, origin);
  };
  if (Array.isArray(value) || (isObject(value) && Array.isArray(value.items) && !textAt(value, "metadata.name"))) {
    return refuse("This is a list of manifests. Add them one by one: for (const manifest of list) s.add(manifest).");
  }
  if (!isObject(value)) {
    const hint = typeof value === "string" ? " For a YAML file, use s.include(path)." : "";
    return refuse(`A manifest is an object with apiVersion, kind and metadata.name.${hint}`);
  }
  const subject = `This ${textAt(value, "kind") || "manifest"}`;
  for (const path of IDENTITY) {
    const found = valueAt(value, path) ?? "";
    if (typeof found !== "string") refuse(`${subject} has a ${formatPath(path)} that is not a string.`);
    if (found !== "" || path.at(-1) === "namespace") continue;
    const generated = path.at(-1) === "name" && textAt(value, "metadata.generateName");
    refuse(
      `${subject} has no ${formatPath(path)}.${generated ? " A stack knows its objects by name, so generateName will not do." : ""}`,
    );
  }
  const manifest = value as Manifest;
  return manifest.metadata.namespace ? manifest : withValue(manifest, ["metadata", "namespace"], undefined);
}

/** Content with more to wait for, and without empty lists. */
export function withAfter({ manifest, inputs = [], after = [] }: Content, more: Referent[]): Content {
  const all = [...new Set([...more, ...after])];
  return { manifest, ...(inputs.length > 0 && { inputs }), ...(all.length > 0 && { after: all }) };
}
