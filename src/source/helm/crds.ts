/** Helm installs a chart's `crds/` before it renders, so the templates see those kinds as served. */
import { isCrd } from "../../kinds/custom-resource.ts";
import { keyOf, type Manifest, refOf } from "../../object/manifest.ts";
import { problemsOf } from "../../object/problem.ts";
import { readDocuments } from "../documents.ts";
import { tryHelm } from "./helm.ts";
import { withHook } from "./hooks.ts";
import { type ChartOutput, readOutput } from "./output.ts";
import { type TemplateInput, template } from "./template.ts";

/** Patches are part of every render, as a post-renderer is for Helm, so all that compares two renders sees them. */
export async function renderOnce(input: TemplateInput): Promise<ChartOutput> {
  const output = readOutput(input.helm.chart, await template(input));
  if (input.patches.length === 0) return output;
  const { applyPatches } = await import("../patches/apply.ts");
  const patched = await applyPatches(output.objects, input.patches, input.helm.signal);
  return { ...output, objects: patched.map((one) => (one.isSharedCrd ? one : withHook(one))) };
}

/** The chart's output once its CRDs are served, and the input that gives it. Only a render tells which subcharts are on. */
export async function renderWithCrds(input: TemplateInput): Promise<{ input: TemplateInput; output: ChartOutput }> {
  const areNew = (crds: Manifest[]): boolean => input.proxy?.lacksKindOf(crds) ?? crds.length > 0;
  let assumed: Manifest[] = [];
  let output = await renderOnce(input).catch(async (error: unknown) => {
    // A template may insist on one of them.
    problemsOf(error);
    assumed = input.skipCrds ? [] : await everyCrd(input);
    if (!areNew(assumed)) throw error;
    return renderOnce({ ...input, assumed });
  });

  const crds = output.objects.filter(({ isSharedCrd }) => isSharedCrd).map(({ manifest }) => manifest);
  const wanted = areNew(crds) ? crds : [];
  if (keysOf(wanted) !== keysOf(assumed)) output = await renderOnce({ ...input, assumed: wanted });
  return { input: { ...input, assumed: wanted }, output };
}

/** The CRDs of the chart and of all its subcharts, whether those are on or off. */
async function everyCrd({ helm, chart }: TemplateInput): Promise<Manifest[]> {
  const outcome = await tryHelm(helm, ["show", "crds", "--", chart.folder]);
  // Helm 3 prints one file after another, with nothing between them.
  const text = outcome.type === "done" ? outcome.stdout.replace(/^(?=apiVersion:)/gm, "---\n") : "";
  return readDocuments(text, helm.chart)
    .flatMap((document) => ("code" in document ? [] : [document.value as Manifest]))
    .filter((object) => typeof object.apiVersion === "string" && isCrd(object));
}

function keysOf(crds: Manifest[]): string {
  return [...new Set(crds.map((crd) => keyOf(refOf(crd))))].sort().join();
}
