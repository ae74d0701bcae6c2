/** Hooks against a real server's admission, where the same deploy changes what it would say. */
import { expect, test } from "vitest";
import { refusal } from "../source/support.ts";
import { kubectl, limitedKubeconfig } from "../support/cluster.ts";
import { chartRig, configMap } from "./rig.ts";

const NO_WAIT = { wait: false };

const objectOf = (kind: string, name: string, spec: object, hook?: string, apiVersion = "v1"): string => {
  const annotations = hook && { "helm.sh/hook": hook };
  return `---\n${JSON.stringify({ apiVersion, kind, metadata: { name, annotations }, spec }, null, 1)}\n`;
};
const limits = (storage: string) =>
  objectOf("LimitRange", "limits", { limits: [{ type: "PersistentVolumeClaim", max: { storage } }] });
const claim = (storage: string, hook = "post-install,post-upgrade") =>
  objectOf(
    "PersistentVolumeClaim",
    "scratch",
    { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } },
    hook,
  );

test("a hook's old object outlives a create that a tightened rule denies, and a loosened rule lets the hook in", async () => {
  const it = await chartRig(limits("10Gi") + claim("5Gi"));
  await it.apply(NO_WAIT);
  const uid = await it.uidOf("pvc/scratch");

  it.write(limits("1Gi") + claim("5Gi"));
  expect((await it.plan()).hooks).toMatchObject([
    { verified: false, unverified: expect.stringContaining("LimitRange") },
  ]);
  expect(await refusal(() => it.apply(NO_WAIT))).toContainEqual(
    expect.objectContaining({ code: "denied", message: expect.stringContaining("Nothing was deleted for it.") }),
  );
  expect(await it.get("pvc/scratch", "{.metadata.uid}{.metadata.deletionTimestamp}")).toBe(uid);

  it.write(limits("10Gi") + claim("5Gi", "pre-upgrade"));
  expect((await it.plan()).problems).toMatchObject([{ code: "denied", object: { name: "scratch" } }]);
  it.write(limits("10Gi") + claim("6Gi"));
  await it.apply(NO_WAIT);
  expect(await it.get("pvc/scratch", "{.spec.resources.requests.storage}")).toBe("6Gi");
});

test("a hook's Job is not replaced by one whose pods will be denied", async () => {
  const most = (cpu: string) => objectOf("LimitRange", "limits", { limits: [{ type: "Container", max: { cpu } }] });
  function job(cpu: string, hook: string): string {
    const containers = [{ name: "app", image: "app", resources: { limits: { cpu } } }];
    return objectOf("Job", "migrate", { template: { spec: { restartPolicy: "Never", containers } } }, hook, "batch/v1");
  }
  const it = await chartRig(most("1"));
  await it.apply(NO_WAIT);
  // This stands for the hook's last run, which no node is here to finish.
  await kubectl(["create", "job", "migrate", "--image=app"], { namespace: it.namespace });
  await kubectl(["annotate", "job/migrate", "helm.sh/hook=pre-upgrade"], { namespace: it.namespace });

  it.write(most("3") + job("2", "pre-upgrade"));
  expect((await it.plan()).problems).toMatchObject([{ code: "pods-refused" }]);
  it.write(most("3") + job("2", "post-upgrade"));
  expect(await it.plan()).toMatchObject({
    problems: [],
    hooks: [{ action: "replace", verified: false }],
  });
});

test("a node port goes to a hook only once the object that holds it has let go", async () => {
  const service = (name: string, hook?: string) =>
    objectOf("Service", name, { type: "NodePort", ports: [{ port: 80, nodePort: 30_047 }] }, hook);
  const it = await chartRig(service("early", "pre-install") + service("web"));
  expect((await it.plan()).problems).toMatchObject([{ code: "claim-taken", object: { name: "web" } }]);
  it.write(limits("1Gi") + service("web"));
  await it.apply(NO_WAIT);

  it.write(limits("1Gi") + service("hook", "pre-upgrade"));
  expect((await it.plan()).problems).toMatchObject([{ code: "claim-taken", object: { name: "hook" } }]);
  it.write(limits("1Gi") + service("hook", "post-upgrade"));
  expect((await it.apply(NO_WAIT)).plan.hooks).toMatchObject([{ name: "hook", verified: true }]);
  await it.destroy();
});

test("a hook is held to the schema and the accounts that are there at its turn", async () => {
  const it = await chartRig("");
  const group = `${it.namespace}.example.com`;
  const crd = (maximum: number) => {
    const spec = { type: "object", properties: { size: { type: "integer", maximum } } };
    const schema = { openAPIV3Schema: { type: "object", properties: { spec } } };
    const versions = [{ name: "v1", served: true, storage: true, schema }];
    const names = { plural: "widgets", kind: "Widget" };
    const definition = { group, scope: "Namespaced", names, versions };
    return objectOf("CustomResourceDefinition", `widgets.${group}`, definition, undefined, "apiextensions.k8s.io/v1");
  };
  const planOf = (templates: string) => (it.write(templates), it.plan());
  const widget = (size: number, hook: string) => objectOf("Widget", "w", { size }, hook, `${group}/v1`);
  it.write(crd(5));
  await it.apply();

  const INVALID = { problems: [{ code: "invalid-object" }], hooks: [{ verified: false }] };
  expect(await planOf(crd(1) + widget(3, "pre-upgrade"))).toMatchObject({ problems: [], hooks: [{ verified: true }] });
  expect(await planOf(crd(1) + widget(3, "post-upgrade"))).toMatchObject(INVALID);
  expect(await planOf(crd(9) + widget(7, "pre-upgrade"))).toMatchObject(INVALID);
  expect(await planOf(crd(9) + widget(7, "post-upgrade"))).toMatchObject({
    problems: [],
    hooks: [{ verified: false }],
  });

  const account = `${crd(5)}---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: late} }\n`;
  const spec = { serviceAccountName: "late", containers: [{ name: "app", image: "app" }] };
  expect((await planOf(account + objectOf("Pod", "p", spec, "pre-upgrade"))).problems).toMatchObject([
    { code: "denied" },
  ]);
  expect((await planOf(account + objectOf("Pod", "p", spec, "post-upgrade"))).problems).toEqual([]);
});

test("a deployer who may not delete is refused a hook that is deleted after its run, or before its second", async () => {
  const it = await chartRig("");
  const rules = [
    { apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch", "create", "update", "patch"] },
    { apiGroups: ["", "coordination.k8s.io"], resources: ["secrets", "leases"], verbs: ["*"] },
  ];
  const kubeconfig = await limitedKubeconfig({ namespace: it.namespace, rules });
  const codesFor = async (annotations: Record<string, string>) => {
    it.write(configMap("h", "", annotations));
    return (await it.plan({ kubeconfig })).problems.map(({ code }) => code);
  };
  expect(await codesFor({ hook: "pre-install" })).toEqual([]);
  expect(await codesFor({ hook: "pre-install", "hook-delete-policy": "hook-succeeded" })).toEqual(["forbidden"]);
  expect(await codesFor({ hook: "pre-install,post-install" })).toEqual(["forbidden"]);
});

test("a hook that is written over an object of the same deploy is unverified", async () => {
  const it = await chartRig(
    configMap("app") + configMap("app", "", { hook: "post-install", "hook-delete-policy": "hook-failed" }),
  );
  expect(await it.plan()).toMatchObject({ problems: [], hooks: [{ verified: false }] });
});
