/** Hands a chart its values, and keeps them out of Helm's errors. */
import { existsSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { readFileBytes } from "../../io/read.ts";
import { entries, type Json } from "../../object/json.ts";
import { type Path, pathsWhere, valueAt, withValue } from "../../object/path.ts";
import { LeadlineError, type Problem } from "../../object/problem.ts";
import { withoutSecretTexts } from "../../object/secret-copies.ts";
import { readDocuments } from "../documents.ts";
import { SOURCE_FILE } from "../limits.ts";
import { type SourceOptions, withoutCredentials } from "../options.ts";
import { decrypted, readText } from "../text.ts";
import { spell } from "../variables.ts";
import { toYaml } from "../yaml-writer.ts";
import type { ChartFolder, Defaults } from "./chart.ts";
import type { Helm } from "./helm.ts";
import { variablesAtUrl } from "./url-values.ts";
import { type ValuesDocument, type ValuesFiller, valuesFiller } from "./variables.ts";

export interface Values {
  flags: string[];
  /** The chart's and its subcharts' own values, where they had variables to fill in. */
  defaults: Defaults;
  /** The outputs of other stacks that they take. */
  outputs: ValuesFiller["outputs"];
  /** Whether a pattern may occur in a value, which a chart can render with `tpl`. */
  mentions(this: void, pattern: RegExp): boolean;
  /** Those that were decrypted, or that a program marked. */
  secrets: SecretValue[];
  /** Those that use a variable which does not exist, and that the chart may have no use for. */
  unknown: (Omit<SecretValue, "value"> & { problems: Problem[] })[];
  /** The same values, with these in place of the ones at their paths. */
  replacing(others: SecretValue[]): Values;
  /** Rewrites a message of Helm's to name files as the user did, and to quote no value. */
  tidy(message: string): string;
}

export interface SecretValue {
  document: ValuesDocument;
  path: Path;
  value: string | number | bigint | boolean;
}

const PROGRAM_VALUES = "the program's values";

/** A file as the user named it and as Helm is given it. Helm downloads a URL, so that has no text here. */
interface ValuesFile {
  name: string;
  path: string;
  text?: string;
  /** Its content, where that may hold secret values. */
  documents?: ValuesDocument[];
  /** The folder of the chart or subchart whose `values.yaml` it replaces. Helm is given the others by flags. */
  defaultsOf?: string;
}

/**
 * Each file is copied, since it may be UTF-16, encrypted, or a pipe that only one of several renders could read. The
 * copies are in a folder that only the user can read, so no secret value is on Helm's command line.
 */
export async function prepareValues(helm: Helm, opened: ChartFolder, options: SourceOptions): Promise<Values> {
  const { chart, cwd, scratch } = helm;
  const { values = [], setFile = [] } = options.helm ?? {};
  const { outputs, fill, fillFile, fillFlags } = valuesFiller(options);
  const { set, setString, setJson, secretTexts } = fillFlags(options.helm ?? {}, { file: chart });
  let copies = 0;
  function copy(name: string, read: (path: string) => string | Buffer): ValuesFile {
    return isUrl(name) ? { name, path: name } : store(name, read(resolve(cwd, name)));
  }
  function store(name: string, content: string | Buffer): ValuesFile {
    const path = join(scratch, `values-${copies++}.yaml`);
    writeFileSync(path, content, { mode: 0o600 });
    return { name, path, text: content.toString() };
  }
  const write = (name: string, documents: ValuesDocument[]): ValuesFile => ({
    ...store(name, documents.map(({ value }) => toYaml(value)).join("---\n")),
    documents,
  });
  const writeText = (name: string, document: ValuesDocument): ValuesFile => ({
    ...store(name, spell(document.value)),
    documents: [document],
  });
  function filled(name: string, document: ValuesDocument): ValuesDocument {
    const { value, secrets } = fill(document.value, { file: name });
    return { value, secrets: [...document.secrets, ...secrets] };
  }

  function filledDefaults({ folder, subcharts }: ChartFolder, shownAs: string): ValuesFile[] {
    const [path, name] = [join(folder, "values.yaml"), `${shownAs}/values.yaml`];
    const documents = existsSync(path) && fillFile(readText(path, name), name, true);
    return [
      ...(documents ? [{ ...write(name, documents), defaultsOf: folder }] : []),
      ...[...subcharts].flatMap(([entry, subchart]) => filledDefaults(subchart, `${shownAs}/charts/${entry}`)),
    ];
  }

  const files = options.variables ? filledDefaults(opened, chart) : [];
  for (const name of values) {
    const file = copy(name, (path) => readText(path, name));
    const documents =
      (await decrypted(file.text ?? "", name, options))?.map((document) => filled(name, document)) ??
      fillFile(file.text ?? "", name);
    files.push(documents ? write(name, documents) : file);
    const remote = options.variables && isUrl(name) && (await variablesAtUrl(helm, name));
    if (remote) files.push(write(name, [fill(remote, { file: withoutCredentials(name) }, true)]));
  }
  if (options.inlineValues) files.push(write(PROGRAM_VALUES, [filled(PROGRAM_VALUES, options.inlineValues)]));
  const single = [
    ...secretTexts.map(({ key, text }) => ({ key, ...writeText(`the value ${key}`, { value: text, secrets: [[]] }) })),
    ...setFile.flatMap(pairsIn).map(([key, name]) => {
      // Such a file is taken byte for byte, as Helm takes it, unless it has variables.
      const file = copy(name, (path) => readFileBytes(path, SOURCE_FILE, name));
      const document = filled(name, { value: file.text ?? "", secrets: [] });
      if (document.value === (file.text ?? "")) return { key, ...file };
      return { key, ...writeText(name, document) };
    }),
  ];
  const secrets = [...files, ...single].flatMap(({ documents = [] }) => documents.flatMap(secretValuesIn));
  const pairs = [...set, ...setString, ...setJson];

  const defaultsIn = (given: ValuesFile[]): Defaults =>
    new Map(given.flatMap(({ defaultsOf, path }) => (defaultsOf ? [[defaultsOf, path] as const] : [])));
  const flagsFor = (given: ValuesFile[], texts: typeof single): string[] => [
    ...given.flatMap(({ path, defaultsOf }) => (defaultsOf ? [] : `--values=${path}`)),
    ...setJson.map((pair) => `--set-json=${pair}`),
    ...set.map((pair) => `--set=${pair}`),
    ...setString.map((pair) => `--set-string=${pair}`),
    ...texts.map(({ key, path }) => `--set-file=${key}=${path.replace(/[\\,]/g, "\\$&")}`),
  ];

  const prepared: Values = {
    flags: flagsFor(files, single),
    defaults: defaultsIn(files),
    outputs,
    secrets,
    unknown: files
      .flatMap(({ documents = [] }) => documents)
      .flatMap((document) => document.unknown?.map((one) => ({ document, ...one })) ?? []),
    replacing(others) {
      const changed = (document: ValuesDocument): ValuesDocument =>
        others
          .filter((other) => other.document === document)
          .reduce((rest, { path, value }) => ({ ...rest, value: withValue(rest.value, path, value) }), document);
      const given = files.map((file) =>
        file.documents ? { ...file, ...write(file.name, file.documents.map(changed)) } : file,
      );
      const texts = single.map((file) => {
        const [document] = file.documents ?? [];
        return document ? { ...file, ...writeText(file.name, changed(document)) } : file;
      });
      return { ...prepared, flags: flagsFor(given, texts), defaults: defaultsIn(given) };
    },
    mentions: (pattern) =>
      [...pairs, ...[...files, ...single].map(({ text }) => text)].some(
        (text) => text === undefined || (text.includes("{{") && pattern.test(text)),
      ),
    tidy(message) {
      const documents = files.flatMap(({ text = "", name }) => readDocuments(text, name));
      const telling = secrets
        .map(({ value }) => String(value))
        .filter((text) => text.length >= 4 && !/^(?:true|false)$/.test(text));
      const masked = mask(withoutSecretTexts(message, telling), [
        ...documents.flatMap((document) => ("code" in document ? [] : textsIn(document.value))),
        ...single.map(({ text = "" }) => text.trim()),
        ...[...set, ...setString].flatMap(valuesIn),
        ...setJson.flatMap((pair) => [
          pair.slice(pair.indexOf("=") + 1),
          ...(pair.match(/(?<=[:=,[]\s*")[^"]+(?="\s*(?:[,\]}]|$))/g) ?? []),
        ]),
      ]);
      return withoutCredentials(
        [...files, ...single].reduce((text, { path, name }) => text.replaceAll(path, () => name), masked),
      );
    },
  };
  return prepared;
}

function isUrl(name: string): boolean {
  return /^https?:\/\//.test(name);
}

function secretValuesIn(document: ValuesDocument): SecretValue[] {
  const leaves = document.secrets.flatMap((path) =>
    pathsWhere(valueAt(document.value, path) ?? null, (value) => typeof value !== "object", path),
  );
  return leaves.flatMap((path) => {
    const value = valueAt(document.value, path);
    return typeof value === "object" || value === undefined || value === "" ? [] : { document, path, value };
  });
}

/** The keys and the files of `--set-file a=one.txt,b=two.txt`. */
function pairsIn(pairs: string): [key: string, file: string][] {
  return pairs.split(/(?<!\\),/).map((pair) => {
    const [, key, file] = /^((?:\\.|[^=\\])+)=(.+)$/s.exec(pair) ?? [];
    if (key && file) return [key, file.replaceAll("\\,", ",")];
    throw new LeadlineError({ code: "invalid-option", message: "--set-file takes KEY=FILE. Give both." });
  });
}

/** The files, with a copy in place of each pipe, for a command that renders a chart more than once. */
export function rereadable(files: string[], cwd: string, scratch: string): string[] {
  return files.map((name, index) => {
    const stats = name.includes("://") ? undefined : statSync(resolve(cwd, name), { throwIfNoEntry: false });
    if (!stats || stats.isFile() || stats.isDirectory()) return name;
    const copy = join(scratch, `piped-values-${index}.yaml`);
    writeFileSync(copy, readText(resolve(cwd, name), name), { mode: 0o600 });
    return copy;
  });
}

function textsIn(value: Json): string[] {
  if (typeof value === "string") return [value];
  return (Array.isArray(value) ? value : entries(value).map(([, item]) => item)).flatMap(textsIn);
}

/** The values of `a=1,b=2`. What follows a stray comma is part of a value, though Helm takes it for a key. */
function valuesIn(pairs: string): string[] {
  return pairs.split(/(?<!\\),/).flatMap((pair, index) => {
    if (index === 0 && !pair.includes("=")) return [];
    return [pair.slice(pair.indexOf("=") + 1).replace(/\\(.)/g, "$1")];
  });
}

/** A short value is masked only in quotes, since elsewhere it is more likely a word of the message. */
function mask(message: string, values: string[]): string {
  const quoted = values.filter((value) => value !== "" && message.includes(value)).sort((a, b) => b.length - a.length);
  return quoted.reduce((text, value) => {
    const literal = value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const pattern = value.length < 8 ? `(?<=["'\`])${literal}(?=["'\`])` : `${literal}(?!/templates/|/charts/)`;
    return text.replace(new RegExp(pattern, "g"), "(hidden)");
  }, message);
}
