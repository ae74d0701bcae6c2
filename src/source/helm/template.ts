/** One run of `helm template`. */
import { mkdtempSync, readdirSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import type { ChartCluster } from "../options.ts";
import { readText } from "../text.ts";
import { type Helm, outputOf, tryHelm } from "./helm.ts";
import type { Values } from "./values.ts";

export interface Release {
  helm: Helm;
  name: string;
  namespace: string;
  /** The chart's folder or archive. */
  path: string;
  values: Values;
  isUpgrade: boolean;
}

/** Each template's output, in Helm's order, by its path in the chart: `charts/db/templates/secret.yaml`. */
export type Rendered = Map<string, string>;

/**
 * Helm is told to write files, not to print. It then has no manifest of its own to check against the cluster, where
 * it would refuse the objects that the stack holds and those whose CRDs are not there yet.
 */
export async function template(release: Release, flags: string[], cluster?: ChartCluster): Promise<Rendered> {
  const { helm, name, namespace, path, values, isUpgrade } = release;
  const folder = mkdtempSync(join(helm.scratch, "out-"));
  const args = [
    "template",
    `--namespace=${namespace}`,
    `--output-dir=${folder}`,
    "--include-crds",
    ...(isUpgrade ? ["--is-upgrade"] : []),
    ...flags,
    ...values.flags,
    "--",
    name,
    path,
  ];
  const log = outputOf(helm, await tryHelm(helm, args, cluster), "render the chart", values.tidy).replaceAll(sep, "/");
  return new Map(
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((file) => statSync(join(folder, file)).isFile())
      .map((file) => file.replaceAll(sep, "/"))
      .map((file) => ({ file, written: log.indexOf(`/${file}\n`) }))
      .sort((a, b) => a.written - b.written)
      .map(({ file }) => [file.slice(file.indexOf("/") + 1), readText(join(folder, file), helm.chart)]),
  );
}
