/**
 * The server accepts a workload without asking whether its pods can be made. Where something is deleted for the sake of
 * the workload, that is too late to find out, so the server is asked about one pod and its claims.
 */
import type { ApiStatus, StatusCategory } from "../../cluster/cluster.ts";
import type { ClusterReader, ConnectedCluster, DryRunner } from "../../cluster/connected.ts";
import { complaintIn, ifAllowed, mentionsKind } from "../../cluster/status.ts";
import { withoutPodName } from "../../kinds/admission-message.ts";
import { admissionChanges, isLimitRange, type ObjectChange, POLICIES, readsRequester } from "../../kinds/admission.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { PODS } from "../../kinds/pod.ts";
import { amountsOf, isQuota, scopesOf, usageOf } from "../../kinds/quota.ts";
import { CLAIMS } from "../../kinds/storage.ts";
import { claimsOf, ownedPodOf, podCountOf, restartsPodsItself } from "../../kinds/workload-pods.ts";
import { isOn } from "../../object/annotations.ts";
import { groupBy } from "../../object/group.ts";
import { dig, equal, listAt } from "../../object/json.ts";
import { describe, keyOf, type Manifest, refOf } from "../../object/manifest.ts";
import { without } from "../../object/path.ts";
import type { Problem } from "../../object/problem.ts";
import {
  type DecidedStack,
  type DeclaredPlan,
  declaredPlans,
  type Finding,
  objectChanges,
  type ObjectPlan,
} from "../object-plan.ts";
import { edge, type Edge, type Graph, precedes } from "../order/graph.ts";
import { type About, aboutPlan, factsOf, problemAbout } from "../problems.ts";
import { readQuotasOver, usageWith } from "./quota-sum.ts";
import { orderRoomInQuotas } from "./quota.ts";

/** What the cluster says today against the pods of each workload or hook that is replaced, or that a delete makes room for. */
export async function readPodRefusals(
  stack: DecidedStack,
  plans: readonly ObjectPlan[],
  clusters: readonly ConnectedCluster[],
): Promise<DecidedStack["podRefusals"]> {
  const workloads = declaredPlans(plans).filter((plan) => madeBy(plan).length > 0);
  const mayMakeRoom = workloads.length > 0 && plans.some(({ action }) => action === "delete");
  const makingRoom = (mayMakeRoom ? orderRoomInQuotas(stack) : []).filter(({ until }) => until === "gone");
  const asked = clusters.flatMap((cluster) =>
    workloads
      .filter(({ object }) => object.ref.cluster === cluster.name)
      .filter(({ action, object }) => action === "replace" || makingRoom.some(({ then }) => then === object.key))
      .map(async (plan) => [plan.object.key, await askAboutPods(cluster, plan)] as const),
  );
  return new Map(await Promise.all(asked));
}

/** Such a workload waits for the rules over its pods, so that the question before the delete is answered by the new ones. */
export function orderPodRules(stack: DecidedStack): Edge[] {
  return workloadsIn(stack).flatMap(({ plan: { object }, rules }) =>
    rules
      .filter(({ by }) => stack.plans.has(keyOf(by)))
      .map(({ by }) => {
        const why = `the pods of ${describe(object.ref)} are judged by ${describe(by)}`;
        return edge(keyOf(by), object.key, why, { until: "enforced" });
      }),
  );
}

export function checkPodRefusals(stack: DecidedStack, graph: Graph): Finding[] {
  return workloadsIn(stack).flatMap(({ plan, refusals, rules }): Finding[] => {
    const { key } = plan.object;
    // What is not among the plans is written before them all.
    const earlier = rules.filter(({ by }) => !stack.plans.has(keyOf(by)) || precedes(graph, keyOf(by), key));
    const standing = refusals.filter((refusal) => !earlier.some(({ lifts }) => lifts.includes(refusal)));
    const definite = standing.find(({ isDefinite }) => isDefinite);
    if (definite) return [{ problem: podsRefused(aboutPlan(plan), definite.status) }];
    const [rule] = rules;
    if (rule) return [{ key, unverified: `${describe(rule.by)}, which bears on its pods, changes in the same deploy` }];
    const unverified = "the cluster refuses you a pod of its template, though it may not refuse its controller";
    return standing.length > 0 ? [{ key, unverified }] : [];
  });
}

export function podsRefused(about: About, status: ApiStatus): Problem {
  const message = `The cluster accepts ${describe(about.ref)}, but will refuse its pods: ${complaintAboutPod(about, status)}.`;
  const advice = `Change its template to meet that rule. If the rule does not hold for its controller, annotate it with leadline/skip-pod-check: "true".`;
  return { ...problemAbout(about, "pods-refused", [message, advice]), ...factsOf(status, about) };
}

/** The server's words, without the name of a pod that will never exist. */
export function complaintAboutPod({ secrets }: About, status: ApiStatus): string {
  return withoutPodName(complaintIn(status, { hidesValues: secrets.paths.length > 0 }));
}

function workloadsIn(stack: DecidedStack) {
  const asked = [...stack.podRefusals].flatMap(([key, refusals]) => {
    const plan = stack.plans.get(key);
    return plan?.type === "declared" ? { plan, refusals } : [];
  });
  const rulesOf = rulesOverPods(asked.length > 0 ? objectChanges(stack, () => true) : []);
  return asked.map(({ plan, refusals }) => ({ plan, refusals, rules: rulesOf(plan, refusals) }));
}

/** Finds those of the `objects` whose change bears on a workload's pods, each with the refusals that it may put an end to. */
export function rulesOverPods(objects: readonly ObjectChange[]) {
  const changes = [...groupBy(objects, ({ ref }) => ref.cluster).values()].flatMap(admissionChanges);
  const quotas = objects.filter(({ ref, before, after }) => isQuota(ref) && !equal(before?.spec, after?.spec));
  const dropped = new Set(objects.filter(({ after }) => !after).map(({ ref }) => keyOf(ref)));

  return (plan: DeclaredPlan, refusals: Awaited<ReturnType<typeof askAboutPods>>) => {
    const { cluster, namespace } = plan.object.ref;
    const requests = madeBy(plan).map((after) => ({
      ref: refOf(after, cluster),
      resource: resourceOf(after),
      operations: ["CREATE"],
      after,
    }));
    const ofAdmission = changes
      .filter((change) => change.by.cluster === cluster && (change.namespace ?? namespace) === namespace)
      .flatMap((change) => {
        const { by } = change;
        // What fills in defaults can change the verdict of any other rule.
        const mutates = isLimitRange(by) || by.kind.startsWith("Mutating");
        const lifts = refusals.filter(({ status }) => mutates || change.explains(status));
        return requests.some((request) => change.judges(request, lifts.length > 0)) ? { by, lifts } : [];
      });
    const ofQuotas = quotas
      .filter(({ ref }) => ref.cluster === cluster && ref.namespace === namespace)
      .flatMap(({ ref, after: quota }) => {
        const lifts = refusals.filter(({ status }) => status.quota?.name === ref.name);
        const limited = [...amountsOf(dig(quota, "spec.hard")).keys()];
        const counts = requests.some(({ after, resource }) =>
          limited.some((one) => usageOf(after, resource, quota).has(one)),
        );
        return counts || lifts.length > 0 ? { by: ref, lifts } : [];
      });
    return (
      [...ofAdmission, ...ofQuotas]
        // What is dropped is deleted after every write, unless it stands in one's way.
        .filter(({ by, lifts }) => lifts.length > 0 || !dropped.has(keyOf(by)))
    );
  };
}

/** The first pod and its claims, if a workload's controller sets out to make any once the workload is created. */
function madeBy(plan: DeclaredPlan): Manifest[] {
  if ((plan.action !== "create" && plan.action !== "replace") || plan.unknowns.length > 0) return [];
  const { body } = plan.write;
  const pod = ownedPodOf(body);
  const keepsPods =
    plan.replacement?.survivors?.until === "adopted" &&
    (!plan.rollout || plan.rollout.pods === 0 || !restartsPodsItself(body));
  return !pod || keepsPods || podCountOf(body) === 0 || isOn(body, "skip-pod-check") ? [] : [pod, ...claimsOf(body)];
}

function resourceOf({ kind }: Manifest) {
  return kind === PODS.kind ? PODS : CLAIMS;
}

/** The rules that judge an object by itself, whatever else exists. A LimitRange's default can make a pod invalid. */
const DEFINITE: StatusCategory[] = ["pod-security", "limit-range", "quota-requirement", "policy", "invalid"];

/** What the cluster says now against the first pod of a workload, and against the claims that it does not have yet. */
export async function askAboutPods(
  { reader, dryRunner }: Pick<ConnectedCluster, "reader" | "dryRunner">,
  plan: DeclaredPlan,
): Promise<readonly { status: ApiStatus; isDefinite: boolean }[]> {
  async function isThere({ metadata: { namespace, name } }: Manifest): Promise<boolean> {
    const found = await ifAllowed(reader.get({ resource: CLAIMS, namespace, name }).then((claim) => ({ claim })));
    if (!found) return true;
    const goesWithOwner = !plan.replacement?.survivors && listAt(found.claim, "metadata.ownerReferences").length > 0;
    return found.claim !== undefined && !goesWithOwner;
  }
  const answers = madeBy(plan).map(async (made) => {
    if (made.kind === CLAIMS.kind && (await isThere(made))) return [];
    const { refusal: status, missing } = await admit(dryRunner, made, plan.input?.manager ?? "leadline");
    if (!status) return [];
    if (status.quota || status.category === "missing-right") {
      const beyond = await beyondLimit(reader, made, status);
      return beyond ? [{ status: beyond, isDefinite: true }] : [];
    }
    // A policy may have missed the very reference that was left out.
    if (status.category === "policy" && missing.length > 0) return [];
    if (!DEFINITE.includes(status.category)) return status.category === "denied" ? [{ status, isDefinite: false }] : [];
    const policy = status.policy ? await ifAllowed(reader.get({ resource: POLICIES, name: status.policy })) : undefined;
    return [{ status, isDefinite: !policy || !readsRequester(policy) }];
  });
  return (await Promise.all(answers)).flat();
}

/** What others use of a quota may be free by the pod's turn, or soon after. Only the limit itself is sure to stay. */
async function beyondLimit(reader: ClusterReader, made: Manifest, status: ApiStatus): Promise<ApiStatus | undefined> {
  const { quotas, object } = await readQuotasOver(reader, status.quota?.name, made, true);
  // A default can take a pod out of a scope, and a user who may not create the pod may not see the defaults either.
  const sure = status.quota ? quotas : quotas.filter((quota) => scopesOf(quota).length === 0);
  const [beyond] = sure.flatMap((quota) => {
    const { name } = quota.metadata;
    const usage = usageWith(status.quota, usageOf(object, resourceOf(made), quota), quota);
    const limits = amountsOf(quota.metadata.uid ? dig(quota, "spec.hard") : status.quota?.hard);
    return [...limits]
      .filter(([resource, limit]) => (usage.get(resource) ?? 0) > limit + 1e-6)
      .map(([resource]) => ({
        message: `one ${made.kind === PODS.kind ? "pod" : "claim"} alone needs more ${resource} than ResourceQuota ${name} allows`,
        quota: { name, requested: {}, used: {}, hard: {} },
      }));
  });
  return beyond && { ...status, ...beyond, category: "quota-exceeded" };
}

/**
 * Dry-runs the create of what a controller would make. Someone may yet make what admission looks up and does not find, so
 * that is left out of the next try, and is listed as `missing`.
 */
export async function admit(
  dryRunner: DryRunner,
  made: Manifest,
  manager: string,
): Promise<{ object: Manifest; refusal?: ApiStatus; missing: string[] }> {
  const at = { resource: resourceOf(made), namespace: made.metadata.namespace, name: made.metadata.name };
  const missing: string[] = [];
  for (let object = made; ; ) {
    const answer = await dryRunner.write("create", at, object, manager);
    if (answer.ok) return { object: answer.object, missing };
    const { refusal } = answer;
    const need = kindOf(object)
      .needs?.(object)
      .find((one) => one.checkedAt?.length && refusal.category === "denied" && mentionsKind(refusal, one.kind));
    if (!need) return { object, refusal, missing };
    if (missing.includes(describe(need))) return { object, missing };
    missing.push(describe(need));
    object = without(object, need.checkedAt ?? []);
  }
}
