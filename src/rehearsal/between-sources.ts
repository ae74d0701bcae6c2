import { rehearsalOf } from "../kinds/rehearsal.ts";
import type { Declaration, Declared } from "../object/declaration.ts";
import { keyOf, type ObjectRef } from "../object/manifest.ts";
import type { Problem } from "../object/problem.ts";
import type { ObjectPlan } from "../plan/object-plan.ts";
import type { Plan } from "../plan/plan.ts";
import { newRecord } from "../state/record.ts";
import type { Stored } from "../state/store.ts";
import { createStandInsFor, loadDeclaration, type SandboxStack } from "./load-declaration.ts";
import { withoutOtherClusters } from "./other-clusters.ts";
import { deleteStandIns } from "./stand-ins.ts";

/** What the sandbox said about the step from one declaration to another. */
export interface Rehearsal {
  plan: Plan;
  /** By key. */
  plans: ReadonlyMap<string, ObjectPlan>;
  old: Declared[];
  next: Declared[];
  /** The keys of the old objects that the sandbox took. */
  loaded: Set<string>;
  /** Why it took no others. */
  refusals: Problem[];
}

/** Loads `old` into the sandbox, and plans the new sources, which are read then so that `lookup` finds it. */
export async function rehearse(
  sandbox: SandboxStack,
  old: Declaration,
  declareNew: () => Promise<Declaration>,
): Promise<Rehearsal> {
  const stored: Stored = { record: newRecord() };
  const before = withoutOtherClusters(old);
  const standIns = old.objects.length > 0 ? await createStandInsFor(sandbox, old.objects, []) : [];
  const refusals = await loadDeclaration(sandbox, before, stored, (ref) => !isGate(ref));
  if (old.objects.length > 0) {
    stored.version = "rehearsed";
    stored.record.history.push({ revision: 1, status: "succeeded", time: "", by: "", command: "apply", counts: {} });
  }

  const next = await declareNew();
  const after = withoutOtherClusters(next);
  const declared = next.objects.map(({ manifest }) => manifest);
  await deleteStandIns(sandbox.cluster, standIns, declared);
  await createStandInsFor(sandbox, next.objects, old.objects);
  const executable = await sandbox.plan(after, stored);
  let { plan } = executable;

  // Gates come last, and are planned by themselves: nothing serves them here, so they would refuse all else.
  const gates = old.objects.filter(({ manifest, hook, cluster }) => isGate(manifest) && !hook && !cluster);
  const targets = gates.map(({ manifest }) => `${manifest.kind}/${manifest.metadata.name}`);
  if (targets.length > 0) {
    refusals.push(...(await loadDeclaration(sandbox, before, stored, isGate, targets)));
    plan = withGateVerdicts(plan, (await sandbox.plan(after, stored, targets)).plan);
  }

  const loaded = new Set(stored.record.entries.map(keyOf));
  return { plan, plans: executable.plans, old: old.objects, next: next.objects, loaded, refusals };
}

/** Whether an object has a say in the server's answers about others. */
function isGate(ref: Pick<ObjectRef, "apiVersion" | "kind">): boolean {
  return rehearsalOf(ref).gate !== undefined;
}

/** The plan, with the verdicts on gates taken from another. */
function withGateVerdicts(plan: Plan, other: Plan): Plan {
  const changes = other.changes.filter(isGate);
  const keys = new Set(changes.map(keyOf));
  const isRedone = ({ object }: { object?: ObjectRef }): boolean => object !== undefined && keys.has(keyOf(object));
  const merged = (list: "problems" | "warnings") => [
    ...plan[list].filter((problem) => !isRedone(problem)),
    ...other[list].filter(isRedone),
  ];
  return {
    ...plan,
    changes: [...new Map([...plan.changes, ...changes].map((change) => [keyOf(change), change])).values()],
    problems: merged("problems"),
    warnings: merged("warnings"),
  };
}
