/** Puts what a rehearsal showed into the plan. */
import type { Cluster } from "../cluster/cluster.ts";
import type { AdmissionRequest } from "../kinds/admission.ts";
import { podOf } from "../kinds/workload-pods.ts";
import { keyOf, type Manifest } from "../object/manifest.ts";
import { without } from "../object/path.ts";
import { type Problem, withAdvice } from "../object/problem.ts";
import { fieldChangesOf } from "../plan/change.ts";
import { compare, inventedIn } from "../plan/decide/compare.ts";
import { expectedAction } from "../plan/decide/decision.ts";
import { OPERATIONS } from "../plan/dependencies/admission.ts";
import type { LocatedObject, ObjectPlan } from "../plan/object-plan.ts";
import { type Change, isPending, type Plan, type PlannedHook } from "../plan/plan.ts";
import type { ExecutablePlan } from "../plan/planner.ts";
import { podRequest } from "./copy/admission.ts";
import type { Limitation } from "./limitation.ts";
import type { Played } from "./play.ts";

export interface Evidence {
  /** Whose dry runs the plan was made with. */
  plannedBy: NonNullable<Change["verifiedBy"]>;
  limitations: readonly Limitation[];
  /** Nothing where the plan was not played: it has no change, or is refused already. */
  played?: Played & { copy: Cluster };
}

const NO_EVIDENCE: Played = { written: new Set(), decided: new Map(), problems: [], pods: [] };

/** Finds the limitations that bear on the writes of a plan, and those that may be the cause of a problem. */
function limitationsIn(executable: ExecutablePlan, limitations: readonly Limitation[]) {
  const requests = new Map<string, AdmissionRequest>([
    ...executable.hooks.map(({ object, manifest, isInPlace }) => {
      const action = !object.live ? "create" : isInPlace ? "update" : "replace";
      return [object.key, requestOf(object, action, manifest)] as const;
    }),
    ...[...executable.plans].map(([key, one]) => {
      const action = one.type === "dropped" ? "delete" : expectedAction(one);
      const after = one.type === "dropped" ? undefined : without(one.future, one.invented);
      return [key, requestOf(one.object, action, after)] as const;
    }),
  ]);
  const limitationsOf = (request: AdmissionRequest | undefined): Limitation[] =>
    request && !request.ref.cluster ? limitations.filter(({ affects }) => affects(request)) : [];
  function excuseFor(
    problem: Problem,
    request = problem.object && requests.get(keyOf(problem.object)),
  ): Limitation | undefined {
    const pod = problem.code === "pods-refused" && request?.after && podOf(request.after);
    if (pod) return excuseFor({ ...problem, code: "denied" }, podRequest(pod));
    return limitationsOf(request).find(({ excuses }) => excuses?.(problem));
  }
  return { requests, limitationsOf, excuseFor };
}

/** The problems of a plan that was made on the copy which the cluster itself may not have. */
export function excusedProblems(executable: ExecutablePlan, limitations: readonly Limitation[]): Problem[] {
  const { problems } = executable.plan;
  if (problems.length === 0) return [];
  const { excuseFor } = limitationsIn(executable, limitations);
  return problems.filter((problem) => excuseFor(problem));
}

export async function withVerdicts(executable: ExecutablePlan, evidence: Evidence): Promise<Plan> {
  const { plan, plans } = executable;
  const { plannedBy, limitations } = evidence;
  const { written, decided, pods, ...played } = evidence.played ?? NO_EVIDENCE;
  const { requests, limitationsOf, excuseFor } = limitationsIn(executable, limitations);

  // The cluster's own refusals stand. One of the copy's may come from what the copy lacks.
  const ofCopy = [...(plannedBy === "rehearsal" ? plan.problems : []), ...played.problems];
  const excused = ofCopy.filter((problem) => excuseFor(problem));
  const excusedBy = new Map(excused.map((problem) => [problem.object && keyOf(problem.object), excuseFor(problem)]));
  const failed = new Set(
    played.problems.flatMap((problem) =>
      problem.object && !problem.allow && !excuseFor(problem) ? keyOf(problem.object) : [],
    ),
  );

  function judged<T extends Change>(change: T, shown: T = change): T {
    const key = keyOf(change);
    const { unverified: _, ...rest } = shown;
    const verified = (verifiedBy: Change["verifiedBy"]): T => ({ ...rest, verified: true, verifiedBy }) as T;
    if (failed.has(key)) return { ...rest, verified: false, unverified: "the rehearsal failed at it" } as T;
    const own = plans.get(key);
    const isByRecord = change.action === "forget" || (own?.type === "declared" && !own.input && !isPending(change));
    const limitation =
      excusedBy.get(key) ??
      limitationsOf(requests.get(key)).find((one) => one.isNotAsked ?? !(isByRecord || one.trustsAcceptance));
    if (change.verified && (plannedBy === "cluster" || (isByRecord && !limitation)))
      return { ...change, verifiedBy: "cluster" };
    if (limitation) return { ...change, verified: false, unverified: limitation.reason };
    const needsNoWrite = (decided.get(key) ?? shown).action === "unchanged" && shown.verified;
    if (written.has(key) || needsNoWrite) return verified("rehearsal");
    return change.verified ? { ...change, verifiedBy: "rehearsal" } : change;
  }

  async function asPlayed(change: Change): Promise<Change> {
    const own = plans.get(keyOf(change));
    // What only the copy assigned stays unknown.
    if (change.verified || change.waitsFor || !own || !evidence.played) return change;
    const later = "write" in own ? undefined : decided.get(own.object.key);
    const shown = later ? { ...later, after: change.after } : change;
    const isDone = written.has(own.object.key) || later?.action === "unchanged";
    return isDone ? withFieldsOn(evidence.played.copy, own, shown) : shown;
  }

  const isDoubtful = ({ problem, pod, isCertain }: Played["pods"][number]): boolean =>
    !isCertain || excuseFor({ ...problem, code: "denied" }, podRequest(pod)) !== undefined;
  const isNew = (problem: Problem): boolean => !plan.problems.some(({ message }) => message === problem.message);
  return {
    ...plan,
    changes: await Promise.all(plan.changes.map(async (change) => judged(change, await asPlayed(change)))),
    ...(plan.hooks && { hooks: plan.hooks.map((hook): PlannedHook => judged(hook)) }),
    problems: [
      ...[...plan.problems, ...played.problems.filter(isNew)].filter((problem) => !excused.includes(problem)),
      ...pods.filter((refusal) => !isDoubtful(refusal)).map(({ problem }) => problem),
    ],
    warnings: [
      ...plan.warnings,
      ...excused.map((problem) =>
        withAdvice(
          { ...problem, code: "refused-in-rehearsal" },
          `The cluster itself may accept it: ${excuseFor(problem)?.reason}.`,
        ),
      ),
      ...pods.filter(isDoubtful).map(({ problem }) => problem),
    ],
  };
}

/** Whether one of these keeps an object from being sent to the copy at all. */
export function isLeftOutBy(limitations: readonly Limitation[]): (object: LocatedObject) => boolean {
  const obstacles = limitations.filter(({ isNotAsked }) => isNotAsked);
  return (object) => obstacles.some(({ affects }) => affects(requestOf(object, "update", undefined)));
}

function requestOf(
  { ref, address, live }: LocatedObject,
  action: keyof typeof OPERATIONS,
  after: Manifest | undefined,
): AdmissionRequest {
  return { ref, resource: address.resource, operations: OPERATIONS[action], before: live, after };
}

/**
 * An unverified change shows what its dry run gave by the old rules, or only what was meant. One that a later round decided
 * starts from what earlier writes left, as when a CRD has pruned a field. The copy has the outcome of the whole deploy.
 */
async function withFieldsOn(copy: Cluster, plan: ObjectPlan, change: Change): Promise<Change> {
  const { live, address } = plan.object;
  const stored = live && change.action !== "create" && (await copy.get(address));
  if (!stored || plan.type === "dropped" || !plan.input) return change;
  const invented = inventedIn(stored, plan.input.manifest, live);
  const forcing = new Map(change.fields?.map(({ path, forcesReplace }) => [path, forcesReplace]));
  const fields = fieldChangesOf(compare(plan.input, live, stored, invented), plan.secrets).map((field) =>
    forcing.get(field.path) ? { ...field, forcesReplace: forcing.get(field.path) } : field,
  );
  if (change.action !== "unchanged") return change.fields ? { ...change, fields } : change;
  return fields.length > 0 ? { ...change, action: "update", fields, rollout: false } : change;
}
