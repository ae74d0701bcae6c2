import type { Discovery } from "../cluster/cluster.ts";
import { withScratch } from "../io/temp-folder.ts";
import type { Declaration, ReleaseId } from "../object/declaration.ts";
import type { ObjectRef } from "../object/manifest.ts";
import { objectPattern } from "../object/pattern.ts";
import { LeadlineError, problemsOf } from "../object/problem.ts";
import { releaseKeyOf, releasesIn } from "../object/release.ts";
import type { PlanFlags } from "../plan/input.ts";
import { CONSENTS, type Plan } from "../plan/plan.ts";
import { anyOf, unmatched } from "../plan/selection.ts";
import type { SandboxStack } from "../rehearsal/load-declaration.ts";
import { explainNewerKinds } from "../rehearsal/newer-kinds.ts";
import { planUpgrade, playUpgrade } from "../rehearsal/between-sources.ts";
import { rereadable } from "../source/helm/values.ts";
import { ALREADY_INSTALLED, type ChartCluster, hasHelmOptions, type ReleaseHistory } from "../source/options.ts";
import { resolveConfig, type ResolvedConfig } from "./config.ts";
import { declareFor } from "./declaration.ts";
import { compareUnrehearsed } from "./diff/compare-manifests.ts";
import { explainLockedFiles, type LockedFiles } from "./diff/locked-files.ts";
import { type OldSide, oldSide } from "./diff/old-side.ts";
import type { CommandOptions, SourceSelection, StackOptions } from "./options.ts";
import { planInputFor } from "./plan.ts";
import { type Session, withSessionIn } from "./session.ts";

export interface DiffOptions
  extends Omit<StackOptions, "kubeconfig" | "context" | "sandbox">,
    CommandOptions,
    SourceSelection,
    Pick<PlanFlags, "targets"> {
  /** A source, a git revision of `sources`, or `REVISION:PATH`. */
  old: string;
}

/** The plan from `old` to `sources`, rehearsed in a throwaway sandbox. It reaches no other cluster. */
export function diff(given: DiffOptions): Promise<Plan> {
  return withScratch(async (scratch) => {
    const config = await resolveConfig({ sources: [], ...given });
    const { project, program, cwd } = config;
    if (config.sources.length === 0 && !program) {
      const message = "There is nothing to compare with. Give NEW after OLD, or list the sources in leadline.yaml.";
      throw new LeadlineError({ code: "no-sources", message });
    }
    const options = { ...given, helm: { ...given.helm, values: rereadable(given.helm?.values ?? [], cwd, scratch) } };
    // A target that is badly written is refused before a sandbox starts.
    for (const target of options.targets ?? []) objectPattern(target);
    const old = await oldSide(options, config, scratch);

    const stack = options.stack ?? project?.stack ?? program?.name ?? "rehearsal";
    const { plan, discovery } = await compareInSandbox(
      config,
      { ...options, stack },
      (session, lockedFiles) => declareOld(session, old, { ...options, lockedFiles }),
      (session, lockedFiles, releases) => declareFor(session, { ...options, lockedFiles }, releases),
    );
    return filterByTargets(options.targets, discovery)(plan);
  });
}

type Releases = Omit<ChartCluster, "reader">;

/** Starts a sandbox, deploys the old side to it, and plans the new one. */
export function compareInSandbox(
  config: ResolvedConfig,
  options: DiffOptions,
  declareBefore: (session: Session, locked: LockedFiles["old"]) => Promise<Declaration>,
  declareNext: (session: Session, locked: LockedFiles["next"], releases: Releases) => Promise<Declaration>,
): Promise<{ plan: Plan; discovery: Discovery }> {
  const { stack, namespace, signal, onRequest } = options;
  // With no controllers nothing moves by itself, so the same sources always give the same plan.
  const throwaway = { ...options.throwaway, controllers: false, node: false, server: { callsWebhooks: false } };
  return withSessionIn(
    config,
    { stack, namespace, sandbox: "throwaway", throwaway, signal, onRequest },
    async (session) => {
      const locked: LockedFiles = { old: [], next: [] };
      const before = await declareBefore(session, locked.old);
      const upgrade = await planUpgrade(sandboxStackOf(session), before, () =>
        declareNext(session, locked.next, releasesAfter(before)),
      );
      const apis = { version: await session.cluster.version(), discovery: await session.cluster.discovery() };
      const compared = explainNewerKinds(compareUnrehearsed(upgrade, apis.discovery), apis);
      const plan = explainLockedFiles(await playUpgrade(upgrade, compared, signal), locked, upgrade.next);
      const message = `${options.old} declares none of this, so everything is new.`;
      const isAllNew = before.objects.length + locked.old.length === 0;
      const warnings = plan.warnings.concat(isAllNew ? { code: "nothing-before", message } : []);
      const cluster = { ...plan.cluster, context: "rehearsal", server: "", identity: "" };
      return { plan: { ...plan, cluster, warnings }, discovery: apis.discovery };
    },
  );
}

/** The new side's charts upgrade the old side's. One whose output is the same keeps its random values too. */
function releasesAfter({ objects }: Declaration): Releases {
  const find = (id: ReleaseId) => releasesIn(objects).find((release) => releaseKeyOf(release) === releaseKeyOf(id));
  const names = new Set(objects.map(({ manifest }) => `${manifest.kind} ${manifest.metadata.name}`));
  return {
    async historyOf(id, rendered = []) {
      const old = find(id);
      const deployed = objects.filter(({ release }) => old && release === old).map(({ manifest }) => manifest);
      const isKnown = old ?? rendered.some(({ manifest }) => names.has(`${manifest.kind} ${manifest.metadata.name}`));
      return isKnown ? { ...ALREADY_INSTALLED, deployed } : undefined;
    },
    savedValues: (id, digest) => (find(id)?.digest === digest && find(id)?.generated) || [],
  };
}

function sandboxStackOf(session: Session): SandboxStack {
  const consents = { allow: [...CONSENTS], adopt: true, forceConflicts: true, createNamespace: true };
  return {
    cluster: session.cluster,
    stack: session.stack,
    inputFor: (declaration, stored, targets) => planInputFor(session, declaration, stored, { ...consents, targets }),
  };
}

/** Keeps what a plan says of the targets. As in `plan`, no hook runs for part of a stack. */
export function filterByTargets(targets: string[] | undefined, discovery: Discovery): (plan: Plan) => Plan {
  if (!targets?.length) return (plan) => plan;
  const isChosen = anyOf(targets, discovery);
  const concerns = ({ object }: { object?: ObjectRef }): boolean => !object || isChosen(object);
  return ({ hooks: _, storedHooks: __, ...plan }) => ({
    ...plan,
    changes: plan.changes.filter(isChosen),
    problems: [...plan.problems.filter(concerns), ...unmatched({ targets }, plan.changes, discovery)],
    warnings: plan.warnings.filter(concerns),
  });
}

export async function declareOld(
  session: Session,
  old: OldSide | undefined,
  options: DiffOptions & { lockedFiles: LockedFiles["old"] },
): Promise<Declaration> {
  if (!old) return { objects: [] };
  const { config, helm } = old;
  try {
    const { env, signal, kustomizeFlags, lockedFiles } = options;
    const declareAs = (history?: ReleaseHistory) =>
      declareFor(
        {
          ...session,
          program: undefined,
          programPatches: undefined,
          patches: undefined,
          layers: undefined,
          ...config,
        },
        { helm, kustomizeFlags, lockedFiles, env, signal, isForReference: true },
        { historyOf: async () => history },
      );
    // What runs has usually been upgraded, as the new side is. Some charts refuse an upgrade where nothing is installed.
    return await declareAs({ ...ALREADY_INSTALLED, revision: 0 }).catch((error: unknown) => {
      if (!problemsOf(error).some(({ code }) => code === "helm-failed")) throw error;
      return declareAs();
    });
  } catch (error) {
    const problems = problemsOf(error);
    if (problems.every(({ code }) => code === "no-objects" || code === "no-sources")) return { objects: [] };
    // Plain manifests may have become a chart, which the Helm options are then for.
    if (hasHelmOptions(helm) && problems[0]?.code === "not-a-chart")
      return declareOld(session, { ...old, helm: undefined }, options);
    if (await old.repair?.(problems)) return declareOld(session, { config, helm }, options);
    throw new LeadlineError(problems.map((one) => ({ ...one, message: `In ${options.old}: ${one.message}` })));
  }
}
