/** A HelmRelease's chart, rendered against the sandbox so that `lookup` finds what is there, and then post-rendered. */
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Declared } from "../../../object/declaration.ts";
import { LeadlineError, problemsOf } from "../../../object/problem.ts";
import { withoutSecretTexts } from "../../../object/secret-copies.ts";
import { renderChart } from "../../../source/load.ts";
import { readManifests } from "../../../source/manifests.ts";
import { ALREADY_INSTALLED } from "../../../source/options.ts";
import { toYaml } from "../../../source/yaml-writer.ts";
import type { App, HelmReleaseContent } from "../../app.ts";
import type { SyncContext } from "../strategy.ts";

export async function renderRelease(
  app: App,
  content: HelmReleaseContent,
  isUpgrade: boolean,
  context: SyncContext,
): Promise<Declared[]> {
  const { destination, scratch, signal } = context;
  const values = join(mkdtempSync(join(scratch, "values-")), "values.yaml");
  writeFileSync(values, toYaml(content.values));
  await destination.settle();
  await destination.cluster.discovery({ refresh: true });
  try {
    const rendered = await renderChart(content.chart, {
      cwd: scratch,
      namespace: app.destination.namespace ?? app.namespace,
      release: content.releaseName,
      helm: { values: [values] },
      cluster: async () => ({
        reader: destination.cluster,
        historyOf: async () => (isUpgrade ? ALREADY_INSTALLED : undefined),
      }),
      isForReference: true,
      signal,
    });
    // The chart lies in a scratch folder, whose name would tell a reader nothing.
    const objects = rendered.map((declared) => ({
      ...declared,
      origin: { file: declared.origin.file.replace(content.chart, content.chartName) },
    }));
    const isPlain = ({ hook, isSharedCrd }: Declared): boolean => !hook && !isSharedCrd;
    return [...objects.filter((one) => !isPlain(one)), ...(await postRender(objects.filter(isPlain), content, app))];
  } catch (error) {
    const tidy = (text: string): string =>
      withoutSecretTexts(text, content.secretTexts).replaceAll(content.chart, content.chartName);
    throw new LeadlineError(problemsOf(error).map(({ code, message }) => ({ code, message: tidy(message) })));
  }
}

async function postRender(objects: Declared[], { postRender }: HelmReleaseContent, app: App): Promise<Declared[]> {
  if (!postRender || objects.length === 0) return objects;
  const text = await postRender(objects.map(({ manifest }) => `---\n${toYaml(manifest)}`).join(""));
  const nameOf = ({ manifest }: Declared): string => `${manifest.kind} ${manifest.metadata.name}`;
  const earlier = new Map(objects.map((declared) => [nameOf(declared), declared]));
  return readManifests(text, "the post-renderers' output").map((declared) => ({
    ...(earlier.get(nameOf(declared)) ?? { origin: app.declared.origin }),
    manifest: declared.manifest,
  }));
}
