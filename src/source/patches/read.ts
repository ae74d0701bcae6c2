import { resolve } from "node:path";
import { isObject, type Json, stringifyJson, textAt } from "../../object/json.ts";
import { valueAt } from "../../object/path.ts";
import { LeadlineError } from "../../object/problem.ts";
import { readDocuments } from "../documents.ts";
import type { Patch, SourceOptions } from "../options.ts";
import { decrypted, readText } from "../text.ts";
import { toYaml } from "../yaml-writer.ts";

/** A patch with its text at hand. */
export interface LoadedPatch extends Omit<Patch, "path"> {
  patch: string;
  type: "json" | "strategic";
  /** The kinds that it can match, where it spells them out. */
  kinds?: string[];
  /** The values in it that were decrypted. */
  secrets?: (Json | undefined)[];
}

export type PatchOptions = Pick<SourceOptions, "cwd" | "signal" | "sops">;

export async function readPatches(patches: Patch[], options: PatchOptions): Promise<LoadedPatch[]> {
  const loaded: LoadedPatch[] = [];
  for (const { path, ...patch } of patches) {
    const text = path === undefined ? (patch.patch ?? "") : readText(resolve(options.cwd ?? ".", path), path);
    const documents = await decrypted(text, path ?? patch.source, options);
    const plain = documents?.map(({ value }) => toYaml(value)).join("---\n") ?? text;
    const secrets = documents?.flatMap(({ value, secrets }) => secrets.map((at) => valueAt(value, at)));
    loaded.push({ ...parsePatch(patch, plain, path), secrets });
  }
  return loaded;
}

function parsePatch(patch: Omit<Patch, "path">, text: string, file: string | undefined): LoadedPatch {
  const { source, target } = patch;
  const refuse = (message: string): never => {
    throw new LeadlineError({ code: "invalid-patch", message, source });
  };
  const values = readDocuments(text, file ?? "").map((document) => {
    if ("value" in document) return document.value;
    const place = file ? document.source : `line ${document.source?.slice(1) || 1} of the patch`;
    return refuse(`This patch cannot be read, at ${place}. ${document.message}`);
  });
  if (values.length === 0) refuse("This patch is empty. Fill it in, or remove it.");
  const isJson = values.length === 1 && Array.isArray(values[0]);
  if (!isJson && !values.every(isObject))
    refuse("This patch is neither a part of an object nor a list of operations. To name a file, use path.");
  if (isJson && !target) refuse("A list of operations does not say which objects it is for. Give this patch a target.");
  if (!isJson && !values.every((value) => textAt(value, "kind") && textAt(value, "metadata.name"))) {
    const why = target ? ", though any will do beside a target" : " of the object that it changes";
    refuse(`Kustomize needs this patch to have the kind and the metadata.name${why}. Add them.`);
  }
  const kinds = (target ? [target.kind] : values.map((value) => textAt(value, "kind"))).map((kind) => kind ?? "");
  const arePlain = kinds.every((kind) => /^\w+$/.test(kind));
  // Kustomize reads a patch that starts with a bracket only as JSON.
  const written = isJson && text.trimStart().startsWith("[") ? stringifyJson(values[0]) : text;
  return { ...patch, patch: written, type: isJson ? "json" : "strategic", ...(arePlain && { kinds }) };
}
