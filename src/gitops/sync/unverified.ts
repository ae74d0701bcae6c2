/** Why the sandbox's verdict on a change may not be the real cluster's. */
import { intercepts, isWebhookConfiguration } from "../../kinds/admission.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { namespaceRef } from "../../kinds/namespace.ts";
import { rehearsalOf } from "../../kinds/rehearsal.ts";
import { dig, textAt } from "../../object/json.ts";
import { describe, keyOf, type Manifest, type ObjectRef, refOf } from "../../object/manifest.ts";
import type { Action } from "../../plan/plan.ts";
import { conversionLimitations } from "../../rehearsal/copy/related.ts";
import type { Destination } from "./destination/destination.ts";
import { fromInert, isInert } from "./destination/inert.ts";

export const NO_DEFINITION =
  "its CustomResourceDefinition is not in the repository, so only the manifests were compared";

/** The kinds that a ResourceQuota counts in nearly every cluster that has one. */
const COUNTED = ["Pod", "Service", "PersistentVolumeClaim"];

export function unverifiedReasons(destination: Destination) {
  const { standIns, assumptions, snapshot } = destination;
  const all = [...destination.objects.values()];
  const bound = new Set(all.filter((one) => isInert(one)).map((one) => textAt(one, "spec.policyName")));
  const policies = all.filter(({ kind, metadata }) => kind.endsWith("AdmissionPolicy") && bound.has(metadata.name));
  const gates = [...all.filter(isWebhookConfiguration), ...policies.map(asWebhookConfiguration)];
  const quotas = snapshot ? [] : all.filter(({ kind }) => kind === "ResourceQuota");

  return async (ref: ObjectRef, action: Action, losesData = false): Promise<string | undefined> => {
    const isRemoved = action === "delete" || action === "replace";
    if (isRemoved && kindOf(ref).contents && !losesData)
      return "in the cluster it may hold others' objects, which would go with it";
    if (snapshot && !(await snapshot.covers(ref)))
      return "the snapshot does not hold it, so it is taken to be as BASE declares it";
    if (snapshot?.otherVersion) return snapshot.otherVersion;
    if (action === "delete") return undefined;
    const resource = destination.resourceOf(ref);
    if (assumptions.has(keyOf(ref)) || !resource) return assumptions.get(keyOf(ref));
    const definition = destination.definitionOf(ref);
    if (definition && standIns.has(keyOf(refOf(definition)))) return NO_DEFINITION;
    if (definition && conversionLimitations([fromInert(definition)]).length > 0)
      return "its versions are converted by a webhook, which does not run in a rehearsal";
    const ofNamespace = ref.namespace && assumptions.get(keyOf(namespaceRef(ref.namespace)));
    if (ofNamespace) return ofNamespace;

    const gate = gates.find((one) => intercepts(one, resource));
    if (gate) return `${describe(refOf(gate))} has a say in it, and does not run in a rehearsal`;
    const quota = COUNTED.includes(ref.kind) && quotas.find(({ metadata }) => metadata.namespace === ref.namespace);
    if (quota) return `${describe(refOf(quota))} may count it, and is not enforced in a rehearsal`;
    return action === "create" || snapshot ? undefined : rehearsalOf(ref).unverified;
  };
}

function asWebhookConfiguration(policy: Manifest): Manifest {
  return { ...policy, webhooks: [{ rules: dig(policy, "spec.matchConstraints.resourceRules") }] };
}
