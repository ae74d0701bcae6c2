/** A cluster for the planner that is read where it is, and asked on its copy. */
import type { Address, Answer, Cluster } from "../cluster/cluster.ts";
import type { ClusterReader, ConnectedCluster, DryRunner } from "../cluster/connected.ts";
import { isCustom } from "../kinds/kinds.ts";
import { groupBy } from "../object/group.ts";
import type { StackId } from "../object/managers.ts";
import { groupKindOf, keyOf } from "../object/manifest.ts";
import { namesStateOf } from "../state/location.ts";
import { refAt } from "./copy/related.ts";
import type { StackObject } from "./copy/stack-objects.ts";
import type { Limitation } from "./limitation.ts";

export interface LazyCopy {
  /** Starts the copy if it is not running, with the stack in it. */
  ready(): Promise<{ cluster: Cluster; limitations: readonly Limitation[] }>;
  isStarted(): boolean;
}

/** Who will deploy is not known, so every right is taken for granted. */
const ALL_RIGHTS: Omit<DryRunner, "write" | "delete"> = {
  can: async () => true,
  review: async () => ({ allowed: true, grantedBy: [] }),
  user: async () => ({ name: "", groups: [] }),
};

function notAsked(message: string): Answer {
  return { ok: false, refusal: { status: 0, reason: "", message, causes: [], category: "not-asked" } };
}

/** For a program's other cluster, of which there is no copy. */
export function withoutDryRuns(cluster: ConnectedCluster): ConnectedCluster {
  const write = async () => notAsked(`it is in cluster ${cluster.name}, and only the stack's own is copied`);
  return { ...cluster, dryRunner: { ...ALL_RIGHTS, write, delete: async () => DELETED } };
}

const DELETED = { ok: true, object: undefined, warnings: [] } satisfies Answer<undefined>;

/** `unread` are the limitations that are known without a copy. */
export function askingCopy(
  original: ConnectedCluster,
  { stack, own, unread }: { stack: StackId; own: readonly StackObject[]; unread: readonly Limitation[] },
  copy: LazyCopy,
): ConnectedCluster {
  const byKey = new Map(own.map((object) => [object.key, object]));
  const byKind = groupBy([...byKey.values()], ({ ref }) => groupKindOf(ref));

  /** The copy, or why it cannot be asked about this. */
  async function copyFor(at: Address): Promise<Cluster | string> {
    const request = { ref: refAt(at), resource: at.resource, operations: [] };
    const obstacleIn = (all: readonly Limitation[]) =>
      all.find((one) => one.isNotAsked && one.affects(request))?.reason;
    const early =
      obstacleIn(unread) ?? (namesStateOf(stack, request.ref) && !copy.isStarted() ? "there is no copy" : undefined);
    if (early) return early;
    const { cluster, limitations } = await copy.ready();
    return obstacleIn(limitations) ?? cluster;
  }

  const reader: ClusterReader = {
    list: original.reader.list,
    get: async (at, options) => {
      const object = byKey.get(keyOf(refAt(at)));
      return object ? object.live : original.reader.get(at, options);
    },
    page: async ({ resource, namespace }) => ({
      items: (byKind.get(groupKindOf(resource)) ?? []).flatMap(({ ref, live }) =>
        live && (namespace ?? ref.namespace) === ref.namespace ? live : [],
      ),
      resourceVersion: "",
    }),
    // A snapshot has no schemas. None is worth starting a copy for objects that it will not be asked about.
    async schema(apiVersion, kind) {
      const found = await original.reader.schema(apiVersion, kind);
      const isUnread = byKind.get(groupKindOf({ apiVersion, kind }))?.every(({ refusal, live }) => refusal && live);
      if (found || isUnread || isCustom({ apiVersion })) return found;
      return (await copy.ready()).cluster.schema(apiVersion, kind);
    },
  };

  const dryRunner: DryRunner = {
    ...ALL_RIGHTS,
    async write(method, at, body, manager) {
      const cluster = await copyFor(at);
      return typeof cluster === "string"
        ? notAsked(cluster)
        : cluster[method](at, body, { manager, dryRun: true, force: true });
    },
    async delete(at) {
      const cluster = await copyFor(at);
      return typeof cluster === "string" ? DELETED : cluster.delete(at, { dryRun: true });
    },
  };
  return { ...original, reader, dryRunner };
}

/** The original as it would be on the copy's version of Kubernetes. Its own kinds stay, whoever serves them. */
export async function onVersionOf(copy: Cluster, original: Cluster): Promise<Cluster> {
  const [theirs, ours] = await Promise.all([copy.discovery(), original.discovery()]);
  const resources = [...theirs.resources.filter((one) => !isCustom(one)), ...ours.resources.filter(isCustom)];
  return {
    ...original,
    version: () => copy.version(),
    discovery: async () => ({ resources, unavailable: ours.unavailable }),
    schema: (apiVersion, kind) => (isCustom({ apiVersion }) ? original : copy).schema(apiVersion, kind),
  };
}
