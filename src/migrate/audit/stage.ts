/** Sets a throwaway sandbox up as the plan found the real cluster. It writes, so it never gets any other cluster. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Answer, Cluster } from "../../cluster/cluster.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { isOfTheNetwork, rehearsalOf, standInsFor } from "../../kinds/rehearsal.ts";
import { tidy, withoutServerFields } from "../../object/content.ts";
import { toFieldsV1 } from "../../object/field-set.ts";
import { dig, textAt } from "../../object/json.ts";
import { keyOf, type Manifest, refOf } from "../../object/manifest.ts";
import { overlay } from "../../object/overlay.ts";
import { declaredFields } from "../../plan/decide/ownership.ts";
import { giveStatus, hasStandIn, makeStandIn, untilServed } from "../../sandbox/staging.ts";
import type { ToolChange, ToolPlan } from "../tool-plan.ts";
import { type Draft, type Resolved, resolve } from "../draft.ts";
import { fill } from "./carry.ts";

/** How the staging of one claim went. */
export interface Staging {
  /** Why its "before" could not be made. It may quote secrets. */
  failure?: string;
  notes: string[];
}

/** What admission looks up when it judges other objects, apart from Namespaces, for which any will do. */
const SUPPORT = /^kubernetes_(storage|priority|runtime)_class|^(Storage|Priority|Runtime)Class$/;
const DEFINITION = "CustomResourceDefinition";

export async function stage(plan: ToolPlan, cluster: Cluster): Promise<Map<ToolChange, Staging>> {
  const typeOf = (draft: Draft | undefined): string => draft?.type ?? textAt(draft?.content, "kind") ?? "";
  const bystanders = plan.bystanders.map((before): ToolChange => ({ ...BYSTANDER, before }));
  const stagings = new Map<ToolChange, Staging>();
  const run = async (claims: ToolChange[]): Promise<void> => {
    for (const claim of claims) if (!stagings.has(claim)) stagings.set(claim, await stageClaim(claim, cluster));
  };
  const all = [...plan.claims, ...bystanders];
  await run(all.filter(({ before }) => typeOf(before) === DEFINITION));
  await run(all.filter(({ before }) => SUPPORT.test(typeOf(before))));
  await run(plan.claims.filter(({ before }) => /^(kubernetes_namespace|Namespace$)/.test(typeOf(before))));
  await run(plan.claims.filter(({ partial }) => !partial));
  await run(plan.claims);
  // Last, so that no stand-in takes the place of an object that the plan has or makes.
  const afters = new Map<ToolChange, Manifest>();
  for (const claim of plan.claims) {
    const after = claim.after && (await resolve(claim.after, cluster));
    if (after) afters.set(claim, concrete(after));
  }
  const planned = new Set([...afters.values()].map((object) => keyOf(refOf(object))));
  for (const [claim, after] of afters) stagings.get(claim)?.notes.push(...(await support(after, cluster, planned)));
  return stagings;
}

const BYSTANDER: ToolChange = { address: "", claimed: "update", writer: { method: "update" } };

function concrete({ manifest, schema }: Resolved): Manifest {
  const object = tidy(fill(manifest, undefined, schema) as Manifest, schema);
  return kindOf(object).normalize?.(object) ?? object;
}

function harmless(object: Manifest): Manifest {
  return rehearsalOf(object).harmless?.(object) ?? object;
}

async function stageClaim({ before, seen, writer, partial, claimed }: ToolChange, cluster: Cluster): Promise<Staging> {
  const declared = before && claimed !== "delete" ? await resolve(before, cluster) : undefined;
  if (!declared) return { notes: [] };
  const { resource, schema } = declared;
  const manifest = harmless(concrete(declared));
  const last = seen && (await resolve(seen, cluster));
  const whole = last ? harmless(overlay(manifest, concrete(last), schema)) : manifest;
  const at = { resource, namespace: manifest.metadata.namespace, name: manifest.metadata.name };
  const notes = await support(whole, cluster);

  const applier = writer.method === "apply" ? (writer.manager ?? "pulumi-kubernetes-00000000") : undefined;
  const create = (object: Manifest) => cluster.create(at, withoutServerFields(object), { manager: "HashiCorp" });
  let made = await settled(whole, create);
  if (!made.ok && partial && made.refusal.reason === "AlreadyExists") {
    made = await cluster.apply(at, manifest, { manager: applier ?? "HashiCorp", force: true });
  } else if (made.ok) {
    const fieldsV1 = toFieldsV1(declaredFields(manifest, schema));
    const applied = {
      manager: applier,
      operation: "Apply",
      apiVersion: manifest.apiVersion,
      fieldsType: "FieldsV1",
      fieldsV1,
    };
    const managedFields = whole.metadata.managedFields ?? (applier && [applied]);
    if (managedFields) await cluster.patch(at, { metadata: { managedFields } }, { manager: "HashiCorp" });
  }
  if (!made.ok) return { failure: made.refusal.message, notes };

  if ((await giveStatus(cluster, at, whole)) && !dig(whole, "status.phase"))
    notes.push(`The claim names its volume, so the rehearsal takes it for bound.`);
  await untilServed(cluster, [made.object], { withSchemas: true });
  return { notes };
}

/** Makes what the object needs and the sandbox lacks, and gives the assumptions that this adds. */
async function support(object: Manifest, cluster: Cluster, planned = new Set<string>()): Promise<string[]> {
  const notes: string[] = [];
  for (const { manifest, assumption } of standInsFor(object)) {
    if (planned.has(keyOf(refOf(manifest)))) continue;
    await makeStandIn(cluster, manifest);
    if (assumption && (await hasStandIn(cluster, manifest))) notes.push(assumption);
  }
  return notes;
}

/** Admission and the address allocator learn of what was just made a moment later. */
async function settled(object: Manifest, write: (object: Manifest) => Promise<Answer>): Promise<Answer> {
  for (let tries = 1; ; tries++) {
    const answer = await write(object);
    const early =
      !answer.ok && (isOfTheNetwork(object, answer.refusal) || answer.refusal.message.includes("no PriorityClass"));
    if (!early || tries === 10) return answer;
    await sleep(100);
  }
}
