import type { ApiStatus } from "../../../cluster/cluster.ts";
import { isOfTheNetwork } from "../../../cluster/status.ts";
import { intercepts } from "../../../kinds/admission.ts";
import type { ResourceName } from "../../../kinds/kind.ts";
import { isCustom } from "../../../kinds/kinds.ts";
import { describe, type Manifest, refOf } from "../../../object/manifest.ts";

/** Why the real cluster may accept what the sandbox has refused, if it may. */
export function whyExcused(
  refusal: ApiStatus,
  resource: ResourceName,
  objects: ReadonlyMap<string, Manifest>,
): string | undefined {
  if (isOfTheNetwork(refusal)) return "it needs addresses or ports that the sandbox's network lacks";
  const lacksFields = refusal.causes.some(({ reason }) => reason === "FieldValueRequired");
  if (!lacksFields || !isCustom(resource)) return undefined;
  const webhook = [...objects.values()].find(
    (one) => one.kind === "MutatingWebhookConfiguration" && intercepts(one, resource),
  );
  return webhook && `it lacks a required field, which ${describe(refOf(webhook))} may fill in`;
}
