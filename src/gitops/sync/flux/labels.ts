/** Flux labels each object with the Kustomization or the HelmRelease that applied it. */
import type { Manifest } from "../../../object/manifest.ts";
import { withValue } from "../../../object/path.ts";
import type { AppId } from "../../app.ts";

const KEYS = ["name", "namespace"] as const;

export function withOwnerLabels(manifest: Manifest, group: string, app: AppId): Manifest {
  return KEYS.reduce((rest, key) => withValue(rest, ["metadata", "labels", `${group}/${key}`], app[key]), manifest);
}

export function isLabelledAs({ metadata }: Manifest, group: string, app: AppId): boolean {
  return KEYS.every((key) => metadata.labels?.[`${group}/${key}`] === app[key]);
}
