import type { ClusterIdentity } from "../cluster/cluster.ts";
import type { StackId } from "../object/managers.ts";
import type { ObjectRef } from "../object/manifest.ts";
import { type Entry, type RecordedCluster, revisionOf } from "../state/record.ts";
import type { Stored } from "../state/store.ts";
import {
  changesOf,
  forgottenChange,
  hookChangesOf,
  pendingChange,
  sharedCrdChange,
  storedHookChangesOf,
} from "./change.ts";
import { check, checkHooks } from "./checks/check.ts";
import { checkLostClusters, checkTwinClusters } from "./checks/clusters.ts";
import { readRelated } from "./related.ts";
import { observeAndDecide } from "./observe-and-decide.ts";
import type { PlanInput } from "./input.ts";
import {
  type DecidedStack,
  declaredPlans,
  type Finding,
  isWritten,
  type ObjectPlan,
  type Unknown,
  type Value,
} from "./object-plan.ts";
import { entriesIn, objectsIn } from "./observe/clusters.ts";
import type { Graph } from "./order/graph.ts";
import { order } from "./order/order.ts";
import type { Plan } from "./plan.ts";
import { findUnfilled } from "./references/unfilled.ts";
import { resolveOutputs } from "./references/values.ts";
import { checkLeftBehind, findHelmReleases } from "./releases/helm-releases.ts";
import { afterPreHooks, type HookPlan, type ReleasePlan } from "./releases/release-plan.ts";
import { findingsOfHooks, inTheirOrder, planReleases, withoutHookTakeovers } from "./releases/releases.ts";
import { isLeftToHolder } from "./checks/adoption.ts";
import { anyOf, unmatched } from "./selection.ts";

/** A plan, with all that an apply needs to carry it out. Unlike the plan itself, it holds secret values. */
export interface ExecutablePlan {
  readonly plan: Plan;
  readonly stack: StackId;
  readonly identity: ClusterIdentity;
  readonly stored: Stored;
  /** By key. */
  readonly plans: ReadonlyMap<string, ObjectPlan>;
  readonly graph: Graph;
  /** All that the plan was checked with, so that a project can check its stacks together. */
  readonly decided: DecidedStack;
  readonly releases: readonly ReleasePlan[];
  /** The hooks that run, in their order. */
  readonly hooks: readonly HookPlan[];
  /** The entries that the plans start from, and the clusters that they name. */
  readonly entries: Entry[];
  readonly clusters: RecordedCluster[];
  /** What the kubeconfig of each cluster that cannot be reached yet waits for. Nothing in those has a plan. */
  readonly unreached: ReadonlyMap<string, Unknown>;
  readonly outputs: ReadonlyMap<string, Value>;
  /** Whether the stack's namespace has to be made before anything can be recorded. */
  readonly lacksNamespace: boolean;
}

export type Planner = (input: PlanInput) => Promise<ExecutablePlan>;

/**
 * Plans a whole stack, in four stages: observe, decide, order and check. Only the first two talk to a cluster, and none
 * writes. A plan that is refused is still returned, with its problems.
 */
export async function planStack(input: PlanInput): Promise<ExecutablePlan> {
  const { stack, flags, stored, cluster, isDestroy } = input;
  const decisions = await observeAndDecide(input);
  const { contexts, snapshots } = decisions;
  const own = decisions.plans.filter((plan) => !isLeftToHolder(plan, flags));
  const releases = (await Promise.all(contexts.map((context) => planReleases(context, own)))).flat();
  const plans = withoutHookTakeovers(own, releases, flags);
  const pending = isDestroy ? [] : decisions.pending;
  const lost = checkLostClusters(input, snapshots, pending);
  const isChosen = anyOf(flags.targets, cluster.discovery);
  const unplanned = [
    ...pending
      .flatMap((one) => objectsIn(input, one).map((object) => pendingChange(object, one.kubeconfig)))
      .filter(isChosen),
    ...lost.forgotten.map(({ entry, server }) => forgottenChange(entry, server)),
    ...decisions.plans.filter((plan) => isLeftToHolder(plan, flags)).map(sharedCrdChange),
  ];

  const runs = inTheirOrder(releases.flatMap(({ runs }) => runs));
  const [asked, outputs, ...ofHelm] = await Promise.all([
    readRelated(input, { ...decisions, plans }, runs),
    resolveProgram(input, decisions),
    ...contexts.map((context) => findHelmReleases(context, plans)),
  ]);

  const decided = afterPreHooks(asked.decided, runs);
  const graph = order(decided);
  const hooks = checkHooks(asked.decided, runs);
  const findings: Finding[] = [
    ...snapshots.flatMap(({ problems }) => problems.map((problem) => ({ problem }))),
    ...lost.findings,
    ...findingsOfHooks(hooks, plans),
    ...outputs.findings,
    ...checkTwinClusters(snapshots),
    ...unmatched(flags, [...plans.map(({ object }) => object.ref), ...unplanned], cluster.discovery).map((problem) => ({
      problem,
    })),
    ...check(decided, graph),
    ...asked.findings,
    ...ofHelm.flat(),
    ...contexts.flatMap((context) => checkLeftBehind(context, releases)),
    ...(input.declaration.warnings ?? []).map((warning) => ({ warning })),
  ];

  const { context, server, identity, version } = cluster;
  const written = hooks.length > 0 ? plans.filter(isWritten).map(({ object }) => object.ref) : [];
  const storedHooks = releases.flatMap(storedHookChangesOf);
  const plan: Plan = {
    formatVersion: 1,
    stack: stack.name,
    namespace: stack.namespace,
    ...(asked.createsNamespace && { createsNamespace: true }),
    cluster: { context, server, identity: identity.uid ?? identity.fallback ?? "", version },
    revision: revisionOf(stored.record),
    changes: [...changesOf(decided, graph, findings), ...unplanned],
    problems: findings.flatMap((finding) => ("problem" in finding ? finding.problem : [])),
    warnings: findings.flatMap((finding) => ("warning" in finding ? finding.warning : [])),
    ...(hooks.length > 0 && { hooks: hookChangesOf(hooks, written) }),
    ...(storedHooks.length > 0 && { storedHooks }),
  };
  return {
    plan,
    stack,
    identity,
    stored,
    plans: decided.plans,
    graph,
    decided,
    releases,
    hooks,
    entries: [
      ...snapshots.flatMap(({ entries }) => entries),
      ...pending.flatMap(({ name }) => entriesIn(stored.record, name)),
      ...releases.flatMap(({ adopted }) => adopted),
    ],
    clusters: (input.declaration.clusters ?? []).flatMap(({ name }) =>
      pending.some((one) => one.name === name)
        ? stored.record.clusters.filter((one) => one.name === name)
        : (snapshots.find((one) => one.cluster.name === name)?.recorded ?? []),
    ),
    unreached: new Map(pending.map(({ name, kubeconfig }) => [name, kubeconfig])),
    outputs: outputs.values,
    lacksNamespace: decided.lacksNamespace,
  };
}

/** A program's outputs, and what is wrong with its references. */
async function resolveProgram(
  { declaration, flags, isDestroy, cluster }: PlanInput,
  { plans, snapshots, links, resolve }: Awaited<ReturnType<typeof observeAndDecide>>,
) {
  const outputs = flags.targets?.length ? [] : (declaration.outputs ?? []);
  const clusters = isDestroy ? [] : (declaration.clusters ?? []);
  const uses = [
    ...declaredPlans(plans).flatMap(({ object: { declared, ref } }) =>
      (links.inputs.get(declared) ?? []).flatMap(({ value, isHash }) =>
        isHash ? [] : { value, origin: declared.origin, object: ref },
      ),
    ),
    ...clusters.flatMap(({ kubeconfig: value, origin }) => (value ? { value, origin } : [])),
    ...outputs,
  ];
  const readerOf = (ref: ObjectRef) =>
    (snapshots.find((one) => one.cluster.name === ref.cluster)?.cluster ?? cluster).reader;
  const { values, findings } = await resolveOutputs(outputs, resolve);
  return { values, findings: [...findings, ...(await findUnfilled(uses, resolve, readerOf))] };
}
