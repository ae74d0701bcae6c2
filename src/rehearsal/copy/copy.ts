/** A local control plane that holds part of a cluster, exactly. It has no controllers, so nothing moves by itself. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "../../cluster/cluster.ts";
import { connect } from "../../cluster/connect.ts";
import { isPolicyPart } from "../../kinds/admission.ts";
import { keyOf, type Manifest, refOf } from "../../object/manifest.ts";
import { type Problem, problemsOf } from "../../object/problem.ts";
import { type StoredObject, storeObjects } from "../../sandbox/etcd.ts";
import { startSandbox } from "../../sandbox/start.ts";
import { findTools, type FindToolsOptions, type Tools } from "../../sandbox/tools/find.ts";
import { minorOf, satisfies } from "../../sandbox/tools/versions.ts";
import { waitUntilServed } from "../fill.ts";
import type { Limitation } from "../limitation.ts";
import { withControllers, withoutConversionCalls } from "./controllers.ts";
import { featureGatesFor, readGateMetrics, readSettings } from "./settings.ts";

export interface ClusterCopy {
  /** It takes writes that were planned on the original, and does what controllers would do about them. */
  readonly cluster: Cluster;
  readonly kubeconfig: string;
  readonly version: string;
  /** Present if the original's version could not be had: why the copy then vouches for nothing. */
  readonly otherVersion?: string;
  /** Where it is set up otherwise than the original, or may be. */
  readonly limitations: readonly Limitation[];
  readonly warnings: readonly Problem[];
  /** Copies more objects. One that was copied or written before stays as the copy has it. */
  add(objects: readonly StoredObject[]): Promise<void>;
  stop(): Promise<void>;
}

/** `version` is of the copy, in place of the original's. */
export type CopyOptions = Pick<FindToolsOptions, "version" | "signal" | "onProgress">;

/** `declared` are manifests that it will be sent, which may call for a setting. `source` is only read. */
export async function startCopy(
  source: Cluster,
  { objects, declared }: { objects: readonly StoredObject[]; declared: Manifest[] },
  options: CopyOptions,
): Promise<ClusterCopy> {
  const minor = minorOf(await source.version());
  const [{ tools, warnings, otherVersion }, settings, metrics] = await Promise.all([
    toolsFor(minor, options),
    readSettings(source, [...objects.map(({ object }) => object), ...declared]),
    readGateMetrics(source),
  ]);
  const isSameVersion = satisfies(tools.version, minor);
  const featureGates = metrics && (await featureGatesFor(tools.paths["kube-apiserver"], metrics, isSameVersion));
  if (!metrics) {
    const message =
      "The cluster's feature gates could not be read from /metrics, so the rehearsal ran with the defaults. To use them, ask for the right to get /metrics.";
    warnings.push({ code: "feature-gates-unread", message });
  }

  const known = new Set<string>();
  const unseen = (some: readonly StoredObject[]): StoredObject[] =>
    some
      .filter(({ object }) => !known.has(keyOf(refOf(object))) && known.add(keyOf(refOf(object))))
      .map(({ resource, object }) => ({ resource, object: withoutConversionCalls(object) }));
  const first = unseen([...objects, ...settings.objects]);
  const sandbox = await startSandbox({
    ...options,
    version: tools.version,
    controllers: false,
    server: { ...settings.server, ...(featureGates && { featureGates }), ...(!isSameVersion && { apiVersions: [] }) },
    objects: first,
  });
  const plain = await connect({ kubeconfig: sandbox.kubeconfig, signal: options.signal });
  const hasControllers = settings.server.checksAccounts === true;

  const copy: ClusterCopy = {
    cluster: withControllers(plain, { source, known, hasControllers }),
    kubeconfig: sandbox.kubeconfig,
    version: tools.version,
    otherVersion,
    limitations: [...settings.limitations, ...(otherVersion ? [{ reason: otherVersion, affects: () => true }] : [])],
    warnings,
    async add(more) {
      const added = unseen(more);
      await storeObjects(sandbox.folder, added);
      const manifests = added.map(({ object }) => object);
      if (added.length > 0)
        await Promise.all([waitUntilServed(plain, manifests), sleep(uptakeMs(manifests.some(isPolicyPart)))]);
    },
    async stop() {
      plain.close();
      await sandbox.stop();
    },
  };
  return copy;
}

/** Admission reads from caches, and nothing tells when they have caught up. It reloads policies once a second. */
export function uptakeMs(isOfPolicy: boolean): number {
  return isOfPolicy ? 2_000 : 300;
}

/** Where the cluster's own version cannot be had, another will do, and the plan says so. One that is asked for must be had. */
async function toolsFor(
  minor: string,
  options: CopyOptions,
): Promise<{ tools: Tools; warnings: Problem[]; otherVersion?: string }> {
  try {
    return { tools: await findTools({ ...options, version: options.version ?? minor }), warnings: [] };
  } catch (error) {
    const [problem] = problemsOf(error);
    if (options.version !== undefined || options.signal?.aborted) throw error;
    const tools = await findTools(options);
    const versions = `ran on Kubernetes ${tools.version}, and the cluster runs ${minor}`;
    const message = `The rehearsal ${versions}, so it may show changes, restarts and problems that the cluster would not have. ${problem?.message}`;
    return { tools, warnings: [{ code: "other-version", message }], otherVersion: `the rehearsal ${versions}` };
  }
}
