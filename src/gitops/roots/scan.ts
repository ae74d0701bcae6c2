/** Sorts a repository's files by what they might be to a controller, from their text alone. */
import { listAt, textsAt } from "../../object/json.ts";
import { keptIn } from "../../object/lazy.ts";
import { problemsOf } from "../../object/problem.ts";
import { KUSTOMIZATIONS } from "../../source/find.ts";
import { scalarAt } from "../fields.ts";
import { readKustomization } from "../render/kustomize-files.ts";
import { childOf, leadsOut, parentOf, type Tree, within } from "../repository/tree.ts";

export interface Scan {
  /** The YAML and JSON files that are neither kustomizations nor parts of a chart. */
  manifests: string[];
  /** The folders of charts, without their subcharts. */
  charts: string[];
  /** By their folders. */
  kustomizations: Map<string, { file: string; isComponent: boolean; resources: string[]; patches: string[] }>;
  /** The files and folders that any kustomization names. */
  listed: Set<string>;
}

const scans = new WeakMap<Tree, Scan>();

export function scan(tree: Tree): Scan {
  return keptIn(scans, tree, () => {
    const found: Scan = { manifests: [], charts: [], kustomizations: new Map(), listed: new Set() };
    function visit(folder: string): void {
      const isChart = tree.files.has(childOf(folder, "Chart.yaml"));
      if (isChart) found.charts.push(folder);
      for (const path of tree.list(folder)) {
        const name = path.slice(path.lastIndexOf("/") + 1);
        const type = tree.files.get(path)?.type;
        if (!type && name !== ".github" && !(isChart && /^(?:templates|charts|crds)$/.test(name))) visit(path);
        else if (type === "file" && KUSTOMIZATIONS.includes(name))
          found.kustomizations.set(folder, describe(tree, path));
        else if (type === "file" && /\.(?:ya?ml|json)$/.test(name)) found.manifests.push(path);
      }
    }
    visit("");
    for (const { resources, patches } of found.kustomizations.values()) {
      for (const path of [...resources, ...patches]) found.listed.add(path);
    }
    return found;
  });
}

function describe(tree: Tree, file: string) {
  const folder = parentOf(file);
  const inTree = (paths: string[]) =>
    paths.flatMap((path) => (!path || leadsOut(folder, path) ? [] : within(folder, path)));
  let kustomization = {};
  try {
    const found = tree.files.get(file);
    if (found) kustomization = readKustomization(found);
  } catch (error) {
    problemsOf(error); // It is reported by whatever builds it.
  }
  return {
    file,
    isComponent: scalarAt(kustomization, "kind") === "Component",
    resources: inTree(["resources", "bases", "components"].flatMap((field) => textsAt(kustomization, field))),
    patches: inTree([
      ...listAt(kustomization, "patches").map((patch) => scalarAt(patch, "path")),
      ...textsAt(kustomization, "patchesStrategicMerge"),
    ]),
  };
}

/** The files that a kustomization and its bases list under one field. A file's only resource is itself. */
export function filesOf({ kustomizations }: Scan, top: string, field: "resources" | "patches"): string[] {
  const reached = new Set([top]);
  for (const path of reached) for (const resource of kustomizations.get(path)?.resources ?? []) reached.add(resource);
  if (field === "patches") return [...reached].flatMap((path) => kustomizations.get(path)?.patches ?? []);
  return [...reached].filter((path) => !kustomizations.has(path));
}
