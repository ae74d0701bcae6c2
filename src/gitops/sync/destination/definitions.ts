/** CustomResourceDefinitions in a sandbox: stand-ins for those that the repository lacks, and waiting for them. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "../../../cluster/cluster.ts";
import { DEFINITIONS } from "../../../kinds/custom-resource.ts";
import { isCustom } from "../../../kinds/kinds.ts";
import { dig, type JsonObject, listAt, textAt } from "../../../object/json.ts";
import { groupOf, type KindName, type Manifest, versionOf } from "../../../object/manifest.ts";
import { withValue } from "../../../object/path.ts";
import { REHEARSAL_MANAGER } from "../../../rehearsal/stand-ins.ts";

export const POLL_MS = 20;
export const MOST_POLLS = 750;

/** A group with no dot cannot be a CRD's: it is a slip. */
export function mayHaveDefinition(type: KindName): boolean {
  return isCustom(type) && groupOf(type.apiVersion).includes(".");
}

/**
 * A CRD that takes any content, for `objects` of one kind. It has the names and the scope of `model`, if there is one.
 * Otherwise a kind such as ClusterIssuer is taken at its name.
 */
export function standInDefinition(objects: [Manifest, ...Manifest[]], model?: JsonObject): Manifest {
  const [{ apiVersion, kind }] = objects;
  const group = groupOf(apiVersion);
  const plural = textAt(model, "spec.names.plural") ?? pluralOf(kind.toLowerCase());
  const isGlobal = /^Cluster[A-Z]|Class$/.test(kind) && objects.every(({ metadata }) => !metadata.namespace);
  const earlier = listAt(model, "spec.versions").flatMap((version) => textAt(version, "name") ?? []);
  const versions = [...new Set([...earlier, ...objects.map((object) => versionOf(object.apiVersion))])];
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: DEFINITIONS.apiVersion,
    kind: DEFINITIONS.kind,
    // The groups under k8s.io need this annotation.
    metadata: { name: `${plural}.${group}`, annotations: { "api-approved.kubernetes.io": "unapproved, a stand-in" } },
    spec: {
      group,
      names: { kind, plural },
      scope: dig(model, "spec.scope") ?? (isGlobal ? "Cluster" : "Namespaced"),
      versions: versions.map((name, index) => ({ name, served: true, storage: index === 0, schema })),
    },
  };
}

function pluralOf(word: string): string {
  if (/[^aeiou]y$/.test(word)) return `${word.slice(0, -1)}ies`;
  return /(s|x|ch|sh)$/.test(word) ? `${word}es` : `${word}s`;
}

let markers = 0;

/** Waits until the server judges objects by these CRDs, which have just been written. */
export async function waitForDefinitions(cluster: Cluster, names: string[]): Promise<void> {
  await Promise.all(names.map((name) => backdate(cluster, name)));
  // Nothing shows that the server has seen a CRD change. It sees them in order, so a later one that it serves is proof.
  const marker = standInDefinition([
    { apiVersion: "rehearsal.leadline.invalid/v1", kind: `Marker${++markers}`, metadata: { name: "" } },
  ]);
  await cluster.create({ resource: DEFINITIONS }, marker, REHEARSAL_MANAGER);
  await established(cluster, marker.metadata.name);
  await cluster.delete({ resource: DEFINITIONS, name: marker.metadata.name }, {});
}

/** The server holds up every create for two seconds while a CRD is new. */
async function backdate(cluster: Cluster, name: string): Promise<void> {
  const conditions = listAt(await established(cluster, name), "status.conditions").map((condition) =>
    withValue(condition, ["lastTransitionTime"], "2000-01-01T00:00:00Z"),
  );
  if (conditions.length === 0) return;
  const at = { resource: DEFINITIONS, name, subresource: "status" };
  await cluster.patch(at, { status: { conditions } }, REHEARSAL_MANAGER);
}

/** Nothing for a CRD that is gone, or whose names are taken. */
async function established(cluster: Cluster, name: string): Promise<Manifest | undefined> {
  for (let poll = 0; poll < MOST_POLLS; poll++) {
    const definition = await cluster.get({ resource: DEFINITIONS, name });
    const status = (type: string) =>
      textAt(
        listAt(definition, "status.conditions").find((one) => textAt(one, "type") === type),
        "status",
      );
    if (status("Established") === "True") return definition;
    if (!definition || status("NamesAccepted") === "False") break;
    await sleep(POLL_MS);
  }
  return undefined;
}
