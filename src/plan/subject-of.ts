import { kindOf } from "../kinds/kinds.ts";
import { digest } from "../object/json.ts";
import { managerOf } from "../object/managers.ts";
import { keyOf, type Manifest, type ObjectRef } from "../object/manifest.ts";
import { type Deploy, prepare, type Subject } from "./decide/subject.ts";
import type { Target } from "./draft.ts";
import type { Planning } from "./planning.ts";
import type { Survey } from "./survey.ts";

/** A declared object as `decide` takes it: with its schema, and with what the rest of the deploy means for it. */
export async function subjectOf(
  planning: Planning,
  survey: Survey,
  target: Target,
  manifest: Manifest,
): Promise<Subject> {
  const { resource, site, live } = target;
  const [schema, definition] = await Promise.all([
    resource.schema ?? site.cluster.schema(resource.apiVersion, resource.kind),
    definitionState(planning, survey, target),
  ]);
  const manager = managerOf(planning.stack);
  const deploy = { ...deployAround(planning, survey, target), definition };
  return {
    cluster: site.cluster,
    resource,
    schema,
    manifest: prepare(manifest, schema, manager),
    live,
    manager,
    deploy,
  };
}

export async function definitionState(
  planning: Planning,
  survey: Survey,
  { definedBy, resource, site }: Target,
): Promise<Deploy["definition"]> {
  if (!definedBy) return undefined;
  const isServed = site.discovery.resources.some(
    (other) => other.apiVersion === resource.apiVersion && other.kind === resource.kind,
  );
  // A CRD that takes a value from one of its own objects would otherwise wait for itself.
  if (planning.links.inputs.has(definedBy.declared)) return isServed ? "changed" : "new";
  const { action, fields = [] } = (await planning.stepOf(definedBy, survey)).change;
  if (!isServed || action === "create" || action === "replace") return "new";
  return fields.some(({ path }) => path.startsWith("spec")) ? "changed" : undefined;
}

function deployAround({ stack }: Planning, survey: Survey, { ref }: Target): Deploy {
  const { targets, hooks, dropped, missingNamespaces, holders } = survey;
  function fateOf(other: ObjectRef): ReturnType<Deploy["fateOf"]> {
    const key = keyOf({ ...other, cluster: ref.cluster });
    const target = targets.get(key) ?? hooks.find((hook) => hook.key === key);
    if (!target) return undefined;
    if (!target.live) return "created";
    return target.entry?.manifest === digest(target.manifest) ? undefined : "changed";
  }
  const isBeside = (other: { ref: ObjectRef }): boolean => other.ref.namespace === ref.namespace;
  const standIn = ref.cluster || missingNamespaces.has(stack.namespace) ? "default" : stack.namespace;
  return {
    standIn: ref.namespace && missingNamespaces.has(ref.namespace) ? standIn : undefined,
    freed: { has: (claim) => holders.has(claim) },
    fateOf,
    easesQuota: () =>
      dropped.some(
        (other) =>
          other.live && isBeside(other) && (other.ref.kind === ref.kind || kindOf(other.ref).governs === "quota"),
      ) ||
      [...targets.values()].some(
        (other) => isBeside(other) && kindOf(other.ref).governs === "quota" && fateOf(other.ref) === "changed",
      ),
  };
}
