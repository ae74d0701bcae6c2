import { dig, type Json, listAt, own, textAt, textsAt } from "../object/json.ts";
import type { Discovery, Resource } from "./cluster.ts";
import type { Client } from "./http/client.ts";
import { apiPathOf } from "./paths.ts";
import { bodyOf, notKubernetes, succeeded } from "./replies.ts";
import { getRevalidated } from "./revalidate.ts";

const AGGREGATED = ["v2", "v2beta1"].map(
  (v) => `application/json;g=apidiscovery.k8s.io;v=${v};as=APIGroupDiscoveryList`,
);
const ACCEPT = [...AGGREGATED, "application/json"].join(",");

/** One `apiVersion`, with no resources if it does not answer. */
interface Served {
  apiVersion: string;
  resources?: Resource[];
}

/** The resource that serves a kind in that very version. */
export function resourceOf({ resources }: Discovery, type: { apiVersion?: Json; kind?: Json }): Resource | undefined {
  return resources.find(({ apiVersion, kind }) => apiVersion === type.apiVersion && kind === type.kind);
}

/** Two requests where the server has aggregated discovery, and one for each `apiVersion` where it has not. */
export async function discover(client: Client): Promise<Discovery> {
  const doing = `discover what ${client.server} serves`;
  async function servedUnder(root: string): Promise<Served[]> {
    const body = await getRevalidated(client, root, ACCEPT, doing);
    if (body.kind === "APIGroupDiscoveryList") return listAt(body, "items").flatMap(aggregatedGroup);
    if (body.kind !== "APIVersions" && body.kind !== "APIGroupList") throw notKubernetes(doing);
    const apiVersions = [...textsAt(body, "versions"), ...listAt(body, "groups").flatMap(versionsOfGroup)];
    return Promise.all(apiVersions.map((apiVersion) => walk(client, apiVersion, doing)));
  }
  const served = (await Promise.all(["/api", "/apis"].map(servedUnder))).flat();
  return {
    resources: served.flatMap(({ resources }) => onePerKind(resources ?? [])),
    unavailable: served.filter(({ resources }) => !resources).map(({ apiVersion }) => apiVersion),
  };
}

/**
 * OpenShift serves Template as `templates`, and also as `processedtemplates`, which stores nothing. The resource that
 * stands for a kind is the one with the most verbs, and of equals the last, as for kubectl.
 */
function onePerKind(resources: Resource[]): Resource[] {
  const chosen = new Map<string, Resource>();
  for (const resource of resources)
    if (resource.verbs.length >= (chosen.get(resource.kind)?.verbs.length ?? 0)) chosen.set(resource.kind, resource);
  return [...chosen.values()];
}

function aggregatedGroup(group: Json): Served[] {
  const name = textAt(group, "metadata.name");
  return listAt(group, "versions").map((version) => {
    const apiVersion = [name, textAt(version, "version")].filter(Boolean).join("/");
    if (own(version, "freshness") === "Stale") return { apiVersion };
    const resources = listAt(version, "resources").map((resource) => ({
      apiVersion,
      kind: textAt(resource, "responseKind.kind") ?? "",
      plural: textAt(resource, "resource") ?? "",
      namespaced: own(resource, "scope") === "Namespaced",
      verbs: textsAt(resource, "verbs"),
      subresources: listAt(resource, "subresources").flatMap((entry) => textAt(entry, "subresource") ?? []),
      shortNames: textsAt(resource, "shortNames"),
    }));
    return { apiVersion, resources: resources.filter(({ kind }) => kind) };
  });
}

function versionsOfGroup(group: Json): string[] {
  const versions = [dig(group, "preferredVersion"), ...listAt(group, "versions")];
  return [...new Set(versions.flatMap((version) => textAt(version, "groupVersion") ?? []))];
}

async function walk(client: Client, apiVersion: string, doing: string): Promise<Served> {
  const reply = await client.send({ method: "GET", path: apiPathOf(apiVersion), optional: true });
  if (!succeeded(reply)) return { apiVersion };
  const listed = listAt(bodyOf(reply, doing), "resources").map((entry) => ({
    entry,
    name: textAt(entry, "name") ?? "",
  }));
  const resources = listed
    .filter(({ name }) => !name.includes("/"))
    .map(({ entry, name: plural }) => ({
      apiVersion,
      kind: textAt(entry, "kind") ?? "",
      plural,
      namespaced: own(entry, "namespaced") === true,
      verbs: textsAt(entry, "verbs"),
      subresources: listed.flatMap(({ name }) => (name.startsWith(`${plural}/`) ? name.slice(plural.length + 1) : [])),
      shortNames: textsAt(entry, "shortNames"),
    }));
  return { apiVersion, resources };
}
