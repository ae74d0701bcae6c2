/** Decides one hook: how it differs from its last run, what it would destroy, and whether the server takes it. */
import type { ApiStatus } from "../../cluster/cluster.ts";
import { runsToCompletion } from "../../kinds/job.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { secretFieldsOf } from "../../kinds/secret.ts";
import { isOn } from "../../object/annotations.ts";
import { content } from "../../object/content.ts";
import type { HookEvent } from "../../object/declaration.ts";
import { diff } from "../../object/diff.ts";
import { equal } from "../../object/json.ts";
import { describe, keyInCluster, type Manifest } from "../../object/manifest.ts";
import { distinct, type Path, withValue } from "../../object/path.ts";
import type { Problem } from "../../object/problem.ts";
import { helmReleaseOf, isHelmHook, isSameRender } from "../../object/release.ts";
import { byIdentity } from "../../object/schema.ts";
import { secretCopiesIn } from "../../object/secret-copies.ts";
import { secretsOf } from "../../object/secrets.ts";
import type { AppliedObject } from "../../state/record.ts";
import { droppedFieldWarnings } from "../checks/charts.ts";
import { type DecideContext, decideInputOf, secretTextsIn } from "../decide/context.ts";
import { creation } from "../decide/decide.ts";
import { type DecideInput, prepare } from "../decide/decision.ts";
import { needsBehind } from "../decide/deferral.ts";
import { dryCreate, dryRun } from "../decide/dry-run.ts";
import { fitsOnceFreed } from "../dependencies/quota.ts";
import { type DesiredObject, isWritten, NO_HARMS, type ObjectPlan, ownershipOf } from "../object-plan.ts";
import { type About, explain, problemAbout } from "../problems.ts";
import type { ComparedHook, DeclaredHook, HookPlan } from "./release-plan.ts";

/** A hook as an earlier deploy declared it. */
export type EarlierHook = Pick<AppliedObject, "manifest" | "secrets">;

export async function compareHook(
  context: DecideContext,
  hook: DeclaredHook,
  earlier: EarlierHook | undefined,
): Promise<{ compared: ComparedHook; input: DecideInput }> {
  const { object, manifest } = hook;
  const input = await decideInputOf(context, object, manifest);
  const { schema, manager } = input;
  const before =
    earlier && prepare(withValue(earlier.manifest, ["metadata", "namespace"], object.ref.namespace), schema, manager);
  const inBoth = (paths: Path[], of: Manifest): Path[] => paths.flatMap((path) => [path, byIdentity(of, schema, path)]);
  const texts = secretTextsIn(context);
  const masked = distinct([
    ...inBoth([...hook.tainted, ...secretCopiesIn(input.manifest, texts)], input.manifest),
    ...(before ? inBoth([...(earlier.secrets ?? []), ...secretCopiesIn(before, texts)], before) : []),
  ]);

  const isChanged = before && !isSameRender({ ...object.declared, manifest }, earlier.manifest);
  const compared = {
    ...hook,
    isNew: !before,
    differences: isChanged ? diff(content(before), content(input.manifest), schema) : [],
    secrets: secretsOf(secretFieldsOf(manifest), masked, [manifest, input.manifest, before, object.live]),
  };
  return { compared, input };
}

export async function planHook(
  context: DecideContext,
  plans: readonly ObjectPlan[],
  run: { release: string; hook: DeclaredHook; event: HookEvent; isResumed?: boolean; earlier?: EarlierHook },
): Promise<HookPlan> {
  const { compared, input } = await compareHook(context, run.hook, run.earlier);
  const { object, manifest, secrets } = compared;
  const { ref, live, declared } = object;
  const about: About = { ref, origin: declared.origin, secrets, isOfChart: true };
  // Deleting a CRD or a Namespace would take other objects with it.
  const isInPlace =
    kindOf(ref).contents !== undefined ||
    (!runsToCompletion(ref) && !declared.hook?.deletePolicies.includes("before-hook-creation"));
  const loss = lossOf(object, input.manifest, isInPlace);

  const refusals = refusalsOf(context, compared, isInPlace).map(({ code, text }) =>
    problemAbout(about, code, `The hook ${describe(ref)} ${text}`),
  );
  const isConsented = context.input.flags.allow?.includes("data-loss") === true || isOn(manifest, "disposable");
  const unconsented = loss && !isConsented && refusals.length === 0 ? [consentProblem(about, loss)] : [];
  const { refusal, unverified } = await askServer(object, input, isInPlace, plans);
  const denials = refusal ? explain(about, refusal, live && isInPlace ? "update" : "create", input) : [];
  return {
    ...compared,
    release: run.release,
    event: run.event,
    isInPlace,
    isResumed: run.isResumed,
    ...(run.isResumed && { differences: [] }),
    write: creation(input, input.manifest, []),
    harms: loss ? new Map([["data-loss", loss]]) : NO_HARMS,
    unverified,
    isRefused: refusal !== undefined,
    findings: [
      ...[...refusals, ...unconsented, ...denials].map((problem) => ({ problem })),
      ...droppedFieldWarnings(about, input),
    ],
  };
}

function refusalsOf(
  { input: { stack, flags }, snapshot }: DecideContext,
  hook: ComparedHook,
  isInPlace: boolean,
): { code: Problem["code"]; text: string }[] {
  const { object, manifest, isKnown } = hook;
  const { key, live } = object;
  if (!isKnown) return [{ code: "invalid-hook", text: "takes a value that is not known yet. Give it one that is." }];
  if (!live) return [];
  const ownership = ownershipOf(stack, object, live);
  // Helm owns none of its hooks, so what any of them left may go. An ordinary object of this name has its own checks.
  const mayGo = ownership.whose === "ours" || isHelmHook(live) || snapshot.objects.has(key);
  const isAdopted = flags.adopt && ownership.whose === "someone else's" && (isInPlace || isOfRelease(live, object));
  if (!mayGo && !isAdopted) {
    const way = isInPlace ? "Pass --adopt to take it over, or rename one of them." : "Rename one of them.";
    return [
      {
        code: "not-owned",
        text: `would ${isInPlace ? "overwrite" : "delete"} an object of that name that is not the stack's. ${way}`,
      },
    ];
  }
  if (isInPlace || ![live, manifest].some((one) => isOn(one, "protect"))) return [];
  const text =
    "would be deleted and made anew, but leadline/protect forbids that. To allow it, remove the annotation, from the live object too.";
  return [{ code: "protected", text }];
}

/** Whether Helm deployed it as an ordinary object of this release, in a version where it was no hook yet. */
function isOfRelease(live: Manifest, { declared }: DesiredObject): boolean {
  return helmReleaseOf(live).name === declared.release?.name;
}

/** What is lost with the object that is there. What a chart makes anew at every upgrade holds nothing that must last. */
function lossOf({ ref, live, entry, declared }: DesiredObject, next: Manifest, isInPlace: boolean): string | undefined {
  if (!live) return undefined;
  const { hook, release } = declared;
  const isRenewed =
    hook?.events.some((event) => event.endsWith("-upgrade")) || hook?.deletePolicies.includes("hook-succeeded");
  const fields = secretFieldsOf(ref);
  if (fields.length > 0) {
    const isOverwritten = fields.some((field) => live[field] && !equal(live[field], next[field]));
    return isOverwritten && !isRenewed && release?.operation !== "delete"
      ? "its values are replaced, which others may still use"
      : undefined;
  }
  const isFromLastRun = entry?.hook ?? Boolean(release?.deployed?.length && isHelmHook(live));
  return isInPlace || (isRenewed && isFromLastRun) ? undefined : kindOf(ref).dataLoss?.(live);
}

function consentProblem(about: About, loss: string): Problem {
  const ways = 'pass --allow data-loss, or annotate it with leadline/disposable: "true"';
  const message = `The hook ${describe(about.ref)} would be made anew, and ${loss}. To go ahead, ${ways}.`;
  return { ...problemAbout(about, "hook-loses-data", message), allow: "data-loss" };
}

async function askServer(
  object: DesiredObject,
  input: DecideInput,
  isInPlace: boolean,
  plans: readonly ObjectPlan[],
): Promise<{ refusal?: ApiStatus; unverified?: string }> {
  if (input.deploy?.crd?.state === "new") return { unverified: "its CRD does not exist yet" };
  if (isInPlace && object.live) {
    const answer = await dryRun(input, "apply", input.manifest);
    return answer.ok ? {} : { refusal: answer.refusal };
  }
  const created = await dryCreate(input, input.manifest);
  if (!created.ok) return { refusal: created.refusal };
  if (!created.denial) return { unverified: created.unverified };
  return (await mayBeLifted(created.denial, object, input, plans))
    ? { unverified: "admission denies it until an earlier write of this deploy is made" }
    : { refusal: created.denial };
}

/** Whether a denial may be over by the hook's turn: its last run makes room, or what it needs is written by then. */
async function mayBeLifted(
  denial: ApiStatus,
  object: DesiredObject,
  input: DecideInput,
  plans: readonly ObjectPlan[],
): Promise<boolean> {
  if (denial.quota) return fitsOnceFreed(input, denial, input.manifest, [object]);
  const written = new Set(plans.filter(isWritten).map((plan) => plan.object.key));
  return needsBehind(input.manifest, denial).some(
    (need) => input.deploy?.creates(need) || written.has(keyInCluster(object.ref.cluster, need)),
  );
}
