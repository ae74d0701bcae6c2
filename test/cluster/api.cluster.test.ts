import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import type { Discovery } from "../../src/cluster/cluster.ts";
import { identityText, sameCluster } from "../../src/cluster/identity.ts";
import { freshNamespace, limitedKubeconfig, sharedKubeconfig, sharedSandbox } from "../support/cluster.ts";
import { scratchFolder } from "../support/run.ts";
import { AS_TEST, accepted, CONFIG_MAPS, configMap, open, problemOf, proxyFor } from "./rig.ts";

let namespace: string;
beforeAll(async () => {
  namespace = await freshNamespace("api");
});

function freshCache(): string {
  const folder = scratchFolder();
  vi.stubEnv("LEADLINE_CACHE", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  return folder;
}

describe("objects", () => {
  test("dry runs leave nothing, and preconditions hold", async () => {
    const cluster = await open(sharedKubeconfig());
    const [at, body] = configMap(namespace, "life", { a: "1" });
    accepted(await cluster.apply(at, body, { ...AS_TEST, dryRun: true }));
    accepted(await cluster.create(at, body, { ...AS_TEST, dryRun: true }));
    expect(await cluster.get(at)).toBeUndefined();

    const created = accepted(await cluster.create(at, body, AS_TEST));
    accepted(await cluster.update(at, { ...created, data: { a: "2" } }, AS_TEST));
    expect(await cluster.update(at, created, AS_TEST)).toMatchObject({ refusal: { reason: "Conflict" } });
    expect(await cluster.apply(at, body, { manager: "other" })).toMatchObject({
      refusal: { status: 409, causes: [{ reason: "FieldManagerConflict", field: ".data.a" }] },
    });
    accepted(await cluster.apply(at, body, { manager: "other", force: true }));

    accepted(await cluster.delete(at, { dryRun: true }));
    expect(await cluster.delete(at, { uid: "another" })).toMatchObject({ refusal: { status: 409 } });
    expect(await cluster.get(at, { metadataOnly: true })).toEqual({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: expect.anything(),
    });
    accepted(await cluster.delete(at, { uid: created.metadata.uid }));
    expect(await cluster.get(at)).toBeUndefined();
  });

  test("every character and every 64-bit integer survives an apply", async () => {
    const cluster = await open(sharedKubeconfig());
    const text = `${String.fromCharCode(...Array(0x100).keys())}\u2028\u2029\ufeff\ufffe\uffff😀 / \\/`;
    const resource = { apiVersion: "apps/v1", kind: "ControllerRevision", plural: "controllerrevisions" };
    const fields = { revision: 2n ** 63n - 1n, data: { text } };
    const body = { apiVersion: "apps/v1", kind: resource.kind, metadata: { name: "exact" }, ...fields };
    accepted(await cluster.apply({ resource, namespace, name: "exact" }, body, AS_TEST));
    expect(await cluster.list({ resource, namespace })).toMatchObject([body]);
  });

  test("a name that needs escaping reaches its own object", async () => {
    const cluster = await open(sharedKubeconfig());
    const resource = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", plural: "roles" };
    const at = { resource, namespace, name: "a:b?dryRun=All#é \\" };
    accepted(
      await cluster.apply(at, { apiVersion: resource.apiVersion, kind: "Role", metadata: { name: at.name } }, AS_TEST),
    );
    expect((await cluster.get(at))?.metadata.name).toBe(at.name);
  });

  test("a missing namespace and a missing resource read as nothing, and refuse a write", async () => {
    const cluster = await open(sharedKubeconfig());
    const [at, body] = configMap("no-such-namespace", "a");
    const widgets = { apiVersion: "nothing.test/v1", kind: "Widget", plural: "widgets" };
    expect([await cluster.get(at), await cluster.get({ ...at, resource: widgets })]).toEqual([undefined, undefined]);
    expect(await cluster.apply(at, body, AS_TEST)).toMatchObject({
      refusal: { status: 404, about: { kind: "namespaces", name: "no-such-namespace" } },
    });
  });

  test("warnings are passed on one by one", async () => {
    const cluster = await open(sharedKubeconfig());
    const resource = { apiVersion: "v1", kind: "PodTemplate", plural: "podtemplates" };
    const env = ["A", "A", "B", "B"].map((name) => ({ name }));
    const template = { spec: { containers: [{ name: "a", image: "a", env }] } };
    const body = { apiVersion: "v1", kind: resource.kind, metadata: { name: "w" }, template };
    expect(await cluster.create({ resource, namespace }, body, { ...AS_TEST, dryRun: true })).toMatchObject({
      warnings: [expect.stringMatching(/env\[1\].*"A"/), expect.stringMatching(/env\[3\].*"B"/)],
    });
  });

  test("pages follow one another, and large objects travel together", async () => {
    const cluster = await open(sharedKubeconfig());
    const names = Array.from({ length: 14 }, (_, i) => `big-${10 + i}`);
    const writes = names.map((name) => {
      const [at, body] = configMap(namespace, name, { a: "x".repeat(900_000) });
      return cluster.create(at, { ...body, metadata: { name, labels: { big: "yes" } } }, AS_TEST);
    });
    for (const answer of await Promise.all(writes)) accepted(answer);
    const [place, labelSelector] = [{ resource: CONFIG_MAPS, namespace }, "big in (yes, very)"];
    const first = await cluster.page(place, { labelSelector, limit: 10, metadataOnly: true });
    const second = await cluster.page(place, { labelSelector, limit: 10, continue: first.continue });
    expect([...first.items, ...second.items].map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual(
      names.map((name) => `ConfigMap ${name}`),
    );
    expect(second.continue).toBeUndefined();
  });
});

describe("discovery", () => {
  const builtIn = ({ resources }: Discovery) =>
    resources
      .filter(({ apiVersion }) => /^([a-z]+\/)?v|\.k8s\.io\//.test(apiVersion) && !apiVersion.startsWith("metrics."))
      .map((resource) => ({ ...resource, verbs: resource.verbs.toSorted() }));

  test("the legacy walk finds the same as aggregated discovery", async () => {
    const proxy = await proxyFor();
    const cluster = await open(proxy.kubeconfig);
    const aggregated = await cluster.discovery();
    expect(await cluster.version()).toBe(`v${sharedSandbox().version}`);
    expect(aggregated.resources.find(({ kind }) => kind === "Deployment")).toMatchObject({
      apiVersion: "apps/v1",
      plural: "deployments",
      namespaced: true,
      subresources: ["scale", "status"],
      shortNames: ["deploy"],
    });
    proxy.decide = () => ({ do: "pass", headers: { accept: "application/json", "if-none-match": undefined } });
    expect(builtIn(await cluster.discovery({ refresh: true }))).toEqual(builtIn(aggregated));
    expect(proxy.requests.map(({ path }) => path)).toContain("/apis/apps/v1");
  });

  test("a second run fetches nothing that it has, unless the cache is damaged or cannot be written", async () => {
    const cache = freshCache();
    const proxy = await proxyFor();
    async function run() {
      await proxy.restore();
      const cluster = await open(proxy.kubeconfig);
      const found = [builtIn(await cluster.discovery()), await cluster.schema("coordination.k8s.io/v1", "Lease")];
      const fetched = proxy.requests.filter(
        ({ status, path }) => status === 200 && /^\/api$|^\/openapi\/v3\//.test(path),
      );
      return { found, fetched: fetched.length };
    }
    const { found } = await run();
    expect(await run()).toEqual({ found, fetched: 0 });
    for (const entry of readdirSync(cache, { recursive: true, withFileTypes: true })) {
      if (entry.isFile()) writeFileSync(join(entry.parentPath, entry.name), "{}", { flag: "r+" });
    }
    expect(await run()).toEqual({ found, fetched: 2 });
    writeFileSync(join(cache, "a-file"), "");
    vi.stubEnv("LEADLINE_CACHE", join(cache, "a-file"));
    expect(await run()).toEqual({ found, fetched: 2 });
  });
});

test("schemas come resolved, with their merge rules and without descriptions", async () => {
  const cluster = await open(sharedKubeconfig());
  const deployment = await cluster.schema("apps/v1", "Deployment");
  const containers = deployment?.properties?.spec?.properties?.template?.properties?.spec?.properties?.containers;
  expect(containers?.["x-kubernetes-patch-merge-key"]).toBe("name");
  expect(containers?.description).toBeUndefined();
  const { ports, resources } = containers?.items?.properties ?? {};
  expect(ports?.items?.properties?.protocol?.default).toBe("TCP");
  expect(resources?.properties?.limits?.additionalProperties).toEqual({
    format: "quantity",
    "x-kubernetes-int-or-string": true,
  });
  expect(deployment?.properties?.spec?.properties?.selector?.["x-kubernetes-map-type"]).toBe("atomic");
  const revision = await cluster.schema("apps/v1", "ControllerRevision");
  expect(revision?.properties?.data).toEqual({ "x-kubernetes-preserve-unknown-fields": true });

  const crd = await cluster.schema("apiextensions.k8s.io/v1", "CustomResourceDefinition");
  const props = crd?.properties?.spec?.properties?.versions?.items?.properties?.schema?.properties?.openAPIV3Schema;
  expect(props?.properties?.not?.properties?.not?.properties?.description).toEqual({ type: "string" });
  expect([await cluster.schema("apps/v1", "Nothing"), await cluster.schema("nothing.test/v1", "Widget")]).toEqual([
    undefined,
    undefined,
  ]);
});

describe("a user with rights in one namespace", () => {
  let kubeconfig: string;
  beforeAll(async () => {
    const configMaps = { apiGroups: [""], resources: ["configmaps"] };
    const rules = [
      { ...configMaps, verbs: ["get"] },
      { ...configMaps, verbs: ["delete"], resourceNames: ["mine"] },
    ];
    kubeconfig = await limitedKubeconfig({ namespace, rules });
  });

  test("learns what they may do with as few questions as can be", async () => {
    const onRequest = vi.fn();
    const cluster = await open(kubeconfig, { onRequest });
    const can = (verb: string) =>
      Promise.all(
        ["mine", "theirs", "mine"].map((name) => cluster.can(verb, { resource: CONFIG_MAPS, namespace, name })),
      );
    expect(await can("get")).toEqual([true, true, true]);
    expect(onRequest).toHaveBeenCalledTimes(1);
    expect(await can("delete")).toEqual([true, false, true]);
    expect(onRequest).toHaveBeenCalledTimes(4);
    expect(await problemOf(cluster.list({ resource: CONFIG_MAPS, namespace }))).toEqual({
      code: "forbidden",
      message: expect.stringMatching(/^Cannot list configmaps in api-.* cannot list resource .* administrator/),
      advice: "Ask the cluster's administrator for that right.",
      missingRight: { verb: "list", group: "", resource: "configmaps" },
    });
  });

  test("agrees with an administrator on the cluster, at another address too", async () => {
    const admin = await open(sharedKubeconfig(), { namespace });
    const known = await admin.identity();
    expect(identityText(known)).toMatch(/^kube-system UID [\da-f-]{36}$/);

    const proxy = await proxyFor({}, kubeconfig);
    const identity = async (other?: string) => (await open(proxy.kubeconfig, { namespace: other })).identity();
    const withoutRights = await identity("default");
    expect(withoutRights.uid).toBeUndefined();
    expect(sameCluster(known, withoutRights)).toBe(true);

    proxy.decide = () => ({ do: "pass", withoutReplyHeader: "x-kubernetes-pf-prioritylevel-uid" });
    expect(sameCluster(known, await identity())).toBe(true);
    expect(sameCluster(known, await identity("default"))).toBe(false);
  });
});
