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
import { schemaFaults, shapeFaults } from "../../object/validate.ts";
import type { AppliedObject } from "../../state/record.ts";
import { droppedFieldWarnings } from "../checks/charts.ts";
import { type DecideContext, decideInputOf, secretTextsIn } from "../decide/context.ts";
import { inventedIn } from "../decide/compare.ts";
import { creation } from "../decide/decide.ts";
import { type DecideInput, type Decision, prepare, uncompared, type Write } from "../decide/decision.ts";
import { CRD_CHANGES, deferralFor } from "../decide/deferral.ts";
import { dryCreate, dryCreateAside, dryRun } from "../decide/dry-run.ts";
import { heldByOthers, readHolders } from "../dependencies/reservations.ts";
import { isByWebhook } from "../dependencies/webhooks.ts";
import { type DesiredObject, NO_HARMS, ownershipOf } from "../object-plan.ts";
import { type About, explain, faultProblems, problemAbout } from "../problems.ts";
import { type ComparedHook, type DeclaredHook, deletionOf, type HookPlan, isDeletedOn } from "./release-plan.ts";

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

/** `later` has the keys of the stack's objects that are not written before this run. */
export async function planHook(
  context: DecideContext,
  run: { release: string; hook: DeclaredHook; event: HookEvent; isResumed?: boolean; earlier?: EarlierHook },
  later: ReadonlySet<string>,
): Promise<HookPlan> {
  const { compared, input: asToday } = await compareHook(context, run.hook, run.earlier);
  const { object, manifest, secrets, digest, tainted } = compared;
  const { cluster, objects, hooks, dropped } = context.snapshot;
  const holders = await readHolders(cluster, [{ ...object, manifest }], [...objects.values(), ...hooks, ...dropped]);
  const input = inputAtTurn(object, asToday, heldByOthers(holders.objects, object, manifest), later);
  const { ref, live, declared } = object;
  const about: About = { ref, origin: declared.origin, secrets, isOfChart: true };
  // Deleting a CRD or a Namespace would take other objects with it.
  const isInPlace =
    kindOf(ref).contents !== undefined ||
    (!runsToCompletion(ref) && !declared.hook?.deletePolicies.includes("before-hook-creation"));
  const loss = lossOf(object, input.manifest, isInPlace);

  // Its dry run meets today's object, or none, and not what the same deploy has put under its name by then.
  const followsNamesake = !later.has(object.key);
  const cannotDelete =
    followsNamesake && !isInPlace && !live && !(await cluster.dryRunner.can("delete", object.address));
  const refusals = [...refusalsOf(context, compared, isInPlace), ...(cannotDelete ? [CANNOT_DELETE] : [])].map(
    ({ code, text }) => problemAbout(about, code, `The hook ${describe(ref)} ${text}`),
  );
  const isConsented = context.input.flags.allow?.includes("data-loss") === true || isOn(manifest, "disposable");
  const unconsented = loss && !isConsented && refusals.length === 0 ? [consentProblem(about, loss)] : [];
  const overwritesAnother =
    followsNamesake &&
    isInPlace &&
    [objects.get(object.key), ...hooks].some((other) => other?.key === object.key && other !== object);
  const write = creation(input, input.manifest, []);
  const decision: Decision = run.isResumed
    ? { ...uncompared(live ?? manifest), action: "unchanged" }
    : await askServer(input, write, isInPlace);
  // The server cannot be asked about the schema that a CRD is yet to get. It lets a value stand that does not change.
  const faults = input.deploy?.crd
    ? (live && isInPlace ? shapeFaults : schemaFaults)(input.manifest, input.schema)
    : [];
  const denials =
    decision.action === "refused" && decision.status
      ? explain(about, decision.status, decision.expected, input)
      : faultProblems(about, faults);
  return {
    ...compared,
    release: run.release,
    event: run.event,
    isInPlace,
    isResumed: run.isResumed,
    ...(run.isResumed && { differences: [] }),
    write,
    harms: loss ? new Map([["data-loss", loss]]) : NO_HARMS,
    plan: {
      ...decision,
      type: "declared",
      object,
      manifest,
      input,
      digest,
      terms: "",
      secrets,
      tainted,
      harms: NO_HARMS,
      unknowns: [],
      blockers: [],
      problems: [],
    },
    cleanup: isDeletedOn("hook-succeeded", object) ? deletionOf(object) : undefined,
    holders,
    unverified:
      decision.unverified ?? (overwritesAnother ? "it is written over another object of the same deploy" : undefined),
    isRefused: denials.length > 0 || cannotDelete,
    findings: [
      ...[...refusals, ...unconsented, ...denials].map((problem) => ({ problem })),
      ...droppedFieldWarnings(about, input),
    ],
  };
}

const CANNOT_DELETE = {
  code: "forbidden",
  text: "takes the place of an object that the same deploy makes first, and you may not delete that. Ask the cluster's administrator for that right.",
} as const;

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

/**
 * The question for the server, with only what is written by the hook's turn. What it says to an object whose CRD changes
 * later, or whose account is made later, is final.
 */
function inputAtTurn(
  { ref, definedBy }: DesiredObject,
  input: DecideInput,
  freed: ReadonlySet<string>,
  later: ReadonlySet<string>,
): DecideInput {
  const { deploy } = input;
  return {
    ...input,
    deploy: {
      standIn: deploy?.standIn,
      crd: definedBy && later.has(definedBy.key) ? undefined : deploy?.crd,
      freed,
      creates: (other) => deploy?.creates(other) === true && !later.has(keyInCluster(ref.cluster, other)),
    },
  };
}

/** Unlike an ordinary object, a hook is never compared with the live one to choose its write. */
async function askServer(input: DecideInput, write: Write, isInPlace: boolean): Promise<Decision> {
  const { manifest, live, deploy } = input;
  const expected = live && isInPlace ? "update" : "create";
  const meant = {
    ...uncompared(manifest),
    write,
    ...(live && !isInPlace
      ? ({ action: "replace", reason: "it is a hook" } as const)
      : ({ action: expected } as const)),
  } as const;
  if (deploy?.crd?.state === "new") return { ...meant, unverified: "its CRD does not exist yet" };
  const ofCrd = deploy?.crd && CRD_CHANGES;
  const accepted = (future = manifest) => ({
    ...meant,
    future,
    invented: inventedIn(future, manifest, expected === "update" ? live : undefined),
  });
  const refused = (status: ApiStatus): Decision => {
    // Whether an earlier write changes a webhook is for the checks to say.
    const deferral = isByWebhook(status) ? { denial: status } : deferralFor(input, status);
    return deferral ? { ...meant, ...deferral } : { ...uncompared(manifest), action: "refused", expected, status };
  };

  if (expected === "update") {
    const answer = await dryRun(input, "apply", manifest);
    return answer.ok ? { ...accepted(answer.object), unverified: ofCrd } : refused(answer.refusal);
  }
  const created = await dryCreate(input, manifest);
  if (!created.ok) return refused(created.refusal);
  const { unverified = ofCrd, denial } = created;
  const future = created.future ?? (live && !denial ? await dryCreateAside(input, manifest) : undefined);
  return { ...accepted(future), unverified, denial };
}
