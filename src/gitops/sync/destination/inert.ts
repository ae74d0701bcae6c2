/**
 * Objects that would make the sandbox call out, or judge others from a moment that nobody can tell, are stored inert.
 * Admission webhooks need none of this, since the sandbox is started without them.
 */
import { entries, type Json, jsonIn, stringifyJson } from "../../../object/json.ts";
import { groupKindOf, type Manifest } from "../../../object/manifest.ts";
import { type Path, valueAt, withValue } from "../../../object/path.ts";

/** It holds the fields that were taken out. No diff shows a `leadline/` annotation. */
const STASH: Path = ["metadata", "annotations", "leadline/not-rehearsed"];

const MATCHES_NOTHING = { objectSelector: { matchLabels: { "leadline/never": "true" } } };

/** By kind, the fields of `spec` that are swapped, and what takes their place. */
const SWAPS = new Map<string, Record<string, Json | undefined>>([
  ["CustomResourceDefinition.apiextensions.k8s.io", { conversion: undefined }],
  ["APIService.apiregistration.k8s.io", { service: undefined, caBundle: undefined, insecureSkipTLSVerify: undefined }],
  ["ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io", { matchResources: MATCHES_NOTHING }],
  ["MutatingAdmissionPolicyBinding.admissionregistration.k8s.io", { matchResources: MATCHES_NOTHING }],
]);

export function toInert(manifest: Manifest): Manifest {
  const swaps = Object.entries(SWAPS.get(groupKindOf(manifest)) ?? {});
  const taken = swaps.flatMap(([key, substitute]) => {
    const value = valueAt(manifest, ["spec", key]);
    return value === undefined && substitute === undefined ? [] : [[key, value ?? null]];
  });
  if (taken.length === 0) return manifest;
  const stashed = withValue(manifest, STASH, stringifyJson(Object.fromEntries(taken)));
  return swaps.reduce((rest, [key, substitute]) => withValue(rest, ["spec", key], substitute), stashed);
}

/** A stored object as a real cluster would hold it. */
export function fromInert(object: Manifest): Manifest {
  const stash = valueAt(object, STASH);
  if (typeof stash !== "string") return object;
  return entries(jsonIn(stash)).reduce(
    (rest, [key, value]) => withValue(rest, ["spec", key], value ?? undefined),
    withValue(object, STASH, undefined),
  );
}

export function isInert(object: Manifest): boolean {
  return valueAt(object, STASH) !== undefined;
}
