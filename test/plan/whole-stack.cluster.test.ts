import { describe, expect, test } from "vitest";
import { actions, claim, codes, configMap, deployment, marked, newStack, service } from "./stack.ts";

const reading = { container: { envFrom: [{ configMapRef: { name: "settings" } }] } };

describe.concurrent("warnings", () => {
  test("a Service that would be left with no pods, by its selector, their labels or their deletion", async () => {
    const stack = await newStack();
    const web = (tier) => deployment("web", { selector: { app: "web" }, labels: { app: "web", tier } });
    await stack.apply([web("a"), service("web", { tier: "a" })]);
    const warned = async (objects) => codes((await stack.plan(objects)).warnings);
    expect(await warned([web("a"), service("web", { tier: "typo" })])).toEqual(["no-pods"]);
    expect(await warned([web("b"), service("web", { tier: "a" })])).toEqual(["no-pods"]);
    expect(await warned([service("web", { tier: "a" })])).toEqual(["no-pods"]);
    expect(await warned([web("b"), service("web", { tier: "b" })])).toEqual([]);
  });

  test("settings that are deleted, or that change under pods that will not restart", async () => {
    const stack = await newStack();
    await stack.apply([deployment("web", reading), configMap("settings")]);
    const warned = async (objects) => codes((await stack.plan(objects)).warnings);
    const changed = configMap("settings", { mode: "busy" });
    expect(await warned([deployment("web", reading)])).toEqual(["uses-deleted"]);
    expect(await warned([deployment("web", reading), changed])).toEqual(["stale-config"]);
    expect(await warned([deployment("web", { container: { ...reading.container, image: "app:2" } }), changed])).toEqual(
      [],
    );
  });
});

describe.concurrent("the impact of replacing a Deployment", () => {
  const mounting = (name) => ({ pod: { volumes: [{ name: "data", persistentVolumeClaim: { claimName: name } }] } });
  test.each([
    ["nothing in the way", {}, "restart", undefined],
    ["a shared volume", mounting("shared"), "restart", undefined],
    ["a single-writer volume", mounting("single"), "downtime", "one writer"],
    ["Recreate", { strategy: { type: "Recreate" } }, "downtime", "Recreate"],
    ["a host port", { container: { ports: [{ containerPort: 80, hostPort: 8080 }] } }, "downtime", "host port 8080"],
  ])("with %s", async (_, options, impact, reason) => {
    const stack = await newStack();
    const declared = (app) => [
      deployment("web", { ...options, labels: { app } }),
      claim("single"),
      claim("shared", "ReadWriteMany"),
    ];
    await stack.apply(declared("old"));
    const { changes, problems } = await stack.plan(declared("new"));
    expect(changes[0]).toMatchObject({ action: "replace", impact, rollout: true });
    expect(changes[0].fields.filter((field) => field.forcesReplace)).toMatchObject([
      { path: "spec.selector.matchLabels.app", forcesReplace: "field is immutable" },
    ]);
    expect(changes[0].reasonInFields).toBe(reason ? undefined : true);
    expect(problems).toMatchObject(reason ? [{ code: "needs-consent", message: expect.stringContaining(reason) }] : []);
  });
});

test("a count that nobody owns conflicts only if someone has moved it", async () => {
  const stack = await newStack();
  const web = (replicas) => [deployment("web", { replicas })];
  await stack.apply(web(2));
  await stack.apply(web(undefined));
  expect((await stack.plan(web(3))).problems).toEqual([]);
  await stack.apply(web(3));
  for (const count of ["0", "1"]) {
    await stack.kubectl(["scale", "deployment/web", "--replicas", count]);
    expect((await stack.plan(web(3))).problems).toMatchObject([{ code: "conflict", field: "spec.replicas" }]);
  }
});

describe.concurrent("order", () => {
  test("leadline/after must name an object, and may not close a circle", async () => {
    const stack = await newStack();
    const after = (name, other) => marked(configMap(name), { after: `ConfigMap/${other}` });
    await expect(stack.plan([after("a", "typo")])).rejects.toThrow(
      "names ConfigMap/typo, which the stack does not declare",
    );
    await expect(stack.plan([after("a", "b"), after("b", "a")])).rejects.toThrow(
      "ConfigMap a → ConfigMap b → ConfigMap a",
    );
  });

  test("a quota that is raised makes room in the same deploy", async () => {
    const stack = await newStack();
    const quota = (count) => ({
      apiVersion: "v1",
      kind: "ResourceQuota",
      metadata: { name: "q" },
      spec: { hard: { services: count } },
    });
    await stack.apply([quota("1"), service("a")]);
    await stack.kubectl(["wait", "resourcequota/q", "--for=jsonpath={.status.used.services}=1"]);
    expect(codes((await stack.plan([quota("1"), service("a"), service("b")])).problems)).toEqual(["denied"]);
    expect(actions((await stack.apply([quota("1"), service("b")])).plan)).toEqual({
      "Service/a": "delete",
      "Service/b": "create",
    });
    await stack.kubectl(["wait", "resourcequota/q", "--for=jsonpath={.status.used.services}=1"]);
    expect(actions((await stack.apply([quota("2"), service("a"), service("b")])).plan)).toEqual({
      "ResourceQuota/q": "update",
      "Service/a": "create",
    });
  });
});

test("a Namespace is destroyed after a CRD, whose kind can by then no longer be listed", async () => {
  const stack = await newStack();
  const [group, namespace] = [`${stack.namespace}.example.com`, `${stack.namespace}-apps`];
  const version = { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } };
  await stack.apply([
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
    {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `routes.${group}` },
      spec: { group, scope: "Namespaced", names: { kind: "Route", plural: "routes" }, versions: [version] },
    },
    { apiVersion: `${group}/v1`, kind: "Route", metadata: { name: "web", namespace } },
  ]);
  await stack.destroy({ wait: true });
  expect(await stack.get(`namespace/${namespace}`)).toBeNull();
});

test("a Pod that is replaced with its PriorityClass is unverified, since admission still sees the old one", async () => {
  const stack = await newStack();
  const name = stack.namespace;
  const objects = (value, hostname) => [
    { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: { name }, value },
    {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "task" },
      spec: { hostname, priorityClassName: name, containers: [{ name: "app", image: "app:1" }] },
    },
  ];
  await stack.apply(objects(1, "old"));
  const podIn = async (objects) => (await stack.plan(objects)).changes.find(({ kind }) => kind === "Pod");
  expect(await podIn(objects(1, "new"))).toMatchObject({ action: "replace", verified: true });
  expect(await podIn(objects(2, "new"))).toMatchObject({ action: "replace", verified: false });
  await stack.apply(objects(2, "new"), { allow: ["downtime"] });
  expect((await stack.get("pod/task")).spec.priority).toBe(2);
});
