/** Hands a chart its values, and keeps them out of Helm's errors. */
import { statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { entries, type Json } from "../../object/json.ts";
import { readDocuments } from "../documents.ts";
import type { HelmOptions } from "../options.ts";
import { readText } from "../text.ts";
import type { Helm } from "./helm.ts";

export interface Values {
  flags: string[];
  /** Rewrites a message of Helm's to name files as the user did, and to quote no value. */
  tidy: (message: string) => string;
}

/** Each file is copied, since it may be UTF-16, or a pipe that only one of several renders could read. */
export function prepareValues({ cwd, scratch }: Helm, { values = [], set = [], setString = [] }: HelmOptions): Values {
  const files = values.map((name, index) => {
    if (/^https?:\/\//.test(name)) return { name, path: name, text: "" };
    const file = { name, path: join(scratch, `values-${index}.yaml`), text: readText(resolve(cwd, name), name) };
    writeFileSync(file.path, file.text, { mode: 0o600 });
    return file;
  });
  return {
    flags: [
      ...files.map(({ path }) => `--values=${path}`),
      ...set.map((pair) => `--set=${pair}`),
      ...setString.map((pair) => `--set-string=${pair}`),
    ],
    tidy(message) {
      const documents = files.flatMap(({ text, name }) => readDocuments(text, name));
      const written = documents.flatMap((document) => ("code" in document ? [] : textsIn(document.value)));
      const masked = mask(message, [...written, ...[...set, ...setString].flatMap(valuesIn)]);
      return files.reduce((text, { path, name }) => text.replaceAll(path, () => name), masked);
    },
  };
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
