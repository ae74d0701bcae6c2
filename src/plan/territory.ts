import { sameCluster } from "../cluster/identity.ts";
import { type Declaration, placeOf } from "../object/declaration.ts";
import { keyOf, refOf, toRef } from "../object/manifest.ts";
import type { Problem } from "../object/problem.ts";
import type { Entry, RecordedCluster } from "../state/record.ts";
import type { Stored } from "../state/store.ts";
import type { Site, Unknown } from "./draft.ts";
import { referentRef } from "./links.ts";
import type { Change } from "./plan.ts";
import type { Planning } from "./planning.ts";
import { asRecorded, lostClusterProblem, type Open, otherClusterProblem, reach } from "./sites.ts";
import { type Survey, survey } from "./survey.ts";

export interface Ground {
  home: Site;
  open: Open;
  declaration: Declaration;
  stored: Stored;
  isDestroy: boolean;
}

/** One cluster's part of the stack. */
export interface Territory {
  /** Or what its kubeconfig waits for. */
  survey: Survey | Unknown;
  /** Its part of the inventory, and what the record will have of it. */
  entries: Entry[];
  recorded?: RecordedCluster;
  /** The name that the record had for it. */
  formerName?: string;
  /** For its objects that have no step: those that are deferred with it, or forgotten with its predecessor. */
  changes: Change[];
  problems: Problem[];
}

/** Reaches and surveys a cluster by the program's name for it; with none, the stack's own. */
export async function territoryOf(planning: Planning, ground: Ground, name: string | undefined): Promise<Territory> {
  const { declaration, stored, home, open } = ground;
  const { stack, links, choices } = planning;
  const { clusters = [] } = declaration;
  const objects = declaration.objects.filter((object) => object.cluster === name);
  const reads = links.reads.filter((read) => referentRef(read).cluster === name);
  const entriesOf = (cluster: string | undefined): Entry[] =>
    stored.record.entries.filter((entry) => entry.cluster === cluster);
  const surveyed = (site: Site, entries: Entry[]): Promise<Survey> =>
    survey(site, { stack, objects, reads, entries, doubtsNamespace: name === undefined && !stored.version });

  const declared = clusters.find((cluster) => cluster.name === name);
  if (!declared)
    return {
      survey: await surveyed(home, entriesOf(undefined)),
      entries: entriesOf(undefined),
      changes: [],
      problems: [],
    };

  const reached = await reach(planning, declared, open);
  if ("known" in reached) {
    const recorded = stored.record.clusters.find((cluster) => cluster.name === name);
    const entries = entriesOf(name);
    if (ground.isDestroy)
      return { survey: reached, entries: [], formerName: name, ...abandon(planning, ground, declared.name) };
    const named = objects.map(({ manifest, origin }) => {
      const ref = refOf(manifest, name);
      const entry = entries.find(
        (entry) => keyOf(entry) === keyOf({ ...ref, namespace: ref.namespace ?? (entry.namespace && stack.namespace) }),
      );
      return { ...toRef(entry ?? ref), source: placeOf(origin) };
    });
    const all = new Map([...entries.map(toRef), ...named].map((ref) => [keyOf(ref), ref]));
    const unverified = `the kubeconfig of cluster ${name} is not known yet`;
    const changes = [...all.values()].map(
      (ref): Change => ({
        ...ref,
        action: "deferred",
        impact: "none",
        verified: false,
        unverified,
        waitsFor: reached.waitsFor,
      }),
    );
    return { survey: reached, entries, recorded, formerName: name, changes, problems: [] };
  }

  const { site, recorded } = reached;
  const before = asRecorded(recorded, stored.record.clusters, clusters);
  const entries = before ? entriesOf(before.name).map((entry) => ({ ...entry, cluster: name })) : [];
  const territory = { recorded, formerName: before?.name, changes: [], problems: [] };
  if (!before || entries.length === 0) return { ...territory, entries, survey: await surveyed(site, entries) };
  if (sameCluster(before.identity, site.identity)) {
    // A user with fewer rights must not make the record forget what one with more could tell.
    recorded.identity = { ...before.identity, ...site.identity };
    return { ...territory, entries, survey: await surveyed(site, entries) };
  }
  const problems = choices.allow?.includes("new-cluster")
    ? []
    : [{ ...otherClusterProblem(before, recorded, entries.length), source: placeOf(declared.origin) }];
  return {
    ...territory,
    entries: [],
    survey: await surveyed(site, []),
    problems,
    changes: entries.map((entry) => forgotten(entry, before)),
  };
}

/** For a recorded cluster that the stack can no longer reach: refused, or with consent its objects are forgotten. */
export function abandon(
  { choices }: Planning,
  { stored, isDestroy }: Ground,
  name: string,
): Pick<Territory, "changes" | "problems"> {
  const entries = stored.record.entries.filter((entry) => entry.cluster === name);
  const cluster = stored.record.clusters.find((cluster) => cluster.name === name) ?? {
    name,
    server: "address unknown",
  };
  const isRefused = entries.length > 0 && !choices.allow?.includes("new-cluster");
  return {
    changes: entries.map((entry) => forgotten(entry, cluster)),
    problems: isRefused ? [lostClusterProblem(cluster, entries.length, isDestroy)] : [],
  };
}

function forgotten(entry: Entry, { server }: Pick<RecordedCluster, "server">): Change {
  return {
    ...toRef(entry),
    action: "forget",
    impact: "none",
    verified: true,
    reason: `it stays in the cluster at ${server}`,
  };
}
