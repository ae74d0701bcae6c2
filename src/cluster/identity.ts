import { digest, own, textAt } from "../object/json.ts";
import type { ClusterIdentity } from "./cluster.ts";
import type { Client } from "./http/client.ts";
import { pathOf } from "./paths.ts";
import { bodyOf } from "./replies.ts";

/** A fallback is a list of `kind:value` marks. These are the kinds, the most telling first. */
const MARKS = ["level", "ca", "address"] as const;
type Marks = Partial<Record<(typeof MARKS)[number], string>>;

/** By the UIDs if both have one, else by the most telling mark that both have. With nothing in common, they differ. */
export function sameCluster(a: ClusterIdentity, b: ClusterIdentity): boolean {
  if (a.uid && b.uid) return a.uid === b.uid;
  const [ours, theirs] = [marksOf(a), marksOf(b)];
  const shared = MARKS.find((kind) => ours[kind] && theirs[kind]);
  return shared ? ours[shared] === theirs[shared] : a.fallback !== undefined && a.fallback === b.fallback;
}

/** For a message that names a cluster. */
export function identityText({ uid, fallback }: ClusterIdentity): string {
  if (uid) return `kube-system UID ${uid}`;
  return fallback ? `fingerprint ${fallback.split(" ")[0]}` : "unknown identity";
}

function marksOf({ fallback = "" }: ClusterIdentity): Marks {
  return Object.fromEntries(fallback.split(" ").map((mark) => mark.split(":"))) as Marks;
}

/** Asks for every part at once, so that all of them cost one round trip. */
export async function identify(client: Client, namespace: string): Promise<ClusterIdentity> {
  const configMaps = { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" };
  const [system, rootCa, level] = await Promise.all([
    readIfAllowed(client, "/api/v1/namespaces/kube-system"),
    readIfAllowed(client, pathOf({ resource: configMaps, namespace, name: "kube-root-ca.crt" })),
    exemptLevel(client),
  ]);
  const uid = textAt(system, "metadata.uid");
  const authority = own(rootCa?.data, "ca.crt");
  const marks: Marks = {
    level,
    ca: typeof authority === "string" ? digest(authority) : undefined,
    address: digest(client.server),
  };
  const fallback = MARKS.flatMap((kind) => (marks[kind] ? `${kind}:${marks[kind]}` : [])).join(" ");
  return { ...(uid && { uid }), fallback };
}

async function readIfAllowed(client: Client, path: string) {
  const reply = await client.send({ method: "GET", path });
  return reply.status === 403 || reply.status === 404 ? undefined : bodyOf(reply, `identify ${client.server}`);
}

/**
 * The UID of the PriorityLevelConfiguration `exempt`, which every cluster makes for itself. The server names a
 * request's level in a header, and health checks, which anyone may make, are exempt whoever makes them.
 */
async function exemptLevel(client: Client): Promise<string | undefined> {
  // A gateway may keep the path to itself. Whatever is wrong beyond that, the other requests report.
  const reply = await client
    .send({ method: "GET", path: "/livez", headers: { accept: "*/*" }, optional: true })
    .catch(() => undefined);
  return reply?.headers["x-kubernetes-pf-prioritylevel-uid"]?.toString();
}
