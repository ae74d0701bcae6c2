/** Argo CD's application controller: when it syncs an Application, what it prunes, and what goes when one is deleted. */
import { definedKinds, isCrd } from "../../../kinds/custom-resource.ts";
import { namespaceRef } from "../../../kinds/namespace.ts";
import { placeOf } from "../../../object/declaration.ts";
import { dig, equal, isObject, numberAt } from "../../../object/json.ts";
import { describe, groupKindOf, keyOf, type Manifest, refOf } from "../../../object/manifest.ts";
import type { Problem } from "../../../object/problem.ts";
import { some } from "../../../object/words.ts";
import type { App } from "../../app.ts";
import type { Destination } from "../destination/destination.ts";
import { unknownKind } from "../destination/refusals.ts";
import { prepareTargets } from "../destination/stand-ins.ts";
import { problemWith, type Target, toTarget, withManifest } from "../destination/target.ts";
import { hookRun } from "../hook-run.ts";
import { newLog, objectsOf, type Strategy, type SyncContext, type SyncLog } from "../strategy.ts";
import { writeObject } from "./apply.ts";
import { compareObject } from "./compare.ts";
import { hasDeletePolicy, isHook, isSkipped, phasesOf, runsAt } from "./hooks.ts";
import { ignoredFieldsOf } from "./ignore-differences.ts";
import { isGenerated, runWaves } from "./operation.ts";
import { projectProblems } from "./project.ts";
import { type Application, applicationOf, hasOption, MANAGER, optionFor, SYNC_OPTIONS, wordsOf } from "./settings.ts";
import { isTracked, ownerOf, withTracking } from "./tracking.ts";
import { wavesOf } from "./waves.ts";

const FINALIZER = "resources-finalizer.argocd.argoproj.io";
const NAMESPACE_METADATA = "spec.syncPolicy.managedNamespaceMetadata";

export const application: Strategy = { deploy, sync, remove };

async function deploy(source: App, context: SyncContext): Promise<void> {
  const { destination } = context;
  const app = applicationOf(source, context);
  const targets = await targetsOf(source, app, destination);
  const isLeft = ({ manifest }: Target): boolean =>
    !isHook(manifest) || !(isGenerated(manifest) || hasDeletePolicy(manifest, "HookSucceeded"));
  const namespace = await namespaceToWrite(app, targets, destination);
  if (namespace) await writeObject(app, namespace, destination);
  const waves = wavesOf(app, targets.filter(isWritten).filter(isLeft), []).filter(({ phase }) => phase !== "SyncFail");
  for (const run of waves.flatMap(({ writes }) => writes)) {
    const writing = run.map(async (target) => {
      const { problems } = await writeObject(app, target, destination);
      // What is too large for a client-side apply, for one, has got there in some other way.
      if (problems.length > 0 && destination.serves(target.ref))
        await destination.write(target, "apply", { manager: MANAGER });
    });
    await Promise.all(writing);
  }
}

async function sync(source: App, before: App | undefined, context: SyncContext): Promise<SyncLog> {
  const app = applicationOf(source, context);
  const targets = await targetsOf(source, app, context.destination);
  const [metadata, old] = [source, before].map((one) => dig(one?.declared.manifest, NAMESPACE_METADATA));
  const hasNewMetadata = before !== undefined && isObject(metadata) && !equal(metadata, old);
  let log = await attempt(source, app, targets, { hasNewMetadata }, context);
  // An automatic sync that fails is tried again, which helps where one write was waiting for another.
  const retry = dig(app.manifest, "spec.syncPolicy.retry");
  if (log.problems.length > 0 && (retry ? numberAt(retry, "limit") : app.isAutomated))
    log = await attempt(source, app, targets, { isRetry: true }, context);

  const declared = new Set(targets.map(({ key }) => key));
  for (const { manifest } of objectsOf(before).filter(({ manifest }) => isCrd(manifest))) {
    const { ref, key } = toTarget({ manifest });
    if (!declared.has(key)) log.leftBehind.push({ ref, reason: "Argo CD does not track or prune a CRD" });
  }
  return log;
}

async function attempt(
  source: App,
  app: Application,
  all: Target[],
  { hasNewMetadata = false, isRetry = false },
  context: SyncContext,
): Promise<SyncLog> {
  const { destination } = context;
  const targets = all.filter(({ manifest }) => !isHook(manifest));
  const ignored = ignoredFieldsOf(app);
  const log = newLog({ targets, warnings: optionWarnings(source, app, ignored.unsupported) });

  const declared = new Set(targets.map(({ key }) => key));
  const extraneous = [...destination.objects].flatMap(([key, live]) =>
    !declared.has(key) && isTracked(app, live) && !isHook(live) && !isSkipped(live) ? [live] : [],
  );
  const pruned = extraneous.filter((live) => app.prunes && optionFor(app, live, "Prune") !== "false");
  const leave = (objects: Manifest[], why: (live: Manifest) => string) =>
    log.leftBehind.push(...objects.map((live) => ({ ref: refOf(live), reason: why(live) })));
  leave(
    extraneous.filter((live) => !pruned.includes(live)),
    (live) => whyNotPruned(app, live),
  );

  const compared = targets.filter(isWritten);
  const comparisons = await Promise.all(compared.map((target) => compareObject(app, target, ignored, destination)));
  const outOfSync = new Set(compared.filter((_, index) => comparisons[index]?.differs));
  log.problems.push(...comparisons.flatMap(({ problems }) => problems), ...missingNamespaces(all, destination));
  if (log.problems.length > 0) return log;

  const isCounted = (live: Manifest): boolean =>
    !wordsOf(live, "argocd.argoproj.io/compare-options").includes("IgnoreExtraneous");
  // An automatic sync that may not prune starts only for an object that it would write.
  const needsObject = app.isAutomated && !app.prunes && compared.length === targets.length;
  const starts = isRetry || outOfSync.size > 0 || (!needsObject && (hasNewMetadata || extraneous.some(isCounted)));
  if (!starts) {
    leave(pruned, () => "it is marked IgnoreExtraneous, so it stays until the next sync");
    return log;
  }
  if (app.prunes && targets.length === 0 && dig(app.manifest, "spec.syncPolicy.automated.allowEmpty") !== true) {
    const message =
      "The app now has no objects, and Argo CD refuses to prune all that it had. If that is meant, set syncPolicy.automated.allowEmpty.";
    log.problems.push({ code: "would-prune-everything", message, source: placeOf(source.declared.origin) });
    return log;
  }

  const written = all.filter(isWritten);
  log.problems.push(
    ...(await whyNotStarted(app, written, destination)),
    ...projectProblems(app, written, context.argoProjects),
  );
  const namespace = log.problems.length === 0 && (await namespaceToWrite(app, all, destination));
  if (namespace) log.problems.push(...(await writeObject(app, namespace, destination)).problems);
  if (log.problems.length > 0)
    return { ...log, notReached: [...[...outOfSync].map(({ ref }) => ref), ...pruned.map((live) => refOf(live))] };

  const isDue = (target: Target): boolean => outOfSync.has(target) || isHook(target.manifest);
  const due = app.options.includes("ApplyOutOfSyncOnly=true") ? written.filter(isDue) : written;
  const respected = due.map((target) => {
    const live = destination.objects.get(target.key);
    const respects = live && !isHook(target.manifest) && app.options.includes("RespectIgnoreDifferences=true");
    return respects ? withManifest(target, ignored.respect(target.manifest, live)) : target;
  });
  // What stays still has its place in the order of the waves.
  const waves = wavesOf(app, respected, extraneous).map((wave) => ({
    ...wave,
    prunes: wave.prunes.filter((live) => pruned.includes(live)),
  }));
  log.warnings.push(...awaitsConfirmation(pruned.filter((live) => optionFor(app, live, "Prune") === "confirm")));
  await runWaves(app, waves, destination, log);
  const pending = new Set([...[...outOfSync].map(({ key }) => key), ...pruned.map((live) => keyOf(refOf(live)))]);
  return { ...log, notReached: log.notReached.filter((ref) => pending.has(keyOf(ref))) };
}

async function remove(source: App, context: SyncContext): Promise<SyncLog> {
  const { destination } = context;
  const app = applicationOf(source, context);
  const cascades = app.manifest.metadata.finalizers?.some((name) => name.split("/")[0] === FINALIZER) === true;
  const targets = await targetsOf(source, app, destination);
  const log = newLog();
  const tracked = [...destination.objects.values()].filter((live) => isTracked(app, live));
  const definitions = targets.filter(({ ref }) => isCrd(ref)).map(({ manifest }) => manifest);
  const whyKept = (live: Manifest): string | undefined => {
    if (!cascades) return `the Application has no ${FINALIZER} finalizer`;
    if (isCrd(live)) return "Argo CD never deletes a CRD with its Application";
    if (optionFor(app, live, "Delete") === "false") return "it has Delete=false";
    return wordsOf(live, "helm.sh/resource-policy").includes("keep")
      ? "it has helm.sh/resource-policy: keep"
      : undefined;
  };
  const doomed = tracked.filter((live) => !whyKept(live));
  for (const live of [...tracked, ...definitions].filter((one) => !isHook(one))) {
    const reason = whyKept(live);
    if (reason) log.leftBehind.push({ ref: refOf(live), reason });
  }
  const confirms = (live: Manifest): boolean =>
    [optionFor(app, live, "Delete"), optionFor(app, live, "Prune")].includes("confirm");
  log.warnings.push(...awaitsConfirmation(doomed.filter(confirms)));
  await Promise.all(doomed.map((live) => destination.remove(refOf(live))));
  for (const event of ["PreDelete", "PostDelete"] as const)
    log.hooks.push(
      ...targets.filter(({ manifest }) => runsAt(manifest, event)).map((target) => hookRun(target, event)),
    );
  return log;
}

async function targetsOf(source: App, app: Application, destination: Destination): Promise<Target[]> {
  const createsNamespace = app.options.includes("CreateNamespace=true");
  const targets = await prepareTargets(destination, objectsOf(source), { namespace: app.namespace, createsNamespace });
  return targets.map((target) => withManifest(target, withTracking(app, target.manifest)));
}

function isWritten({ manifest }: Target): boolean {
  return isHook(manifest) ? phasesOf(manifest).length > 0 : !isSkipped(manifest);
}

/** What `CreateNamespace=true` writes. It is not tracked. */
async function namespaceToWrite(
  app: Application,
  targets: Target[],
  destination: Destination,
): Promise<Target | undefined> {
  if (!app.namespace || !app.options.includes("CreateNamespace=true")) return undefined;
  const { name, ...type } = namespaceRef(app.namespace);
  const plain = toTarget({ manifest: { ...type, metadata: { name } } });
  const managed = dig(app.manifest, NAMESPACE_METADATA);
  if (targets.some(({ key }) => key === plain.key)) return undefined;
  if (!isObject(managed)) return (await destination.get(plain.ref)) ? undefined : plain;
  const annotations = {
    ...(isObject(managed.annotations) && managed.annotations),
    [SYNC_OPTIONS]: "ServerSideApply=true",
  };
  return withManifest(plain, { ...type, metadata: { name, labels: managed.labels, annotations } } as Manifest);
}

function missingNamespaces(targets: Target[], destination: Destination): Problem[] {
  return targets
    .filter(({ ref, manifest }) => !ref.namespace && !isHook(manifest) && destination.resourceOf(ref)?.namespaced)
    .map((target) =>
      problemWith(
        target,
        "namespace-missing",
        `${describe(target.ref)} names no namespace, and neither does the Application's destination.`,
      ),
    );
}

/** What Argo CD checks before it writes anything. Its dry run is on the client, and so finds little else. */
async function whyNotStarted(app: Application, targets: Target[], destination: Destination): Promise<Problem[]> {
  const option = "SkipDryRunOnMissingResource=true";
  const defined = new Set(targets.flatMap(({ manifest }) => definedKinds(manifest)).map(groupKindOf));
  const unknown = targets.filter(
    ({ ref, manifest }) =>
      !destination.serves(ref) &&
      !defined.has(groupKindOf(ref)) &&
      !app.options.includes(option) &&
      !hasOption(manifest, option),
  );
  const shared = (app.options.includes("FailOnSharedResource=true") ? targets : []).flatMap((target) => {
    const live = destination.objects.get(target.key);
    const owner = live && ownerOf(app, live);
    const message = `${describe(target.ref)} belongs to Application ${owner}, and this one has FailOnSharedResource=true.`;
    return owner && owner !== app.instance ? [problemWith(target, "shared-object", message)] : [];
  });
  return [...shared, ...(await Promise.all(unknown.map((target) => unknownKind(destination, target))))];
}

function whyNotPruned(app: Application, live: Manifest): string {
  if (optionFor(app, live, "Prune") === "false") return "it has Prune=false";
  return app.isAutomated
    ? "the Application's automatic sync does not prune"
    : "a sync by hand deletes it only if it is told to prune";
}

function awaitsConfirmation(objects: Manifest[]): Problem[] {
  const names = some(objects.map((live) => describe(refOf(live))));
  const message = `Argo CD waits until someone confirms the deletion of ${names}. What is shown happens once they do.`;
  return objects.length > 0 ? [{ code: "awaits-confirmation", message }] : [];
}

function optionWarnings({ declared }: App, { options }: Application, expressions: string[]): Problem[] {
  const source = placeOf(declared.origin);
  const force = `Argo CD does not read Force=true among an Application's syncOptions. It counts only in an object's ${SYNC_OPTIONS} annotation.`;
  return [
    ...(options.includes("Force=true") ? [{ code: "option-without-effect", message: force, source }] : []),
    ...expressions.map((expression) => ({
      code: "jq-not-evaluated",
      message: `Leadline does not evaluate the jq expression ${expression}, so it compares fields that Argo CD may ignore.`,
      source,
    })),
  ];
}
