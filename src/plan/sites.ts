import type { Cluster, ConnectOptions } from "../cluster/cluster.ts";
import { identityText, sameCluster } from "../cluster/identity.ts";
import { type DeclaredCluster, placeOf } from "../object/declaration.ts";
import { LeadlineError, type Problem, problemsOf } from "../object/problem.ts";
import type { RecordedCluster } from "../state/record.ts";
import type { Site, Unknown } from "./draft.ts";
import type { Planning } from "./planning.ts";
import { evaluate } from "./values.ts";

/** Connects to another cluster. Whoever gives this closes what it opened. */
export type Open = (options: Pick<ConnectOptions, "kubeconfig" | "context">) => Promise<Cluster>;

export async function siteOf(cluster: Cluster, name?: string): Promise<Site> {
  const [discovery, version, identity] = await Promise.all([
    cluster.discovery(),
    cluster.version(),
    cluster.identity(),
  ]);
  return { name, cluster, discovery, version, identity };
}

/** Reaches a cluster that a program declares, unless its kubeconfig is not known yet. One that does not answer throws. */
export async function reach(
  planning: Planning,
  declared: DeclaredCluster,
  open: Open,
): Promise<{ site: Site; recorded: RecordedCluster } | Unknown> {
  const { name, context, kubeconfig: expression, origin } = declared;
  try {
    const value = expression && (await evaluate(expression, planning.resolve));
    if (value && !value.known) return value;
    if (value && typeof value.value !== "string")
      throw new LeadlineError({ code: "invalid-kubeconfig", message: "Its kubeconfig must be text." });
    const text = value?.value as string | undefined;
    // Whoever can write the object that a kubeconfig comes from must not be able to run programs here.
    const trusted = declared.trusted === true || expression?.sources.length === 0;
    const cluster = await open({
      context,
      ...(text !== undefined && { kubeconfig: { text, source: `the kubeconfig of cluster ${name}`, trusted } }),
    });
    const site = await siteOf(cluster, name);
    return {
      site,
      recorded: { name, identity: site.identity, server: cluster.server, reach: await wayTo(planning, declared, text) },
    };
  } catch (error) {
    throw new LeadlineError(
      problemsOf(error).map((problem) => ({
        ...problem,
        message: `Cluster ${name}: ${problem.message}`,
        source: placeOf(origin),
      })),
    );
  }
}

/** How to get the same kubeconfig with no program, where it is a context, or one field as it is or decoded. */
async function wayTo(
  planning: Planning,
  { context, kubeconfig, trusted = false }: DeclaredCluster,
  text: string | undefined,
): Promise<RecordedCluster["reach"]> {
  if (!kubeconfig) return context === undefined ? undefined : { context };
  const [source, ...others] = kubeconfig.sources;
  if (!source || others.length > 0) return undefined;
  const resolved = await planning.resolve(source.from);
  const raw = await evaluate({ sources: [source], compute: ([value = null]) => value }, planning.resolve);
  if (resolved.type === "unplaced" || !raw.known || typeof raw.value !== "string") return undefined;
  const base64 = raw.value !== text;
  if (base64 && Buffer.from(raw.value, "base64").toString() !== text) return undefined;
  return {
    from: (resolved.type === "read" ? resolved.at : resolved.step).ref,
    path: source.path,
    base64,
    trusted,
    context,
  };
}

/** What the record has of this cluster: under its name, or, if the program renamed it, under one no longer declared. */
export function asRecorded(
  now: RecordedCluster,
  recorded: RecordedCluster[],
  declared: DeclaredCluster[],
): RecordedCluster | undefined {
  const isRenamed = (old: RecordedCluster): boolean =>
    !declared.some(({ name }) => name === old.name) && sameCluster(old.identity, now.identity);
  return recorded.find(({ name }) => name === now.name) ?? recorded.find(isRenamed);
}

export function otherClusterProblem(
  before: RecordedCluster,
  now: RecordedCluster,
  objects: number,
  isDestroy: boolean,
): Problem {
  const named = ({ server, identity }: RecordedCluster): string => `${server} (${identityText(identity)})`;
  const forget = `only forget the ${objects === 1 ? "object" : `${objects} objects`} in the first`;
  const outcome = isDestroy ? forget : `create everything in the second, and ${forget}`;
  const message = `Cluster ${now.name} was ${named(before)}, and is now another: ${named(now)}. Point it back at the first; or pass --allow new-cluster to ${outcome}.`;
  return { code: "new-cluster", message };
}

export function lostClusterProblem(
  { name, server }: Pick<RecordedCluster, "name" | "server">,
  objects: number,
  isDestroy: boolean,
): Problem {
  const way = isDestroy
    ? "its kubeconfig cannot be found. Run destroy with the program that declares it, or restore the object that the kubeconfig comes from"
    : "it is no longer declared. To delete them, declare the cluster with no objects for one apply";
  const message = `Cluster ${name} (${server}) holds ${objects} of the stack's objects, but ${way}. To leave them there and forget them, pass --allow new-cluster.`;
  return { code: "cluster-dropped", message };
}
