/** What the rest of the deploy means for one object, which no dry run can see. */
import { resourceOf } from "../../cluster/discovery.ts";
import { definedKinds, definitionName } from "../../kinds/custom-resource.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { keptIn } from "../../object/lazy.ts";
import { managerOf } from "../../object/managers.ts";
import { keyInCluster, type Manifest, type ObjectRef } from "../../object/manifest.ts";
import { type Path, valueAt, without, withValue } from "../../object/path.ts";
import { byIdentity } from "../../object/schema.ts";
import { type SecretTexts, secretTextsOfStack } from "../../object/secret-copies.ts";
import { shapeFaults } from "../../object/validate.ts";
import { heldByOthers } from "../dependencies/reservations.ts";
import type { PlanInput } from "../input.ts";
import { type DeclaredPlan, type DesiredObject } from "../object-plan.ts";
import { earlierManifests } from "../observe/earlier-manifests.ts";
import { schemaOf } from "../observe/served-kinds.ts";
import type { ClusterSnapshot } from "../observe/snapshot.ts";
import { type Links, waitsFor } from "../references/links.ts";
import type { Resolve } from "../references/values.ts";
import { type DecideInput, expectedAction, prepare, type SameDeploy } from "./decision.ts";

/** What the planning of one object may ask of the whole. Each answer is worked out once, when it is first wanted. */
export interface DecideContext {
  readonly input: PlanInput;
  readonly snapshot: ClusterSnapshot;
  readonly links: Links;
  readonly resolve: Resolve;
  planOf(object: DesiredObject): Promise<DeclaredPlan>;
  /** Whether `--replace` names an object. */
  mustReplace(ref: ObjectRef): boolean;
  readonly earlier: ReturnType<typeof earlierManifests>;
}

/**
 * An object as `decide` takes it: with its schema, and with what the rest of the deploy means for it. Where a value is
 * not known yet, the live one stands in, so that the rest can be decided.
 */
export async function decideInputOf(
  context: DecideContext,
  object: DesiredObject,
  manifest: Manifest,
  unknowns: DeclaredPlan["unknowns"] = [],
): Promise<DecideInput> {
  const { input, snapshot } = context;
  const { cluster, objects, hooks, missingNamespaces, holders } = snapshot;
  const { ref, resource, live } = object;
  const [schema, crd] = await Promise.all([schemaOf(cluster.reader, resource), crdOf(context, object)]);
  const assumed = (live ? unknowns : []).reduce(
    (filled, { path }) => withValue(filled, path, valueAt(live, byIdentity(manifest, schema, path)) ?? null),
    manifest,
  );
  const standIn = ref.cluster || missingNamespaces.has(input.stack.namespace) ? "default" : input.stack.namespace;
  const deploy: SameDeploy = {
    standIn: ref.namespace && missingNamespaces.has(ref.namespace) ? standIn : undefined,
    crd: crd.change,
    freed: heldByOthers(holders.objects, object, manifest),
    creates(other) {
      const key = keyInCluster(ref.cluster, other);
      const found = objects.get(key) ?? hooks.find((hook) => hook.key === key);
      return found ? !found.live : input.others?.created.has(key) === true;
    },
  };
  const manager = managerOf(input.stack);
  const prepared = prepare(assumed, schema, manager);
  const faults = object.declared.release?.dropUnknownFields ? shapeFaults(prepared, schema) : [];
  const droppedFields = faults.flatMap(({ path, isUnknownField }) => (isUnknownField ? [path] : []));
  return {
    cluster,
    resource,
    schema,
    manifest: without(prepared, droppedFields),
    live,
    manager,
    deploy,
    droppedFields,
  };
}

/**
 * The plan of a `host`, which is an object that this one cannot outlive. There is none to wait for if the host itself
 * waits for this object. `checkCascades` then refuses to replace the host.
 */
function planOfHost({ input, links, planOf }: DecideContext, host: DesiredObject, { declared }: DesiredObject) {
  return waitsFor(input.declaration, links, input.stack.namespace, host.declared, declared) ? undefined : planOf(host);
}

/** How the deploy changes an object's CRD, and the generation that the CRD has afterwards. */
export async function crdOf(
  context: DecideContext,
  object: DesiredObject,
): Promise<{ change?: SameDeploy["crd"]; generation?: number }> {
  const { input, snapshot } = context;
  const { definedBy, resource, ref } = object;
  const schemaIn = (crd: Manifest | undefined) =>
    definedKinds(crd).find(({ apiVersion }) => apiVersion === resource.apiVersion)?.schema;
  const earlier = definedBy || ref.cluster ? undefined : input.others?.crds.get(definitionName(resource));
  if (earlier) {
    const before = schemaIn(earlier.before);
    return { change: before ? { state: "changed", before } : { state: "new" } };
  }
  if (!definedBy) return { generation: snapshot.crdGenerations.get(definitionName(resource)) };
  const plan = await planOfHost(context, definedBy, object);
  const generation = (plan?.future ?? definedBy.live)?.metadata.generation ?? 1;
  const action = plan && expectedAction(plan);
  if (!resourceOf(snapshot.cluster.discovery, resource) || action === "create" || action === "replace")
    return { change: { state: "new" }, generation };
  const isInSpec = ({ path }: { path: Path }): boolean => path[0] === "spec";
  if (plan && !plan.differences.some(isInSpec) && !plan.unknowns.some(isInSpec)) return { generation };
  return { change: { state: "changed", before: schemaIn(definedBy.live) }, generation };
}

const secretTexts = new WeakMap<DecideContext, SecretTexts>();

/** The values of the stack's Secrets, as declared and as they are in the cluster. An idle plan never asks for them. */
export function secretTextsIn(context: DecideContext): SecretTexts {
  return keptIn(secretTexts, context, () => {
    const { objects, hooks, dropped, reads } = context.snapshot;
    const live = [...objects.values(), ...hooks, ...dropped, ...reads.values()].flatMap(({ live }) => live ?? []);
    return secretTextsOfStack(context.input.declaration.objects, live);
  });
}

export const TERMINATING = "it is being deleted";

/** Why the live object is going away, whatever is decided of it. The `manifest` has its references filled in. */
export async function whyEnding(
  context: DecideContext,
  object: DesiredObject,
  manifest: Manifest,
): Promise<string | undefined> {
  const { snapshot } = context;
  const { live, ref, definedBy } = object;
  if (!live) return undefined;
  if (live.metadata.deletionTimestamp || snapshot.missingNamespaces.has(ref.namespace ?? "")) return TERMINATING;
  const hosts = (kindOf(ref).needs?.(manifest) ?? []).flatMap((need) =>
    need.vital ? (snapshot.objects.get(keyInCluster(ref.cluster, need)) ?? []) : [],
  );
  for (const host of [...hosts, definedBy]) {
    const plan = host && (await planOfHost(context, host, object));
    if (plan && expectedAction(plan) === "replace") return `its ${plan.object.ref.kind} is replaced`;
  }
  return undefined;
}
