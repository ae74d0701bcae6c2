/** What Leadline reads from kustomization files itself, to tell which folders are sources and which files they use. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { type Json, listAt, textAt } from "../../object/json.ts";
import { readDocuments } from "../documents.ts";
import { KUSTOMIZATION_FILE } from "../limits.ts";
import { readText } from "../text.ts";
import { kustomizationIn } from "./run.ts";

/** A Component only changes the kustomizations that list it. */
export function isComponent(folder: string): boolean {
  return textAt(readKustomization(folder), "kind") === "Component";
}

/**
 * The real paths of the folders that these kustomizations build on, at any remove. Deploying one beside its overlay
 * would declare its objects twice. A folder in a cycle is not its own base, so that Kustomize reports the cycle.
 */
export function basesOf(folders: string[]): Set<string> {
  const bases = new Set<string>();
  for (const folder of folders) {
    const reached = allBases(folder);
    if (!reached.has(folder)) for (const base of reached) bases.add(base);
  }
  return bases;
}

/** The real paths of a folder's kustomization file and of those of its bases. */
export function kustomizationFilesOf(folder: string): string[] {
  return [folder, ...allBases(folder)].flatMap((each) => kustomizationIn(each) ?? []);
}

/** The real paths of the local files of manifests, and of Secrets' variables, that a kustomization and its bases list. */
export function inputFilesOf(folder: string): Set<string> {
  const inputsOf = (from: string): string[] => {
    const generators = listAt(readKustomization(from), "secretGenerator");
    return [
      ...localResources(from),
      ...localPaths(
        from,
        generators.flatMap((each) => listAt(each, "envs")),
      ),
    ];
  };
  return new Set([folder, ...allBases(folder)].flatMap(inputsOf).filter((path) => statSync(path).isFile()));
}

/** The real paths of the local files that may be encrypted: those above, patches, and the variables of ConfigMaps. */
export function decryptableFilesOf(folder: string): Set<string> {
  const othersOf = (from: string): string[] => {
    const list = (field: string): Json[] => listAt(readKustomization(from), field);
    return localPaths(from, [
      ...list("patchesStrategicMerge"),
      ...list("patches").flatMap((patch) => textAt(patch, "path") ?? []),
      ...list("configMapGenerator").flatMap((generator) => listAt(generator, "envs")),
    ]);
  };
  return new Set([...inputFilesOf(folder), ...[folder, ...allBases(folder)].flatMap(othersOf)]);
}

function allBases(folder: string): Set<string> {
  const directBases = (from: string): string[] => localResources(from).filter((path) => kustomizationIn(path));
  const reached = new Set(directBases(folder));
  for (const base of reached) for (const further of directBases(base)) reached.add(further);
  return reached;
}

function localResources(folder: string): string[] {
  const kustomization = readKustomization(folder);
  return localPaths(
    folder,
    ["resources", "bases", "components"].flatMap((field) => listAt(kustomization, field)),
  );
}

function localPaths(folder: string, listed: Json[]): string[] {
  return listed
    .flatMap((entry) => (typeof entry === "string" ? [resolve(folder, entry)] : []))
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path));
}

/** One that does not parse is left for Kustomize to explain. */
function readKustomization(folder: string): Json {
  const file = kustomizationIn(folder);
  const [document] = file ? readDocuments(readText(file, file, KUSTOMIZATION_FILE), file) : [];
  return document && "value" in document ? document.value : null;
}
