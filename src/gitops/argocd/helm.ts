/** A source that is a Helm chart. */
import type { Declared } from "../../object/declaration.ts";
import { isObject, type JsonObject, listAt, textsAt } from "../../object/json.ts";
import { toYaml } from "../../source/yaml-writer.ts";
import { invalid } from "../failure.ts";
import { isTrueAt, objectAt, scalarAt } from "../fields.ts";
import type { AppContext, Render } from "../render/context.ts";
import { helmTemplate, readHelmOutput } from "../render/helm.ts";
import { openMappedFile } from "../render/mapped.ts";
import { globMatcher, isGlob } from "../repository/glob.ts";
import { type Files, fileWith, type Tree, type TreeFile, within } from "../repository/tree.ts";
import { expander, type OpenedSource } from "./source.ts";

/** The sources that have a `ref`, by `$` and that name. One that has yet to be fetched has no tree. */
export type References = Map<string, Tree | undefined>;

type Location = Pick<OpenedSource, "spec" | "expand"> & Partial<OpenedSource>;

const SWITCHES = { skipSchemaValidation: "--skip-schema-validation", skipTests: "--skip-tests" };

export function prepareHelm(
  context: AppContext,
  source: OpenedSource,
  chart: Files,
  references: References,
): Render<Declared[]> {
  const helm = objectAt(source.spec, "helm");
  const values = [...valueFiles(context, source, references), ...inlineValues(context, helm)];
  const setFiles = fileParameters(context, source, references);
  const parameters = listAt(helm, "parameters").map((parameter) => {
    const flag = isTrueAt(parameter, "forceString") ? "--set-string" : "--set";
    return `${flag}=${scalarAt(parameter, "name")}=${withEscapedCommas(source.expand(scalarAt(parameter, "value")))}`;
  });
  context.inputs.add(parameters);
  const [kubeVersion, apiVersions] = [scalarAt(helm, "kubeVersion"), textsAt(helm, "apiVersions")];

  return async () => {
    const output = await helmTemplate(context, {
      chart,
      release: scalarAt(helm, "releaseName") || context.id.name,
      namespace:
        scalarAt(helm, "namespace") || scalarAt(context.declared.manifest, "spec.destination.namespace") || "default",
      capabilities: { ...(kubeVersion && { kubeVersion }), ...(apiVersions.length > 0 && { apiVersions }) },
      files: new Map([
        ...values.map((file, index) => [`values-${index}.yaml`, file] as const),
        ...setFiles.map(({ file }, index) => [`file-${index}.txt`, file] as const),
      ]),
      flags: (pathOf) => [
        ...values.map((_, index) => `--values=${pathOf(`values-${index}.yaml`)}`),
        ...parameters,
        ...setFiles.map(({ name }, index) => `--set-file=${name}=${pathOf(`file-${index}.txt`).replaceAll("\\", "/")}`),
        ...(isTrueAt(helm, "skipCrds") ? [] : ["--include-crds"]),
        ...Object.entries(SWITCHES).flatMap(([field, flag]) => (isTrueAt(helm, field) ? [flag] : [])),
      ],
    });
    return readHelmOutput(output, chart);
  };
}

/** Notes the files that a chart which is not at hand takes from other sources, since a change to those changes it. */
export function referencedFiles(context: AppContext, spec: JsonObject, references: References): void {
  const location = { spec, expand: expander(context, spec, "") };
  valueFiles(context, location, references);
  fileParameters(context, location, references);
  inlineValues(context, objectAt(spec, "helm"));
}

function inlineValues({ inputs, id }: AppContext, helm: JsonObject): TreeFile[] {
  const text = isObject(helm.valuesObject) ? toYaml(helm.valuesObject) : scalarAt(helm, "values");
  return text ? [inputs.addFile(fileWith(`the values of ${id.name}`, text))] : [];
}

/** A file that is named twice keeps its first place, and one that is named outright is no match of a pattern. */
function valueFiles(context: AppContext, source: Location, references: References): TreeFile[] {
  const isOptional = isTrueAt(source.spec, "helm.ignoreMissingValueFiles");
  const found = textsAt(source.spec, "helm.valueFiles").map((path) => {
    const files = filesAt(context, source, references, path);
    if (files?.length === 0 && !isOptional) throw missing(`values file ${path}`);
    return { files: files ?? [], isPattern: isGlob(path) };
  });
  const named = new Set(found.flatMap(({ files, isPattern }) => (isPattern ? [] : files)));
  const ordered = found.flatMap(({ files, isPattern }) => files.filter((file) => !isPattern || !named.has(file)));
  return [...new Set(ordered)].map((file) => context.inputs.addFile(file));
}

function fileParameters(context: AppContext, source: Location, references: References) {
  return listAt(source.spec, "helm.fileParameters").flatMap((parameter) => {
    const [name, path] = [scalarAt(parameter, "name"), scalarAt(parameter, "path")];
    // Helm would read what follows an equals sign in the name as the path of a file.
    if (/[=,]|\\$/.test(name)) throw invalid("invalid-app", `${JSON.stringify(name)} is not the name of a value.`);
    const files = filesAt(context, source, references, path);
    if (files?.length === 0) throw missing(`file ${path}`);
    return (files ?? []).slice(0, 1).map((file) => ({ name, file: context.inputs.addFile(file) }));
  });
}

/** Nothing where the files are in something that has yet to be fetched. */
function filesAt(
  context: AppContext,
  source: Location,
  references: References,
  spelled: string,
): TreeFile[] | undefined {
  const [first = "", ...rest] = spelled.split("/");
  const isReferenced = references.has(first);
  const path = source.expand(isReferenced ? `/${rest.join("/")}` : spelled);
  if (/^[a-z][\w+.-]*:\/\//i.test(path)) {
    const file = openMappedFile(context, path);
    return file && [file];
  }
  const tree = isReferenced ? references.get(first) : source.tree;
  if (!tree) return undefined;
  const inTree = path.startsWith("/") ? within("", path.replace(/^\/+/, "")) : within(source.folder ?? "", path);
  const paths = isGlob(path) ? tree.walk("").filter(globMatcher(inTree, "path")) : [inTree];
  return paths.flatMap((each) => tree.file(each) ?? []);
}

function missing(what: string): Error {
  return invalid("source-not-found", `The ${what} is not in the app's repository. Add it, or correct the path.`);
}

function withEscapedCommas(value: string): string {
  return value.startsWith("{") && value.endsWith("}") ? value : value.replace(/(?<!\\),/g, "\\,");
}
