import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { type Json, listAt } from "../../object/json.ts";
import { readDocuments } from "../documents.ts";
import { readText } from "../text.ts";
import { kustomizationIn } from "./run.ts";

/**
 * The real paths of the folders that these kustomizations build on, at any remove. Deploying one beside its overlay
 * would declare its objects twice. A folder in a cycle is not its own base, so that Kustomize reports the cycle.
 */
export function basesOf(folders: string[]): Set<string> {
  const bases = new Set<string>();
  for (const folder of folders) {
    const reached = new Set(directBases(folder));
    for (const base of reached) for (const further of directBases(base)) reached.add(further);
    if (!reached.has(folder)) for (const base of reached) bases.add(base);
  }
  return bases;
}

function directBases(folder: string): string[] {
  const file = kustomizationIn(folder);
  const [document] = file ? readDocuments(readText(file, file), file) : [];
  const value: Json = document && "value" in document ? document.value : null;
  return ["resources", "bases", "components"]
    .flatMap((field) => listAt(value, field))
    .flatMap((entry) => (typeof entry === "string" ? [resolve(folder, entry)] : []))
    .filter((path) => existsSync(path) && kustomizationIn(path))
    .map((path) => realpathSync(path));
}
