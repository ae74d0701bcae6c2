/** Helm installs a chart's `crds/` before it renders, so the templates see those APIs as served. */
import { type Json, listAt, own, textAt } from "../../object/json.ts";
import { problemsOf } from "../../object/problem.ts";
import { readDocuments } from "../documents.ts";
import type { ChartCluster } from "../options.ts";
import { both } from "../tool.ts";
import { type Release, type Rendered, template } from "./template.ts";

export function isInCrds(file: string): boolean {
  return /^(?:charts\/[^/]+\/)*crds\//.test(file);
}

/**
 * The templates whose output changes once the chart's own CRDs are served, with that output. Helm takes extra APIs
 * only offline, so this holds just the templates that otherwise render offline as they did in `rendered`.
 */
export async function onceCrdsAreServed(
  release: Release,
  rendered: Rendered,
  cluster?: ChartCluster,
): Promise<Rendered> {
  const served = cluster?.apiVersions ?? [];
  const documents = [...rendered].flatMap(([file, text]) => (isInCrds(file) ? readDocuments(text, file) : []));
  const brought = documents.flatMap((document) => ("code" in document ? [] : apisOf(document.value)));
  const missing = brought.filter((api) => !served.includes(api));
  if (missing.length === 0) return new Map();

  const offline = (apis: string[]): Promise<Rendered> =>
    template(release, [...(cluster ? [`--kube-version=${cluster.version}`] : []), ...apis.map((api) => `-a=${api}`)]);
  try {
    const [before, after] = await both(
      cluster ? offline(served) : Promise.resolve(rendered),
      offline([...served, ...missing]),
    );
    const files = [...new Set([...before.keys(), ...after.keys()])];
    const changed = files.filter(
      (file) => before.get(file) === rendered.get(file) && before.get(file) !== after.get(file),
    );
    return new Map(changed.map((file) => [file, after.get(file) ?? ""]));
  } catch (error) {
    // A chart that insists on a lookup does not render offline. The next deploy catches up.
    problemsOf(error);
    return new Map();
  }
}

function apisOf(crd: Json): string[] {
  return listAt(crd, "spec.versions")
    .filter((version) => own(version, "served") === true)
    .map((version) => `${textAt(crd, "spec.group")}/${textAt(version, "name")}`)
    .flatMap((api) => [api, `${api}/${textAt(crd, "spec.names.kind")}`]);
}
