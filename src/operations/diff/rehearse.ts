import { rehearsalOf } from "../../kinds/rehearsal.ts";
import type { Declaration, Read } from "../../object/declaration.ts";
import { keyOf, type ObjectRef } from "../../object/manifest.ts";
import type { Plan } from "../../plan/plan.ts";
import { newRecord } from "../../state/record.ts";
import type { Stored } from "../../state/store.ts";
import { draftFor } from "../plan.ts";
import type { Session } from "../session.ts";
import { withDoubts } from "./doubts.ts";
import { provide, withdraw } from "./stand-ins.ts";
import { EVERY_CONSENT, stage } from "./stage.ts";
import { withUnrehearsed } from "./unrehearsed.ts";

/** Stages `old` in the session's sandbox, and plans the new sources, which are read then so that `lookup` finds it. */
export async function rehearse(
  session: Session,
  old: Declaration,
  declareNew: () => Promise<Declaration>,
): Promise<Plan> {
  const stored: Stored = { record: newRecord() };
  const before = secluded(old);
  const props = old.objects.length > 0 ? await provide(session, old.objects, []) : [];
  const refusals = await stage(session, before, stored, (ref) => !isGate(ref));
  if (old.objects.length > 0) {
    stored.version = "rehearsed";
    stored.record.history.push({ revision: 1, status: "succeeded", time: "", by: "", command: "apply", counts: {} });
  }

  const next = await declareNew();
  const after = secluded(next);
  await withdraw(session.cluster, props, next.objects);
  await provide(session, next.objects, old.objects);
  const draft = await draftFor(session, after, stored, EVERY_CONSENT);
  let { plan } = draft;

  // Gates come last, and are planned by themselves: nothing serves them here, so they would refuse all else.
  const gates = old.objects.filter(({ manifest, hook, cluster }) => isGate(manifest) && !hook && !cluster);
  const targets = gates.map(({ manifest }) => `${manifest.kind}/${manifest.metadata.name}`);
  if (targets.length > 0) {
    refusals.push(...(await stage(session, before, stored, isGate, targets)));
    plan = overlaid(plan, (await draftFor(session, after, stored, { ...EVERY_CONSENT, targets })).plan);
  }

  const staged = new Set(stored.record.entries.map(keyOf));
  const discovery = await session.cluster.discovery();
  plan = withUnrehearsed(plan, { old: old.objects, next: next.objects, staged, refusals, discovery });
  const isEventful = plan.changes.some(({ action }) => action !== "unchanged" && action !== "forget");
  return withDoubts({ ...plan, hooks: isEventful ? plan.hooks : undefined }, draft.steps, [
    ...old.objects,
    ...next.objects,
  ]);
}

/** Whether an object has a say in the server's answers about others. */
function isGate(ref: Pick<ObjectRef, "apiVersion" | "kind">): boolean {
  return rehearsalOf(ref).gate !== undefined;
}

/** The plan, with the verdicts on gates taken from another. */
function overlaid(plan: Plan, other: Plan): Plan {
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

/** The declaration with every other cluster's kubeconfig unknown, so that no plan tries to reach one. */
function secluded(declaration: Declaration): Declaration {
  const { clusters = [], reads = [] } = declaration;
  if (clusters.length === 0) return declaration;
  const absent: Read = {
    read: { apiVersion: "v1", kind: "Secret", namespace: "default", name: "kubeconfig-of-another-cluster" },
    origin: { file: "the rehearsal" },
  };
  const kubeconfig = { sources: [{ from: absent, path: ["data"] }], compute: () => null };
  return { ...declaration, reads: [...reads, absent], clusters: clusters.map((one) => ({ ...one, kubeconfig })) };
}
