import { namespaceRef } from "../kinds/namespace.ts";
import { keyOf, namespaceKey } from "../object/manifest.ts";
import { readAdmission } from "./dependencies/admission.ts";
import { readClaimUsers } from "./dependencies/claims-in-use.ts";
import { readDeployerAccess } from "./dependencies/deployer-access.ts";
import { readPodRefusals } from "./dependencies/pods.ts";
import { readQuotas } from "./dependencies/quota.ts";
import type { PlanInput } from "./input.ts";
import { type DecidedStack, type Finding, isWritten } from "./object-plan.ts";
import type { ClusterSnapshot } from "./observe/snapshot.ts";
import { dryRunDeletes, dryRunState, missingStateRights, missingWriteRights } from "./decide/preflight.ts";
import { observeAndDecide } from "./observe-and-decide.ts";
import type { HookPlan } from "./releases/release-plan.ts";

/** Asks each cluster what else bears on these plans, so that the order rules and the checks need not. */
export async function readRelated(
  input: PlanInput,
  { plans, snapshots, pending, links }: Awaited<ReturnType<typeof observeAndDecide>>,
  hooks: readonly HookPlan[],
): Promise<{ decided: DecidedStack; findings: Finding[]; createsNamespace: boolean }> {
  const { stack, flags, stored, isDestroy } = input;
  const byKey = new Map(plans.map((plan) => [plan.object.key, plan]));
  const lacksNamespace = snapshots[0]?.missingNamespaces.has(stack.namespace) === true && !stored.version;
  const createsNamespace =
    !isDestroy && lacksNamespace && flags.createNamespace === true && !byKey.has(keyOf(namespaceRef(stack.namespace)));
  const all = [...plans, ...hooks.flatMap(({ plan, cleanup }) => (cleanup ? [plan, cleanup] : plan))];
  const mayWrite = pending.length > 0 || all.some((plan) => plan.type === "dropped" || plan.input);

  const askCluster = async ({ cluster, holders }: ClusterSnapshot) => {
    const own = all.filter((plan) => plan.object.ref.cluster === cluster.name);
    const written = own.filter(isWritten);
    const [deleteRefusals, findings, access, quotas, ...related] = await Promise.all([
      dryRunDeletes(cluster, written),
      missingWriteRights(cluster, written),
      readDeployerAccess(cluster, stack, own),
      readQuotas(cluster, written),
      readAdmission(cluster, written),
      readClaimUsers(cluster, written),
    ]);
    return {
      deleteRefusals,
      findings,
      hiddenQuotas: quotas.forbidden.map((namespace) => namespaceKey({ cluster: cluster.name, namespace })),
      deployer: access?.deployer,
      related: [holders.objects, quotas.objects, access?.related ?? [], ...related].flat(),
    };
  };
  const [stateRights, stateDenials, ...answers] = await Promise.all([
    mayWrite ? missingStateRights(input.cluster, stack, createsNamespace) : [],
    all.some(isWritten) && !lacksNamespace ? dryRunState(input.cluster, stack, stored.version !== undefined) : [],
    ...snapshots.map(askCluster),
  ]);

  const decided: DecidedStack = {
    stack,
    flags,
    isDestroy,
    links,
    plans: byKey,
    earlier: new Map(),
    untargeted: snapshots
      .flatMap(({ objects, dropped }) => [...objects.values(), ...dropped])
      .filter(({ key }) => !byKey.has(key)),
    related: [...answers.flatMap(({ related }) => related), ...hooks.flatMap(({ holders }) => holders.objects)],
    hiddenHolders: new Set([
      ...snapshots.filter(({ holders }) => !holders.isComplete).map(({ cluster }) => cluster.name),
      ...hooks.filter(({ holders }) => !holders.isComplete).map(({ object }) => object.ref.cluster),
    ]),
    hiddenQuotas: new Set(answers.flatMap(({ hiddenQuotas }) => hiddenQuotas)),
    deleteRefusals: new Map(answers.flatMap(({ deleteRefusals }) => deleteRefusals)),
    podRefusals: new Map(),
    deployers: answers.flatMap(({ deployer }) => deployer ?? []),
    recorded: stored.record.entries.filter(({ hook }) => !hook).length,
    isNew: !stored.version,
    lacksNamespace,
  };
  // It takes the quotas to tell which workloads a delete makes room for.
  const podRefusals = await readPodRefusals(
    decided,
    all,
    snapshots.map(({ cluster }) => cluster),
  );
  return {
    decided: { ...decided, podRefusals },
    createsNamespace,
    findings: [...answers.flatMap(({ findings }) => findings), ...stateRights, ...stateDenials],
  };
}
