/** From a chart to the objects and hooks of its release. */
import { resolve } from "node:path";
import { withScratch } from "../../io/temp-folder.ts";
import type { Declared, Release, ReleaseId } from "../../object/declaration.ts";
import { digest } from "../../object/json.ts";
import { formatPath } from "../../object/path.ts";
import { problemsOf } from "../../object/problem.ts";
import { isHelmHook, isSameRender, releaseKeyOf, stableDigest } from "../../object/release.ts";
import { secretTextsOf, withSecretCopies } from "../../object/secret-copies.ts";
import { type ReleaseHistory, type SourceOptions, withoutCredentials } from "../options.ts";
import type { LoadedPatch } from "../patches/read.ts";
import { openChart } from "./chart.ts";
import { withClusterProxy } from "./cluster-proxy.ts";
import { renderOnce, renderWithCrds } from "./crds.ts";
import { type Helm, serverFlags } from "./helm.ts";
import { withInstallChecksums } from "./install-checksums.ts";
import { locateChart } from "./locate.ts";
import type { ChartOutput } from "./output.ts";
import { generatedValuesOf, markGenerated, withSavedValues } from "./random.ts";
import { withAttemptedValues } from "./retry-values.ts";
import { markSecretValues } from "./secret-values.ts";
import type { TemplateInput } from "./template.ts";
import { refuseUnknownVariables } from "./unknown-variables.ts";
import { prepareValues } from "./values.ts";

type Base = Omit<TemplateInput, "isUpgrade" | "revision">;
type ReleaseOutput = ChartOutput &
  Pick<
    Release,
    "operation" | "revision" | "renderedRevision" | "deployed" | "checksums" | "upgradeDigests" | "hasFailed"
  >;

export function render(source: string, options: SourceOptions, patches: LoadedPatch[] = []): Promise<Declared[]> {
  return withScratch(async (scratch) => {
    const { helm: given = {}, namespace, signal } = options;
    const helm: Helm = { chart: withoutCredentials(source), cwd: resolve(options.cwd ?? "."), scratch, signal };
    // Helm is asked for its version while the chart and the cluster are read. A failure is met again at the render.
    if (options.cluster) serverFlags(helm).catch(() => {});
    const chart = await openChart(helm, await locateChart(helm, source, given));
    const values = await prepareValues(helm, chart, options);
    const cluster = await options.cluster?.();
    const id = distinctId(
      {
        namespace,
        name: given.release ?? options.release,
        chart: chart.name,
        ...(cluster?.name && { cluster: cluster.name }),
      },
      options.releaseKeys,
    );
    options.chartOutputs?.push(...values.outputs.map((use) => ({ ...use, release: releaseKeyOf(id) })));
    const base: Base = {
      helm,
      chart,
      values,
      name: id.name,
      namespace,
      skipCrds: given.skipCrds === true,
      patches,
      assumed: [],
    };

    function declare({ objects: rendered, notes, ...state }: ReleaseOutput, { proxy }: Base) {
      const objects = withSavedValues(rendered, cluster?.savedValues?.(id, digestOf(rendered)) ?? []);
      // The notes still have the values that saved ones took the place of.
      const texts = secretTextsOf(
        [
          ...[...objects, ...rendered].map(({ manifest }) => manifest),
          ...(proxy?.lookedUp ?? []),
          ...(state.deployed ?? []),
        ],
        values.secrets.map(({ path, value }) => [formatPath(path), String(value)]),
      );
      const release: Release = {
        ...id,
        ...state,
        versions: chart.versions,
        digest: digestOf(objects),
        secretTexts: texts,
        generated: generatedValuesOf(objects),
        ...(notes && { notes }),
        ...(given.dropUnknownFields && { dropUnknownFields: true }),
      };
      return withSecretCopies(objects.map((declared) => ({ ...declared, release })));
    }

    async function renderWith(input: Base): Promise<Declared[]> {
      const known = await cluster?.historyOf(id);
      if (known || !cluster) return declare(await renderRelease(input, known), input);
      // Only the chart's objects can tell whether it is installed already.
      const install = await renderWithCrds({ ...input, isUpgrade: false, revision: 1 });
      const found = await cluster.historyOf(id, install.output.objects);
      return declare(await (found ? renderRelease(input, found) : completeRender(install, 1, undefined)), input);
    }
    return cluster?.reader
      ? withClusterProxy(cluster.reader, (proxy) => renderWith({ ...base, proxy }))
      : renderWith(base);
  });
}

/** One chart may be deployed twice under one release name, with values that name its objects apart. */
function distinctId(id: ReleaseId, taken = new Set<string>()): ReleaseId {
  let distinct = id;
  for (let copy = 2; taken.has(releaseKeyOf(distinct)); copy++) distinct = { ...id, chart: `${id.chart}#${copy}` };
  taken.add(releaseKeyOf(distinct));
  return distinct;
}

/** A chart that shows its revision keeps the last one while nothing else in it changes, so that an idle plan is empty. */
async function renderRelease(base: Base, history: ReleaseHistory | undefined): Promise<ReleaseOutput> {
  const isUpgrade = history?.isInstalled === true;
  const revision = (history?.revision ?? 0) + 1;
  const renderAs = async (renderedRevision: number): Promise<ReleaseOutput> =>
    completeRender(await renderWithCrds({ ...base, isUpgrade, revision: renderedRevision }), revision, history);
  const showsRevision =
    base.chart.rendersFiles ||
    [base.chart, base.values].some(({ mentions }) => mentions(/\bRevision\b|\.Release\b(?!\.)/));
  if (!history || !showsRevision) return renderAs(revision);

  const output = await renderAs(history.renderedRevision);
  // An install is carried on whatever has changed, and a hook that has the revision in its name must not run twice.
  return !isUpgrade || (!history.hasFailed && isAsDeployed(output.objects, history)) ? output : renderAs(revision);
}

/** Marks the secret and the generated values in what Helm rendered, which takes further renders. */
async function completeRender(
  { input, output: plain }: { input: TemplateInput; output: ChartOutput },
  revision: number,
  history: ReleaseHistory | undefined,
): Promise<ReleaseOutput> {
  await refuseUnknownVariables(input, plain);
  const output = await markSecretValues(input, plain);
  const marked = repeatsLastDeploy(output.objects, history)
    ? output.objects
    : withAttemptedValues(await markGenerated(input, output.objects), history?.attempted);
  return {
    ...output,
    ...(await withInstallChecksums(input, marked, history)),
    operation: input.isUpgrade ? "upgrade" : "install",
    revision,
    renderedRevision: input.revision,
    deployed: typeof history?.deployed === "string" ? undefined : history?.deployed,
    hasFailed: history?.hasFailed,
    upgradeDigests: input.isUpgrade ? undefined : await digestsAsUpgrade(input, marked),
  };
}

/**
 * A render that equals the deployed one has nothing random in it, so it needs no second render to find out. The record's
 * digest tells that of all but the hooks that run only at the install.
 */
function repeatsLastDeploy(objects: Declared[], history: ReleaseHistory | undefined): boolean {
  if (!history?.isInstalled || history.attempted || typeof history.deployed !== "string") return false;
  return !objects.some(isInstallHook) && isAsDeployed(objects, history);
}

/** The plan after an install renders an upgrade. A hook that differs only for that is no change. */
async function digestsAsUpgrade(input: TemplateInput, installed: Declared[]): Promise<string[] | undefined> {
  if (!input.proxy || ![input.chart, input.values].some(({ mentions }) => mentions(/\bIs(?:Install|Upgrade)\b/)))
    return undefined;
  const upgrade = { ...input, isUpgrade: true };
  // A template may refuse an upgrade until `lookup` finds what the install has written.
  const objects = await renderOnce(upgrade)
    .then((output) => markGenerated(upgrade, output.objects))
    .catch((error: unknown) => void problemsOf(error));
  const [before, after] = [installed, objects ?? []].map((all) => digestOf(all.filter(({ hook }) => !hook)));
  if (!objects || before !== after || digestOf(objects) === digestOf(installed)) return undefined;
  const hooks = objects.filter(({ hook }) => hook);
  return [digestOf(objects), ...hooks.map(({ manifest, random }) => stableDigest(manifest, random))];
}

function isAsDeployed(objects: Declared[], { deployed, upgradeDigests = [] }: ReleaseHistory): boolean {
  if (typeof deployed === "string") return [deployed, ...upgradeDigests].includes(digestOf(objects));
  const ordinary = objects.filter(({ hook, isSharedCrd }) => !hook && !isSharedCrd);
  return (
    lasting(objects).every((declared) => deployed.some((manifest) => isSameRender(declared, manifest))) &&
    deployed.filter((manifest) => !isHelmHook(manifest)).length <= ordinary.length
  );
}

function digestOf(objects: Declared[]): string {
  return digest(
    lasting(objects)
      .map(({ manifest, random }) => stableDigest(manifest, random))
      .sort(),
  );
}

/** Without what Helm writes only at the install. */
function lasting(objects: Declared[]): Declared[] {
  return objects.filter((declared) => !declared.isSharedCrd && !isInstallHook(declared));
}

function isInstallHook({ hook }: Declared): boolean {
  return hook?.events.every((event) => event.endsWith("-install")) === true;
}
