/** Fills a sandbox from sources, as if Leadline had deployed them. */
import { entryOf } from "../apply/record-writer.ts";
import { send } from "../apply/send.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { rehearsalOf } from "../kinds/rehearsal.ts";
import type { Declaration, Declared } from "../object/declaration.ts";
import { managerOf, type StackId } from "../object/managers.ts";
import { keyOf, type Manifest, type ObjectRef } from "../object/manifest.ts";
import { withValue } from "../object/path.ts";
import type { Problem } from "../object/problem.ts";
import { declaredPlans } from "../plan/object-plan.ts";
import type { PlanInput } from "../plan/input.ts";
import { planStack } from "../plan/planner.ts";
import { aboutPlan, explain } from "../plan/problems.ts";
import type { Stored } from "../state/store.ts";
import { fillSandbox } from "./fill.ts";
import { createStandIns } from "./stand-ins.ts";

/** A stack in a throwaway sandbox. */
export interface SandboxStack {
  cluster: Cluster;
  stack: StackId;
  /** What to plan against the sandbox with. It has every consent. */
  inputFor(declaration: Declaration, stored: Stored, targets?: string[]): Promise<PlanInput>;
}

/**
 * Writes the chosen objects as an apply would, and notes them in `stored`, which is never saved. Unlike an apply it
 * waits for no pod, runs no hook, and goes on past a refusal. It gives the problems of those that it left out.
 */
export async function loadDeclaration(
  sandbox: SandboxStack,
  declaration: Declaration,
  stored: Stored,
  isChosen: (ref: ObjectRef) => boolean,
  targets?: string[],
): Promise<Problem[]> {
  const manager = managerOf(sandbox.stack);
  const { entries } = stored.record;

  // Each round gives the next one the values and the objects that it was missing.
  for (;;) {
    const loaded = new Set(entries.map(keyOf));
    const { plans, plan } = await planStack(await sandbox.inputFor(declaration, stored, targets));
    const left = declaredPlans(plans.values()).filter(({ object }) => isChosen(object.ref) && !loaded.has(object.key));
    const writes = left.flatMap((one) => {
      if (!("write" in one) || one.problems.length > 0) return [];
      const { address } = one.object;
      return [
        {
          one,
          at: address,
          send: () => send(sandbox.cluster, address, one.write, one.basis, manager),
          inCluster: asDeployed,
        },
      ];
    });
    const answers = await fillSandbox(sandbox.cluster, writes);
    const problems = [...plan.problems];
    for (const [index, { one }] of writes.entries()) {
      const answer = answers[index];
      if (answer?.ok) entries.push(entryOf(one, answer.object, manager, undefined));
      else if (answer) problems.push(...explain(aboutPlan(one), answer.refusal, "create"));
    }
    const written = answers.filter(({ ok }) => ok).length;
    if (written === 0 || written === left.length) return problems;
  }
}

/** Creates the namespaces and classes that `objects` use and that neither they nor `others` declare, and gives them. */
export function createStandInsFor(sandbox: SandboxStack, objects: Declared[], others: Declared[]): Promise<Manifest[]> {
  const { namespace } = sandbox.stack;
  const manifests = objects.filter(({ cluster }) => !cluster).map(({ manifest }) => manifest);
  const declared = [...manifests, ...others.map(({ manifest }) => manifest)];
  const placed = manifests.map((manifest) =>
    asDeployed(withValue(manifest, ["metadata", "namespace"], manifest.metadata.namespace || namespace), declared),
  );
  const record = { apiVersion: "v1", kind: "Secret", metadata: { name: sandbox.stack.name, namespace } };
  return createStandIns(sandbox.cluster, [...placed, record], declared);
}

function asDeployed(manifest: Manifest, all: Manifest[] = []): Manifest {
  return rehearsalOf(manifest).deployed?.(manifest, all) ?? manifest;
}
