import { crdDetails } from "../kinds/crd-change.ts";
import { instructionsOf } from "../object/annotations.ts";
import { type HookEvent, type Origin, placeOf } from "../object/declaration.ts";
import { diff } from "../object/diff.ts";
import { type FieldChange, UNKNOWN } from "../object/field-change.ts";
import { groupBy } from "../object/group.ts";
import { equal, type Json, stringifyJson } from "../object/json.ts";
import { namesWriter } from "../object/managers.ts";
import { keyOf, type ObjectRef, toRef } from "../object/manifest.ts";
import { formatPath, valueAt } from "../object/path.ts";
import { byIdentity } from "../object/schema.ts";
import { mask, scrub, type Secrets } from "../object/secrets.ts";
import { type Blamed, expectedAction } from "./decide/decision.ts";
import {
  actionOf,
  type DecidedStack,
  type DeclaredPlan,
  type Finding,
  type Harms,
  harmsWith,
  type ObjectPlan,
  type Unknown,
} from "./object-plan.ts";
import type { Graph } from "./order/graph.ts";
import { type Change, HARMS, type PlannedHook } from "./plan.ts";
import { merged } from "./references/values.ts";
import { type ComparedHook, type HookPlan, isBefore, type ReleasePlan } from "./releases/release-plan.ts";

/** The problems that say that a write would fail, or that nobody can tell. The others hold back a write that would pass. */
const FAILURES = ["claim-taken", "claim-doubtful", "denied", "forbidden", "pods-refused"];

/** The one place where a `Change` is built. Nothing in it is assigned twice, and no secret value gets past it. */
export function changesOf({ plans, deleteRefusals }: DecidedStack, graph: Graph, findings: Finding[]): Change[] {
  const byKey = groupBy(
    findings.filter((finding) => "key" in finding),
    ({ key }) => key,
  );
  const failing = new Set(
    findings
      .flatMap((finding) => ("problem" in finding ? finding.problem : []))
      .flatMap(({ code, object }) => (object && FAILURES.includes(code) ? keyOf(object) : [])),
  );
  return [...plans].map(([key, plan]) => {
    const own = byKey.get(key) ?? [];
    const harms = harmsWith(plan, own);
    const unverified = whyUnverified(plan, own);
    const isDenied = deleteRefusals.has(key) || (plan.type === "declared" && plan.denial !== undefined);
    const after = [...new Set(graph.edgesTo.get(key)?.map(({ first }) => first))];
    const notes = [...notesOf(plan, harms), ...own.flatMap((finding) => ("note" in finding ? finding.note : []))];
    const reason = reasonOf(plan, harms);
    const { apiVersion, ...name } = plan.object.ref;
    return {
      apiVersion,
      ...name,
      action: actionOf(plan),
      impact:
        HARMS.findLast((harm) => harms.has(harm)) ?? (plan.type === "declared" && plan.rollout ? "restart" : "none"),
      ...(harms.size > 0 && { harms: Object.fromEntries(harms) }),
      verified: isAnswered(plan) && !unverified && !isDenied && !failing.has(key),
      ...(unverified && { unverified }),
      ...(reason && { reason }),
      ...(plan.action === "replace" && plan.isReasonInFields && harms.size === 0 && { reasonInFields: true }),
      ...(plan.type === "declared" && detailsOf(plan)),
      ...(after.length > 0 && { after: after.flatMap((first) => plans.get(first)?.object.ref ?? []) }),
      ...(notes.length > 0 && { notes }),
    };
  });
}

/** For an object in a cluster whose kubeconfig is not known yet. One with no `origin` is no longer declared. */
export function pendingChange(
  { ref, origin, isHook }: { ref: ObjectRef; origin?: Origin; isHook?: boolean },
  kubeconfig: Unknown,
): Change {
  return {
    ...ref,
    action: "deferred",
    impact: "none",
    verified: false,
    unverified: `the kubeconfig of cluster ${ref.cluster} is not known yet`,
    waitsFor: chainOf(kubeconfig),
    ...(origin && { source: placeOf(origin) }),
    ...(!origin && !isHook && { notes: ["It is no longer declared, and is dropped once its cluster is reached."] }),
  };
}

/** For an object in a cluster that the stack has lost. */
export function forgottenChange(ref: ObjectRef, server: string): Change {
  const reason = `it stays in the cluster at ${server}`;
  return { ...toRef(ref), action: "forget", impact: "none", verified: true, reason };
}

/** For a CRD of a chart that is left to whoever holds it. */
export function sharedCrdChange({ object }: ObjectPlan): Change {
  return {
    ...object.ref,
    action: "unchanged",
    impact: "none",
    verified: true,
    reason: "someone else holds it, as the chart has it",
  };
}

/** `runs` are in their order, so each comes after the one before it, and the first post- hook after what is `written`. */
export function hookChangesOf(runs: readonly HookPlan[], written: ObjectRef[]): PlannedHook[] {
  return runs.map((hook, index) => {
    const { object, event, harms, unverified } = hook;
    const previous = runs[index - 1];
    const isFirstPost = !isBefore(hook) && (!previous || isBefore(previous));
    const after = [...(previous ? [previous.object.ref] : []), ...(isFirstPost ? written : [])];
    const action = !object.live ? "create" : hook.isResumed ? "unchanged" : hook.isInPlace ? "update" : "replace";
    return {
      ...object.ref,
      event,
      action,
      impact: HARMS.findLast((harm) => harms.has(harm)) ?? "none",
      ...(harms.size > 0 && { harms: Object.fromEntries(harms), reason: [...harms.values()].join("; ") }),
      verified: !hook.isRefused && !unverified,
      ...(unverified && { unverified }),
      ...(action !== "create" && { fields: [], rollout: false }),
      ...hookDetailsOf(hook),
      ...(hook.isResumed && { notes: ["An earlier apply started it, so it is only waited for."] }),
      ...(after.length > 0 && { after }),
    };
  });
}

export function storedHookChangesOf({ changed, dropped }: ReleasePlan): PlannedHook[] {
  const common = { impact: "none", verified: false } as const;
  const atFirstEvent = (events: HookEvent[]) => events.filter((event) => !event.endsWith("-install")).slice(0, 1);
  return [
    ...changed.flatMap((hook) =>
      atFirstEvent(hook.events).map(
        (event): PlannedHook => ({
          ...hook.object.ref,
          event,
          action: hook.isNew ? "create" : "update",
          ...common,
          ...hookDetailsOf(hook),
        }),
      ),
    ),
    ...dropped.flatMap((hook) =>
      atFirstEvent(hook.events).map((event): PlannedHook => ({ ...toRef(hook), event, action: "forget", ...common })),
    ),
  ];
}

function hookDetailsOf({ object: { declared }, differences, secrets }: ComparedHook): Partial<Change> {
  return {
    ...(differences.length > 0 && { fields: fieldChangesOf(differences, secrets) }),
    ...(declared.notes && { notes: declared.notes }),
    source: placeOf(declared.origin),
  };
}

/** Whether the server said yes to the object as it is planned, or there was nothing to ask. */
function isAnswered({ action }: ObjectPlan): boolean {
  switch (action) {
    case "create":
    case "update":
    case "bookkeeping":
    case "replace":
    case "delete":
    case "forget":
    case "unchanged":
      return true;
    case "deferred":
    case "refused":
      return false;
  }
}

function whyUnverified(plan: ObjectPlan, findings: Finding[]): string | undefined {
  if (plan.type === "declared" && plan.unknowns.length > 0) return "one of its values is not known yet";
  return plan.unverified ?? findings.find((finding) => "unverified" in finding)?.unverified;
}

/** The server's complaint is left out where the fields carry it, and a harm has more to say. */
function reasonOf(plan: ObjectPlan, harms: Harms): string | undefined {
  const ofHarms = [...new Set(harms.values())];
  if (plan.type === "dropped") return plan.action === "forget" ? plan.reason : ofHarms[0];
  const isBlamed = plan.differences.some(({ forcesReplace }) => forcesReplace);
  const own = plan.action === "replace" && !(isBlamed && harms.size > 0) ? [scrub(plan.reason, plan.secrets)] : [];
  return [...own, ...ofHarms].join("; ") || undefined;
}

function notesOf(plan: ObjectPlan, harms: Harms): string[] {
  if (plan.type === "dropped")
    return plan.action === "unchanged" ? [`It is no longer declared, but ${plan.reason}.`] : [];
  const { object, rollout, replacement } = plan;
  if (plan.action === "unchanged") return object.live ? [] : ["It ran and removed itself."];
  // A replace's notes say how gently it goes, which is not so where a check has found more harm.
  const ofReplace = harms.size > plan.harms.size ? [] : (replacement?.notes ?? []);
  return [
    ...(object.live && !plan.ownership ? ["It is being deleted, and is created again once it is gone."] : []),
    ...(expectedAction(plan) === "unchanged" ? [] : (object.declared.notes ?? [])),
    ...(rollout?.note ? [rollout.note] : []),
    ...ofReplace,
  ];
}

function detailsOf(plan: DeclaredPlan): Partial<Change> {
  const { object, ownership, rollout, secrets, unknowns } = plan;
  const source = placeOf(object.declared.origin);
  if (!plan.input) return { source };
  const hasFields = expectedAction(plan) === "update" || expectedAction(plan) === "replace";
  const fields = [...(hasFields ? fieldChangesOf(plan.differences, secrets) : []), ...unknownFields(plan)];
  const annotations = ownership && object.live ? diff(instructionsOf(object.live), instructionsOf(plan.future)) : [];
  return {
    source,
    ...((hasFields || fields.length > 0) && { fields }),
    ...(expectedAction(plan) === "update" && object.live && crdDetails(object.live, plan.future, secrets)),
    ...(hasFields && { rollout: rollout !== undefined }),
    ...(rollout?.pods !== undefined && { pods: rollout.pods }),
    ...(ownership && ownership.whose !== "ours" && { adopts: plan.absorbed.filter(namesWriter) }),
    ...(annotations.length > 0 && { annotations: fieldChangesOf(annotations, secrets) }),
    ...(unknowns.length > 0 && { waitsFor: chainOf(merged(unknowns.map(({ value }) => value))) }),
  };
}

function unknownFields({ manifest, unknowns, object, secrets, input }: DeclaredPlan): FieldChange[] {
  return unknowns.map(({ path: position, value }) => {
    const path = byIdentity(manifest, input?.schema, position);
    const before = valueAt(object.live, path);
    return {
      path: formatPath(path),
      change: before === undefined ? "add" : "change",
      ...(before !== undefined && { before: mask(before, path, secrets) }),
      after: UNKNOWN,
      unknown: chainOf(value)[0] ?? "another object",
    };
  });
}

function chainOf({ waitsFor }: Unknown): string[] {
  return waitsFor.map((together) => together.join(" and "));
}

/** Differences as a plan shows them, with every secret value masked. */
export function fieldChangesOf(differences: Blamed[], secrets: Secrets): FieldChange[] {
  return differences.map((difference) => fieldChangeOf(difference, secrets));
}

function fieldChangeOf(
  { path, change, before, after, from, to, entry, forcesReplace }: Blamed,
  secrets: Secrets,
): FieldChange {
  const hasDerived = secrets.derived.length > 0;
  const field: FieldChange = { path: hasDerived ? scrub(formatPath(path), secrets) : formatPath(path), change };
  if (before !== undefined) field.before = before === UNKNOWN ? before : mask(before, path, secrets);
  if (after !== undefined) field.after = after === UNKNOWN ? after : mask(after, path, secrets);
  if (change === "move") Object.assign(field, { from, to });
  if (entry && !hasDerived) field.entry = `${entry[0]}: ${[entry[1]].flat().map(word).join(", ")}`;
  if (!equal(field.before, before) || !equal(field.after, after)) field.secret = true;
  if (after === UNKNOWN) field.unknown = "the server to assign it";
  if (forcesReplace) field.forcesReplace = scrub(forcesReplace, secrets);
  return field;
}

function word(value: Json): string {
  return typeof value === "string" && value !== "" ? value : stringifyJson(value);
}
