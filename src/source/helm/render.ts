import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Declared } from "../../object/declaration.ts";
import { keyOf, refOf } from "../../object/manifest.ts";
import { LeadlineError, type Problem, problemsOf } from "../../object/problem.ts";
import { readDocuments } from "../documents.ts";
import { generatedFrom } from "../generated.ts";
import type { SourceOptions } from "../options.ts";
import { readText } from "../text.ts";
import { both, withScratch } from "../tool.ts";
import { isInCrds, onceCrdsAreServed } from "./crds.ts";
import { type Helm, serverFlags } from "./helm.ts";
import { neverRuns, withHook, withHookName } from "./hooks.ts";
import { locateChart, withoutCredentials } from "./locate.ts";
import { withRandomNotes } from "./random.ts";
import { type Release, type Rendered, template } from "./template.ts";
import { prepareValues } from "./values.ts";

/** Renders twice, since a field that differs between two renders would differ at every plan. */
export function render(chart: string, options: SourceOptions): Promise<Declared[]> {
  return withScratch(async (scratch) => {
    const helm: Helm = {
      chart: withoutCredentials(chart),
      cwd: resolve(options.cwd ?? "."),
      scratch,
      signal: options.signal,
    };
    const values = prepareValues(helm, options.helm ?? {});
    const path = await locateChart(helm, chart, options.helm ?? {});
    const [flags, cluster] = options.cluster ? await both(serverFlags(helm), options.cluster()) : [[]];
    const name = options.helm?.release ?? options.release;
    const release: Release = {
      helm,
      name,
      namespace: options.namespace,
      path,
      values,
      isUpgrade: cluster?.isUpgrade ?? false,
    };

    const [first, second] = await both(template(release, flags, cluster), template(release, flags, cluster));
    for (const [file, text] of await onceCrdsAreServed(release, first, cluster)) {
      // A template that is random differs there too, and keeps its two renders.
      if (first.get(file) === second.get(file)) for (const rendered of [first, second]) rendered.set(file, text);
    }
    return objectsOf(release, first, second);
  });
}

function objectsOf({ helm, path }: Release, first: Rendered, second: Rendered): Declared[] {
  const chart = basename(helm.chart) === "Chart.yaml" ? dirname(helm.chart) : helm.chart.replace(/[\\/]+$/, "");
  const crds = new Map<string, Declared>();
  const objects: Declared[][] = [];
  const problems: Problem[] = [];
  for (const [file, text] of first) {
    const place = chart === "." ? file : `${chart}/${file}`;
    try {
      if (isInCrds(file)) {
        // Two subcharts may bring the same CRD. Helm installs the first.
        for (const crd of generatedFrom(place, readDocuments(text, place))) {
          const key = keyOf(refOf(crd.manifest));
          if (!crds.has(key)) crds.set(key, crd);
        }
        continue;
      }
      const own = fromTemplate(text, place);
      const other = second.get(file) ?? text;
      if (other === text) objects.push(own);
      else {
        // A subchart's values have another path from the top, so only the chart's own templates give a hint.
        const hinted = file.startsWith("templates/") && existsSync(join(path, file));
        objects.push(withRandomNotes(own, fromTemplate(other, place), hinted ? readText(join(path, file), place) : ""));
      }
    } catch (error) {
      problems.push(...problemsOf(error));
    }
  }
  if (problems.length > 0) throw new LeadlineError(problems);
  return [...crds.values(), ...objects.flat()];
}

function fromTemplate(text: string, place: string): Declared[] {
  const documents = readDocuments(text, place)
    .filter((document) => "code" in document || !neverRuns(document.value))
    .map((document) => ("code" in document ? document : { ...document, value: withHookName(document.value) }));
  return generatedFrom(place, documents).map(withHook);
}
