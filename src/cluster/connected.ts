/** A cluster as a planner sees it: it can read and ask, and has no way to write. */
import type { Manifest } from "../object/manifest.ts";
import type { Address, Answer, Cluster, ClusterIdentity, Discovery } from "./cluster.ts";
import { isBrokenOff } from "./http/errors.ts";

export type ClusterReader = Pick<Cluster, "get" | "page" | "list" | "schema">;

/** Asks the server what it would do. Unlike a read, that takes the rights of the real write. */
export interface DryRunner extends Pick<Cluster, "can" | "review" | "user"> {
  /** An apply is forced, since conflicts are told from the values. */
  write(method: "apply" | "update" | "create", at: Address, body: Manifest, manager: string): Promise<Answer>;
  delete(at: Address): Promise<Answer<undefined>>;
}

export interface ConnectedCluster extends Pick<Cluster, "context" | "server"> {
  /** The program's name for it; absent for the stack's own. */
  readonly name?: string;
  readonly reader: ClusterReader;
  readonly dryRunner: DryRunner;
  readonly discovery: Discovery;
  readonly version: string;
  readonly identity: ClusterIdentity;
}

export async function connectedCluster(cluster: Cluster, name?: string): Promise<ConnectedCluster> {
  const [discovery, version, identity] = await Promise.all([
    cluster.discovery(),
    cluster.version(),
    cluster.identity(),
  ]);
  const { context, server } = cluster;
  return { name, context, server, discovery, version, identity, ...withoutWrites(cluster) };
}

export function withoutWrites(cluster: Cluster): Pick<ConnectedCluster, "reader" | "dryRunner"> {
  const { get, page, list, schema, can, review, user } = cluster;
  const write: DryRunner["write"] = (method, at, body, manager) =>
    cluster[method](at, body, { manager, dryRun: true, force: true }).catch(refusalIfBrokenOff);
  return {
    reader: { get, page, list, schema },
    dryRunner: { can, review, user, write, delete: (at) => cluster.delete(at, { dryRun: true }) },
  };
}

/** A few objects make the server panic. That is no verdict on them, and no reason to give up on the rest of a plan. */
export function refusalIfBrokenOff(error: unknown): Answer {
  if (!(error instanceof Error) || !isBrokenOff(error.cause)) throw error;
  const message = "it broke off every request for it, as it does when an object makes it panic. See the server's log";
  return { ok: false, refusal: { status: 500, reason: "", message, causes: [], category: "server-error" } };
}
