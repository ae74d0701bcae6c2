import * as v from "valibot";
import type { Cluster } from "../../cluster/cluster.ts";
import { type ClusterSelector, inlineCommand, withClusterFlags } from "../../io/printed-command.ts";
import type { Json } from "../../object/json.ts";
import type { Manifest } from "../../object/manifest.ts";
import { withValue } from "../../object/path.ts";
import { LeadlineError } from "../../object/problem.ts";
import { RELEASE_STORES, releaseIn, releaseSelector } from "../../source/helm/stored.ts";
import { readManifests } from "../../source/manifests.ts";
import { jsonObject } from "../document.ts";
import type { ToolState } from "../tool-state.ts";

const Release = v.object({
  manifest: v.optional(v.string(), ""),
  config: v.nullish(jsonObject),
  info: v.nullish(v.object({ first_deployed: v.nullish(v.string()) })),
  hooks: v.nullish(v.array(v.object({ kind: v.string(), name: v.string() })), []),
  chart: v.nullish(v.object({ files: v.nullish(v.array(v.object({ name: v.string() })), []) })),
});

export interface HelmRelease extends ToolState {
  /** The values that it was given, without the chart's own. */
  values: Json;
  /** In seconds since 1970. */
  firstDeployed?: number;
}

/** Reads a release's deployed revision from the cluster, without Helm. */
export async function readHelmRelease(
  cluster: Cluster,
  name: string,
  namespace: string,
  selector: ClusterSelector,
): Promise<HelmRelease> {
  const labelSelector = releaseSelector(name);
  const helm = (...words: string[]): string => inlineCommand(withClusterFlags(["helm", ...words], selector));
  for (const resource of RELEASE_STORES) {
    // A history may hold hundreds of revisions of a megabyte each.
    const revisions = await cluster.list({ resource, namespace }, { labelSelector, metadataOnly: true });
    if (revisions.length === 0) continue;
    const latest = deployed(revisions, name, helm("rollback", name, "--namespace", namespace));
    const revision = await cluster.get({ resource, namespace, name: latest.metadata.name });
    if (!revision) continue;
    const forget = ["kubectl", "delete", resource.plural, "--namespace", namespace, "--selector", labelSelector];
    return { ...contentOf(revision, name, namespace), letGo: () => [withClusterFlags(forget, selector)] };
  }
  const message = `Namespace ${namespace} has no Helm release named ${name}. ${helm("list", "--all-namespaces")} shows where each is; pass its namespace with -n.`;
  throw new LeadlineError({ code: "release-not-found", message });
}

function deployed(revisions: Manifest[], name: string, rollback: string): Manifest {
  const label = (revision: Manifest | undefined, key: string): string => revision?.metadata.labels?.[key] ?? "";
  const [latest] = revisions.toSorted((a, b) => Number(label(b, "version")) - Number(label(a, "version")));
  if (latest && label(latest, "status") === "deployed") return latest;
  // After a failed or unfinished upgrade, no one revision lists the objects that exist.
  const message = `Revision ${label(latest, "version")} of release ${name} is ${label(latest, "status")}, not deployed. Finish the upgrade, or undo it with ${rollback}, then import.`;
  throw new LeadlineError({ code: "release-not-deployed", message });
}

function contentOf(revision: Manifest, name: string, namespace: string): Omit<HelmRelease, "letGo"> {
  const { manifest, hooks, chart, config, info } = decode(revision);
  const address = `release ${name}`;
  const definitions = (chart?.files ?? []).filter((file) => /^crds\/.*\.(ya?ml|json)$/.test(file.name));
  return {
    tool: "helm",
    name,
    values: config ?? {},
    firstDeployed: Math.floor(Date.parse(info?.first_deployed ?? "") / 1000) || undefined,
    objects: readManifests(manifest, address).map(({ manifest: object }) => ({
      address,
      recorded: { content: withValue(object, ["metadata", "namespace"], object.metadata.namespace || namespace) },
      keep: object.metadata.annotations?.["helm.sh/resource-policy"] === "keep",
    })),
    releases: [],
    leftOut: [
      ...hooks.map((hook) => ({ address: `${hook.kind} ${hook.name}`, reason: "it is a hook, which no release owns" })),
      ...definitions.map((file) => ({ address: file.name, reason: "Helm installs it once, and no release owns it" })),
    ],
  };
}

function decode(revision: Manifest): v.InferOutput<typeof Release> {
  const release = v.safeParse(Release, releaseIn(revision));
  if (release.success) return release.output;
  const message = `${revision.kind} ${revision.metadata.name} is not a release in the format of Helm 3 or 4. Import its objects with --selector instead.`;
  throw new LeadlineError({ code: "unsupported-format", message });
}
