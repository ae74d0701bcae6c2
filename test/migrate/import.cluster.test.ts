import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Sandbox } from "../../src/sandbox/start.ts";
import { readManifests } from "../../src/source/manifests.ts";
import { leadline } from "../support/cli.ts";
import { freshNamespace, kubectl, privateSandbox, sharedKubeconfig, tryKubectl } from "../support/cluster.ts";
import { startFaultProxy } from "../support/fault-proxy.ts";
import { eventually, must, scratchFolder } from "../support/run.ts";
import { tool } from "../support/tools.ts";
import { adopt, essentials, importing, jsonFile, renameContainer, textIn } from "./helpers.ts";
import { fixture } from "./tofu.ts";

const manifestIn = (file: string) => readManifests(readFileSync(file, "utf8"), file)[0]?.manifest;

// Helm 3 writes by update, and so owns the server's defaults too. Helm 4 applies.
test.each([
  ["Helm 3", "kubernetes-helm=3"],
  ["Helm 4", undefined],
])("a release of %s is adopted untouched, and is then the stack's to change", async (_, spec) => {
  const [program, namespace] = await Promise.all([tool("helm", spec), freshNamespace("helm")]);
  const helm = (...args: string[]) =>
    must(program, [...args, "--namespace", namespace, "--kubeconfig", sharedKubeconfig()]);
  await helm("install", "shop", fixture("chart"));
  await kubectl(["set", "image", "deployment/web", "app=nginx:1.28"], { namespace });
  await kubectl(["rollout", "restart", "deployment/web"], { namespace });
  const kinds = "deployment,service,secret,configmap";
  const before = await essentials(namespace, kinds);

  const out = scratchFolder();
  const imported = await importing("--helm", "shop", "-n", namespace, "--out", out);
  expect(readdirSync(out)).toEqual([
    "configmap-settings.yaml",
    "deployment-web.yaml",
    "secret-db.yaml",
    "service-web.yaml",
  ]);
  expect(imported.leftOut).toMatchObject([{ address: "ConfigMap installed" }]);
  expect(textIn(out)).not.toMatch(/hunter2|aHVudGVy|meta\.helm\.sh|clusterIP|nodePort/);
  // What the chart spelled out stays, with the image that runs now.
  expect(manifestIn(join(out, "deployment-web.yaml"))).toEqual({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "web", namespace },
    spec: {
      replicas: 2,
      selector: { matchLabels: { app: "web" } },
      strategy: { type: "RollingUpdate" },
      template: {
        metadata: { labels: { app: "web", "app.kubernetes.io/managed-by": "Helm" } },
        spec: {
          containers: [
            { name: "app", image: "nginx:1.28", imagePullPolicy: "IfNotPresent", ports: [{ containerPort: 80 }] },
          ],
        },
      },
    },
  });

  // A release that Terraform installed gives the same files, and both tools must let go.
  const release = {
    mode: "managed",
    type: "helm_release",
    name: "shop",
    instances: [{ attributes: { name: "shop", namespace } }],
  };
  const again = scratchFolder();
  const held = await importing(jsonFile({ version: 4, lineage: "a", resources: [release] }), "--out", again);
  expect(textIn(again)).toBe(textIn(out));
  expect(held.commands.letGo).toEqual(["terraform state rm helm_release.shop", ...imported.commands.letGo]);

  expect(await adopt(imported.commands.adopt)).toEqual(["unchanged"]);
  await kubectl((imported.commands.letGo[0] ?? "").split(" ").slice(1));
  expect(await helm("list", "--short")).toBe("");
  expect(await essentials(namespace, kinds)).toEqual(before);

  // One value can be supplied while the others stay in the cluster.
  appendFileSync(join(out, "secret-db.yaml"), "stringData: {user: shop}\n");
  expect(await renameContainer(join(out, "deployment-web.yaml"), imported, namespace)).toBe("server");
  const after = await essentials(namespace, kinds);
  expect(after["Secret/db"]?.data).toEqual({ password: btoa("hunter2-from-helm"), user: btoa("shop") });
  expect(after["ConfigMap/settings"]).toEqual(before["ConfigMap/settings"]);
});

// These list every kind that is served, and in the shared sandbox other files take kinds away meanwhile.
describe("from a namespace", () => {
  let sandbox: Sandbox;
  beforeAll(async () => {
    sandbox = await privateSandbox();
  });
  afterAll(() => sandbox?.stop());

  test("a namespace gives what people put there, without what controllers made or an autoscaler sets", async () => {
    const { kubeconfig } = sandbox;
    const namespace = await freshNamespace("select", kubeconfig);
    await kubectl(["create", "deployment", "web", "--image=nginx:1.27", "--replicas=2"], { kubeconfig, namespace });
    await kubectl(["expose", "deployment", "web", "--port=80"], { kubeconfig, namespace });
    await kubectl(["autoscale", "deployment", "web", "--max=3"], { kubeconfig, namespace });
    await kubectl(["create", "job", "once", "--image=busybox:1"], { kubeconfig, namespace });

    const out = scratchFolder();
    const all = await importing("--kubeconfig", kubeconfig, "-n", namespace, "--out", out);
    expect(all.objects.map(({ kind }) => kind).sort()).toEqual([
      "Deployment",
      "HorizontalPodAutoscaler",
      "Job",
      "Service",
    ]);
    expect(all.objects.flatMap(({ changes }) => changes)).toEqual([]);
    expect(textIn(out)).not.toMatch(/ replicas:|controller-uid|job-name|revision/);

    const some = await importing(
      "--kubeconfig",
      kubeconfig,
      "-n",
      namespace,
      "-l",
      "app=web",
      "--out",
      join(out, "web.yaml"),
    );
    expect(some.objects.map(({ kind }) => kind).sort()).toEqual(["Deployment", "Service"]);
  });

  test("a kind whose CRD goes while the namespace is read has no objects", async () => {
    const { kubeconfig } = sandbox;
    const namespace = await freshNamespace("vanish", kubeconfig);
    await kubectl(["create", "configmap", "settings", "--from-literal=a=b"], { kubeconfig, namespace });
    const definition = jsonFile({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: "ghosts.vanish.test" },
      spec: {
        group: "vanish.test",
        scope: "Namespaced",
        names: { kind: "Ghost", plural: "ghosts" },
        versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
      },
    });
    const isServed = async () =>
      (await tryKubectl(["get", "--raw=/apis/vanish.test/v1/ghosts"], { kubeconfig })).status === 0;
    await kubectl(["create", "-f", definition], { kubeconfig });
    await eventually("the kind to be discovered", async () =>
      (await kubectl(["api-resources", "-oname"], { kubeconfig })).includes("ghosts.vanish.test"),
    );

    const proxy = await startFaultProxy(kubeconfig);
    try {
      const isGhosts = ({ path }) => path.endsWith("/ghosts");
      proxy.decide = async (request) => {
        if (!isGhosts(request)) return undefined;
        await kubectl(["delete", "--ignore-not-found", "-f", definition], { kubeconfig });
        await eventually("the kind to go", async () => !(await isServed()));
        return undefined;
      };
      const { objects } = await importing("--kubeconfig", proxy.kubeconfig, "-n", namespace, "--out", scratchFolder());
      expect(proxy.requests.findLast(isGhosts)?.status).toBe(404);
      expect(objects.map(({ kind }) => kind)).toEqual(["ConfigMap"]);
    } finally {
      await proxy.stop();
    }
  });

  test("an import that would overwrite a file writes none, and one that finds nothing says so", async () => {
    const { kubeconfig } = sandbox;
    const namespace = await freshNamespace("select", kubeconfig);
    const out = scratchFolder();
    const attempt = (...args: string[]) => leadline(["import", "-n", namespace, "--out", out, ...args], { kubeconfig });
    expect(await attempt()).toMatchObject({ status: 1, stderr: expect.stringContaining("no Kubernetes object") });
    expect(await attempt("--helm", "shop")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("no Helm release named shop"),
    });

    for (const name of ["a", "b"])
      await kubectl(["create", "configmap", name, "--from-literal=k=v"], { kubeconfig, namespace });
    writeFileSync(join(out, "configmap-b.yaml"), "mine");
    expect(await attempt()).toMatchObject({ status: 1, stderr: expect.stringContaining("configmap-b.yaml") });
    expect(textIn(out)).toBe("mine");
  });
});

test("objects that the cluster lacks are written from the state, as clean, with a warning", async () => {
  const spec = [
    {
      type: "ClusterIP",
      cluster_ip: "172.20.0.9",
      session_affinity: "None",
      port: [{ port: 80, target_port: "80", protocol: "TCP", node_port: 0 }],
    },
  ];
  const yaml_body =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: elsewhere}, data: {a: b, c: hunter2}}";
  const stored = (type: string, attributes: object) => ({
    mode: "managed",
    type,
    name: "a",
    instances: [{ attributes }],
  });
  const resources = [
    stored("kubernetes_service_v1", { metadata: [{ name: "web", namespace: "elsewhere", uid: "1" }], spec }),
    stored("kubectl_manifest", { yaml_body, sensitive_fields: ["data.c"] }),
  ];
  const out = scratchFolder();
  const { warnings } = await importing(jsonFile({ version: 4, lineage: "a", resources }), "--out", out);
  expect(warnings[0]).toContain("Service elsewhere/web is not in the cluster");
  expect(manifestIn(join(out, "service-web.yaml"))?.spec).toEqual({ ports: [{ port: 80 }] });
  expect(manifestIn(join(out, "configmap-a.yaml"))?.data).toEqual({ a: "b" });
});
