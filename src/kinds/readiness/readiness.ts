import { numberAt } from "../../object/json.ts";
import { groupKindOf, type Manifest } from "../../object/manifest.ts";
import { awaitField, wishOf } from "./annotation.ts";
import { apiService } from "./api-service.ts";
import { claim } from "./claim.ts";
import { awaitCondition, UNOBSERVED, usualConditions } from "./conditions.ts";
import { daemonSet } from "./daemon-set.ts";
import { definition } from "./definition.ts";
import { deployment } from "./deployment.ts";
import { job } from "./job.ts";
import { pod } from "./pod.ts";
import { replicaSet } from "./replica-set.ts";
import { failed, READY, type Readiness, type Rules, waiting } from "./rules.ts";
import { service } from "./service.ts";
import { statefulSet } from "./stateful-set.ts";

export { waitAnnotationProblem } from "./annotation.ts";
export type { Readiness } from "./rules.ts";

const RULES = new Map<string, Rules>([
  ["APIService.apiregistration.k8s.io", apiService],
  ["CustomResourceDefinition.apiextensions.k8s.io", definition],
  ["DaemonSet.apps", daemonSet],
  ["Deployment.apps", deployment],
  ["Job.batch", job],
  ["PersistentVolumeClaim", claim],
  ["Pod", pod],
  ["ReplicaSet.apps", replicaSet],
  ["ReplicationController", replicaSet],
  ["Service", service],
  ["StatefulSet.apps", statefulSet],
]);

export function rulesOf(object: Manifest): Rules {
  return RULES.get(groupKindOf(object)) ?? { readiness: usualConditions };
}

/** Whether a live object has become what its spec asks for, as far as the object itself tells. */
export function readinessOf(object: Manifest): Readiness {
  const wish = wishOf(object);
  if (wish.type === "skip") return READY;
  if (wish.type === "invalid") return failed(wish.message);

  const rules = rulesOf(object);
  if (object.metadata.deletionTimestamp)
    return rules.ending?.(object, () => undefined) ?? waiting("it is being deleted");
  const observed = numberAt(object, "status.observedGeneration") ?? (rules.observed ? 0 : Infinity);
  if (observed < (object.metadata.generation ?? 0)) return UNOBSERVED;

  const usual = rules.readiness(object);
  if (wish.type !== "condition" && wish.type !== "field") return usual;
  const wished =
    wish.type === "condition"
      ? awaitCondition(object, wish.name, wish.status)
      : awaitField(object, wish.path, wish.value);
  return wished.state === "waiting" && usual.state === "failed" ? usual : wished;
}
