import { listAt } from "../../object/json.ts";
import { groupKindOf, type Manifest } from "../../object/manifest.ts";
import { wishOf } from "./annotation.ts";
import { conditionsOf, UNOBSERVED } from "./conditions.ts";
import type { Look } from "./evidence.ts";
import type { Trouble } from "./trouble.ts";
import { readinessOf, rulesOf } from "./readiness.ts";
import { failed, READY, type Readiness, waiting } from "./rules.ts";

export interface Assessment {
  readiness: Readiness;
  /** The least patient first. */
  troubles: Trouble[];
  /** How long a `failed` must last to be believed. */
  failureLingersMs: number;
}

/**
 * An object's readiness in the light of the objects around it: its pods, their events, its storage class.
 * With `doubt`, its pods outweigh a status that says ready, which trails them by a controller or two.
 */
export function assess(object: Manifest, look: Look, doubt = false): Assessment {
  const rules = rulesOf(object);
  const wish = wishOf(object).type;
  const patient = wish === "patient";
  const usual = !object.metadata.deletionTimestamp && (patient || wish === "usual");
  let readiness = readinessOf(object);
  if (usual && readiness.state === "waiting" && rules.excused?.(object, look)) readiness = READY;
  if (usual && readiness.state === "ready" && doubt && rules.troubles?.(object, look).some(({ steadyMs }) => steadyMs))
    readiness = waiting("not all its containers are up");
  // Until the controller has seen the change, the status points at the previous rollout's pods.
  const found = readiness.state === "ready" || readiness === UNOBSERVED ? [] : (rules.troubles?.(object, look) ?? []);
  const troubles = found
    .toSorted((a, b) => a.patienceMs - b.patienceMs || 0)
    .map((trouble) => (patient ? { ...trouble, patienceMs: Infinity } : trouble));
  return { readiness, troubles, failureLingersMs: rules.failureLingersMs ?? 0 };
}

/** The same for an object that no longer exists, from the last copy seen of it. */
export function assessGone(last: Manifest, look: Look): Assessment {
  const rules = rulesOf(last);
  const ending = rules.ending?.(last, look);
  return {
    readiness: ending ?? failed("it was deleted before it was ready"),
    troubles: ending?.state === "failed" ? (rules.troubles?.(last, look) ?? []) : [],
    failureLingersMs: 0,
  };
}

/** What keeps a deleted object from going. */
export function whyNotGone(object: Manifest): string {
  if (!object.metadata.deletionTimestamp) return "it still exists";
  const namespace = groupKindOf(object) === "Namespace";
  const finalizers = [...(object.metadata.finalizers ?? []), ...(namespace ? listAt(object, "spec.finalizers") : [])];
  const names = finalizers.filter((name) => typeof name === "string");
  if (names.length === 1 && names[0] === "orphan") return "it is letting go of what it owns, which keeps running";
  const held = `it is held by the ${names.length === 1 ? "finalizer" : "finalizers"} ${names.join(", ")}`;
  const conditions = namespace ? conditionsOf(object).filter(({ status }) => status === "True") : [];
  return [
    names.length > 0 ? held : "it is shutting down",
    ...conditions.map(({ type, message }) => message ?? type),
  ].join("; ");
}
