/** A stack of a test's own in the shared sandbox, and an administrator's view of it. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import type { Address, Cluster } from "../../src/cluster/cluster.ts";
import { connect } from "../../src/cluster/connect.ts";
import { type ApplyOptions, type ApplyResult, apply, LeadlineError, type ProgressEvent } from "../../src/index.ts";
import type { Json, JsonObject } from "../../src/object/json.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import { partNames } from "../../src/state/blobs.ts";
import { accepted, type StateLocation } from "../../src/state/location.ts";
import { readRecord } from "../../src/state/store.ts";
import { makeNamespace, sharedKubeconfig, uniqueName } from "../support/cluster.ts";
import { type FaultProxy, startFaultProxy } from "../support/fault-proxy.ts";
import { scratchFolder } from "../support/run.ts";

const API_VERSIONS = {
  ConfigMap: "v1",
  Secret: "v1",
  Service: "v1",
  Namespace: "v1",
  Deployment: "apps/v1",
  ReplicaSet: "apps/v1",
  Lease: "coordination.k8s.io/v1",
};
export type Kind = keyof typeof API_VERSIONS;

export function object(kind: Kind, name: string, rest: JsonObject = {}, metadata: JsonObject = {}): Manifest {
  return { apiVersion: API_VERSIONS[kind], kind, metadata: { name, ...metadata }, ...rest };
}

export function configMap(name: string, data: JsonObject = { a: "1" }, metadata: JsonObject = {}): Manifest {
  return object("ConfigMap", name, { data }, metadata);
}

export function secret(name: string, password: string): Manifest {
  return object("Secret", name, { stringData: { password } });
}

export function deployment(name: string, { app = name, image = "app:1", ...spec }: JsonObject = {}): Manifest {
  const template = { metadata: { labels: { app } }, spec: { containers: [{ name: "app", image }] } };
  return object("Deployment", name, { spec: { selector: { matchLabels: { app } }, template, ...spec } });
}

let admin: Promise<Cluster> | undefined;
const proxies: FaultProxy[] = [];
afterAll(async () => {
  await Promise.all(proxies.splice(0).map((proxy) => proxy.stop()));
  (await admin)?.close();
});

/** It is stopped when the file's tests end. */
export async function newProxy(): Promise<FaultProxy> {
  const proxy = await startFaultProxy(sharedKubeconfig());
  proxies.push(proxy);
  return proxy;
}

export type Rig = Awaited<ReturnType<typeof newRig>>;

/** The ConfigMaps that the cluster and Leadline keep beside a stack's own. */
const NOT_DECLARED = ["kube-root-ca.crt", "leadline.shop"];

/** The stack `shop`, in a new namespace, which is made unless `bare`. No pod ever runs, so its applies do not wait. */
export async function newRig({ bare = false } = {}) {
  const cluster = await (admin ??= connect({ kubeconfig: sharedKubeconfig() }));
  const namespace = uniqueName("apply");
  const cwd = scratchFolder();
  const home: StateLocation = { cluster, stack: { namespace, name: "shop" } };
  const options = { stack: "shop", namespace, kubeconfig: sharedKubeconfig(), cwd, wait: false };
  const events: ProgressEvent[] = [];
  let files = 0;

  const at = (kind: Kind, name = ""): Address => ({
    resource: { apiVersion: API_VERSIONS[kind], kind, plural: `${kind.toLowerCase()}s` },
    namespace: kind === "Namespace" ? undefined : namespace,
    name,
  });
  const rig = {
    cluster,
    namespace,
    cwd,
    home,
    options,
    events,
    at,
    manager: `leadline/${namespace}/shop`,
    /** For the command line. */
    flags: ["--stack", "shop", "-n", namespace],
    /** Writes a source, and gives its name in `cwd`. */
    write(objects: Manifest[], file = `${++files}.json`): string {
      writeFileSync(join(cwd, file), JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }));
      return file;
    },
    apply: (objects: Manifest[], more: ApplyOptions = {}): Promise<ApplyResult> =>
      apply({ ...options, sources: [rig.write(objects)], onProgress: (event) => events.push(event), ...more }),
    get: (kind: Kind, name: string) => cluster.get(at(kind, name)),
    data: async (name: string) => (await rig.get("ConfigMap", name))?.data,
    list: async (kind: Kind) =>
      (await cluster.list(at(kind))).filter(
        ({ metadata: { name } }) => kind !== "ConfigMap" || !NOT_DECLARED.includes(name),
      ),
    names: async (kind: Kind) => (await rig.list(kind)).map(({ metadata }) => metadata.name),
    create: async (manifest: Manifest, manager = "kubectl-create") =>
      accepted(await cluster.create(at(manifest.kind as Kind), manifest, { manager }), "create"),
    /** A change by hand. */
    patch: async (kind: Kind, name: string, patch: Json, subresource?: string) =>
      accepted(await cluster.patch({ ...at(kind, name), subresource }, patch, { manager: "kubectl-edit" }), "patch"),
    delete: async (kind: Kind, name: string) => accepted(await cluster.delete(at(kind, name), {}), "delete"),
    record: async () => (await readRecord(home)).record,
    /** The lock is free, and the record's Secrets are just those that it names. */
    async expectTidy(): Promise<void> {
      const [{ record, version, overflow }, secrets, leases] = await Promise.all([
        readRecord(home),
        rig.names("Secret"),
        rig.names("Lease"),
      ]);
      const blobs = [overflow, ...record.history.map(({ objects }) => objects)];
      const named = [...(version ? ["leadline.shop"] : []), ...blobs.flatMap((blob) => (blob ? partNames(blob) : []))];
      expect(secrets.filter((name) => name.startsWith("leadline.")).sort()).toEqual(named.sort());
      expect(leases).toEqual([]);
    },
  };
  if (!bare) await makeNamespace(namespace);
  return rig;
}

/** The foreseen failure that an operation must end in. */
export async function failure(operation: Promise<unknown>): Promise<{ codes: string[]; message: string }> {
  const error = await operation.then(
    () => new Error("It succeeded."),
    (thrown: unknown) => thrown,
  );
  if (!(error instanceof LeadlineError)) throw error;
  return { codes: error.problems.map(({ code }) => code), message: error.message };
}
