/** What the plans of other stacks mean for one that comes after them or runs beside them, until they are carried out. */
import {
  type AdmissionRequest,
  admissionChanges,
  intercepts,
  isWebhookConfiguration,
  type ObjectChange,
} from "../../kinds/admission.ts";
import { definedKinds, isCrd } from "../../kinds/custom-resource.ts";
import { isNamespace } from "../../kinds/namespace.ts";
import { isQuota } from "../../kinds/quota.ts";
import { groupBy } from "../../object/group.ts";
import { keptIn } from "../../object/lazy.ts";
import { describe, groupKindOf, keyOf, type ObjectRef } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import { operationsOf } from "../../plan/dependencies/admission.ts";
import { rulesOverPods } from "../../plan/dependencies/pods.ts";
import { checkSharedReservations } from "../../plan/dependencies/reservations.ts";
import {
  actionOf,
  type DecidedStack,
  declaredPlans,
  endStateOf,
  type Finding,
  isWritten,
  objectChanges,
  type ObjectPlan,
} from "../../plan/object-plan.ts";
import type { OtherStacks } from "../../plan/input.ts";
import { type Change, hasChanges } from "../../plan/plan.ts";
import type { ExecutablePlan } from "../../plan/planner.ts";
import { turnsOf, withHookResults } from "../../plan/releases/release-plan.ts";
import { checkSharedQuotas } from "./shared-quotas.ts";

export function madeBy(earlier: ExecutablePlan[]): Pick<OtherStacks, "crds" | "namespaces" | "created"> {
  const changing = earlier.filter(({ plan }) => hasChanges(plan));
  const written = changing.flatMap(({ plans }) => declaredPlans(plans.values())).filter(isWrittenHere);
  const hooks = changing.flatMap(({ hooks }) => hooks).filter(({ object }) => !object.ref.cluster && !object.live);
  const created = [...written.filter((plan) => actionOf(plan) === "create"), ...hooks].map(({ object }) => object);
  const crds = [
    ...hooks.map(({ manifest }) => ({ manifest, before: undefined })),
    ...written
      .filter((plan) => actionOf(plan) !== "update" || plan.differences.some(({ path }) => path[0] === "spec"))
      .filter((plan) => actionOf(plan) !== "unchanged")
      .map((plan) => ({ manifest: plan.manifest, before: plan.action === "replace" ? undefined : plan.object.live })),
  ].filter(({ manifest }) => isCrd(manifest));
  return {
    crds: new Map(crds.map((crd) => [crd.manifest.metadata.name, crd])),
    namespaces: new Set([
      ...created.filter(({ ref }) => isNamespace(ref)).map(({ ref }) => ref.name),
      ...earlier.filter(({ lacksNamespace }) => lacksNamespace).map(({ stack }) => stack.namespace),
    ]),
    created: new Set(created.map(({ key }) => key)),
  };
}

function isWrittenHere(plan: ObjectPlan): boolean {
  return isWritten(plan) && !plan.object.ref.cluster;
}

/**
 * A dry run saw today's admission. Where an earlier stack changes that, the change is unverified, and a denial that the
 * earlier stack may lift is no problem yet. The stack is planned again at its turn.
 */
export function withEarlierAdmission(executable: ExecutablePlan, earlier: ExecutablePlan[]): ExecutablePlan {
  const judged = judgedBy(earlier, executable);
  const lifted = new Set(judged.filter(({ mayLift }) => mayLift).map(({ key }) => key));
  const problems = executable.plan.problems.filter(
    ({ code, object }) => !((code === "denied" || code === "pods-refused") && object && lifted.has(keyOf(object))),
  );
  return withFindings(
    { ...executable, plan: { ...executable.plan, problems } },
    judged.map(({ key, by, stack }) => ({
      key,
      unverified: `${describe(by)}, which bears on its admission, changes first, in the stack ${stack}`,
    })),
  );
}

/**
 * Checks a plan together with those of the same cluster that are `earlier`, and those `beside` it, which run at the same
 * time. What is sure to fail is refused before any stack starts.
 */
export function withSharedLimits(
  executable: ExecutablePlan,
  earlier: ExecutablePlan[],
  beside: ExecutablePlan[],
): ExecutablePlan {
  const changing = (some: ExecutablePlan[]) =>
    some.filter(({ plan }) => hasChanges(plan)).map((other) => effectsOf(other).result);
  if (!hasChanges(executable.plan)) return executable;
  const [before, meanwhile] = [changing(earlier), changing(beside)];
  if (before.length + meanwhile.length === 0) return executable;
  const { decided, hooks } = executable;
  return withFindings(executable, [
    ...[decided, ...turnsOf(decided, hooks).map(({ turn }) => turn)].flatMap((turn) => [
      ...checkSharedReservations(turn, [...before, ...meanwhile]),
      ...checkSharedQuotas(turn, before, meanwhile),
    ]),
    ...judgedBy(beside, executable).map(({ key, by, stack }) => ({
      key,
      unverified: `${describe(by)}, which bears on its admission, changes at the same time, in the stack ${stack}`,
    })),
  ]);
}

/** A change keeps its first reason to be unverified, and an object its first problem of each code. */
function withFindings(executable: ExecutablePlan, findings: Finding[]): ExecutablePlan {
  if (findings.length === 0) return executable;
  const { plan } = executable;
  const found = findings.flatMap((finding) => ("problem" in finding ? finding.problem : []));
  const refused = new Set(found.flatMap(({ object }) => (object ? keyOf(object) : [])));
  const doubts = groupBy(
    findings.filter((finding) => "unverified" in finding),
    ({ key }) => key,
  );
  const judged = <One extends Change>(change: One): One => {
    if (refused.has(keyOf(change))) return { ...change, verified: false };
    const reason = doubts.get(keyOf(change))?.[0].unverified;
    return reason ? { ...change, verified: false, unverified: change.unverified ?? reason } : change;
  };
  const nameOf = ({ code, object }: Problem): string => `${code} ${object && keyOf(object)}`;
  const known = new Set(plan.problems.map(nameOf));
  const added = [...groupBy(found, nameOf)].flatMap(([name, [first]]) => (known.has(name) ? [] : first));
  return {
    ...executable,
    plan: {
      ...plan,
      changes: plan.changes.map(judged),
      ...(plan.hooks && { hooks: plan.hooks.map(judged) }),
      problems: [...plan.problems, ...added],
    },
  };
}

/** Each write that a change of the `others` bears on, with that change, and whether it may lift today's denial. */
function judgedBy(others: ExecutablePlan[], { plans, decided, hooks }: ExecutablePlan) {
  const written = [...plans.values(), ...hooks.map(({ plan }) => plan)].filter(isWrittenHere);
  const changing = written.length > 0 ? others.filter(({ plan }) => hasChanges(plan)) : [];
  const rules = changing.flatMap((other) => effectsOf(other).rules);
  const ofWrites = (rules.length > 0 ? written : []).flatMap((plan) => {
    const { key, ref, address, live } = plan.object;
    const operations = operationsOf(plan);
    const request = { ref, resource: address.resource, operations, before: live, after: endStateOf(plan) };
    const denial = plan.type === "declared" ? plan.denial : undefined;
    const near = rules.filter(({ namespace }) => namespace === undefined || namespace === ref.namespace);
    const lifting = denial && near.find((rule) => rule.explains(denial) && rule.judges(request, true));
    const rule = lifting ?? near.find((one) => one.judges(request, false));
    return rule ? { key, by: rule.by, stack: rule.stack, mayLift: lifting !== undefined } : [];
  });
  const ofPods = (decided.podRefusals.size > 0 ? changing : []).flatMap((other) => {
    const rulesOver = rulesOverPods(effectsOf(other).objects);
    return declaredPlans(written).flatMap((plan) => {
      const { key } = plan.object;
      const refusals = decided.podRefusals.get(key);
      const found = refusals ? rulesOver(plan, refusals) : [];
      return found.map(({ by, lifts }) => ({ key, by, stack: other.stack.name, mayLift: lifts.length > 0 }));
    });
  });
  return [...ofWrites, ...ofPods];
}

const effects = new WeakMap<ExecutablePlan, { result: DecidedStack; objects: ObjectChange[]; rules: Rule[] }>();

/** What a stack's deploy leaves for the others. Every other stack asks, so it is worked out once. */
function effectsOf(other: ExecutablePlan) {
  return keptIn(effects, other, () => {
    const result = withHookResults(other.decided, other.hooks);
    const objects = objectChanges(result, ({ cluster }) => !cluster);
    return { result, objects, rules: rulesOf(objects, other.stack.name) };
  });
}

interface Rule {
  stack: string;
  by: ObjectRef;
  namespace?: string;
  judges(request: AdmissionRequest, isDenied: boolean): boolean;
  explains(denial: { category: string; policy?: string }): boolean;
}

function rulesOf(objects: ObjectChange[], stack: string): Rule[] {
  const changed = objects.filter(({ before, after }) => before !== after);
  return [
    ...admissionChanges(objects).map((change) => ({ ...change, stack })),
    ...changed.flatMap(({ ref, after }): Rule[] => {
      const rule = { stack, by: ref, namespace: ref.namespace };
      if (isWebhookConfiguration(ref) && after)
        return [{ ...rule, judges: ({ resource }) => intercepts(after, resource), explains: () => false }];
      if (!isQuota(ref)) return [];
      const judges: Rule["judges"] = ({ operations }, isDenied) =>
        isDenied || (!!after && operations.includes("CREATE"));
      return [{ ...rule, judges, explains: ({ category }) => category === "quota-exceeded" }];
    }),
  ];
}

/** Refuses a plan that needs a Namespace or a CRD which a stack creates that it does not wait for. */
export function withMissingDependencies(
  executable: ExecutablePlan,
  unrelated: ExecutablePlan[],
  source: string,
): ExecutablePlan {
  const { plan, stack, lacksNamespace } = executable;
  if (!lacksNamespace && plan.problems.length === 0) return executable;
  const creations = unrelated.flatMap((other) =>
    declaredPlans(other.plans.values())
      .filter((one) => isWrittenHere(one) && actionOf(one) === "create")
      .map(({ object: { ref }, manifest }) => ({ ref, kinds: definedKinds(manifest), by: other.stack.name })),
  );
  const ofNamespace = (name?: string) => creations.find(({ ref }) => isNamespace(ref) && ref.name === name);
  const causeOf = ({ code, object }: Problem) => {
    if (code === "namespace-missing") return ofNamespace(object?.namespace ?? stack.namespace);
    if ((code !== "unknown-kind" && code !== "unserved-version") || !object) return undefined;
    return creations.find(({ kinds }) => kinds.some((kind) => groupKindOf(kind) === groupKindOf(object)));
  };
  const causes = new Set([lacksNamespace ? ofNamespace(stack.namespace) : undefined, ...plan.problems.map(causeOf)]);
  const missing = [...causes].flatMap<Problem>((cause) => {
    if (!cause) return [];
    const message = `The stack ${stack.name} needs ${describe(cause.ref)}, which the stack ${cause.by} creates. Add ${cause.by} to its dependsOn.`;
    return { code: "missing-dependency", message, source };
  });
  const problems = [...missing, ...plan.problems.filter((problem) => !causeOf(problem))];
  return { ...executable, plan: { ...plan, problems } };
}
