/** Histories in which the field managers alone do not tell what was declared. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sharedKubeconfig, tryKubectl } from "../support/cluster.ts";
import { eventually, must, scratchFolder } from "../support/run.ts";
import { tool } from "../support/tools.ts";
import { actions, configMap, deployment, marked, newStack } from "./stack.ts";

const TEXT = { type: "string" };
const KEEP = { "helm.sh/resource-policy": "keep" };
const CPU = { type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 50 } } };
const SCALE_UP = { scaleUp: { stabilizationWindowSeconds: 11 } };

const autoscaler = (version, spec = {}) => ({
  apiVersion: `autoscaling/${version}`,
  kind: "HorizontalPodAutoscaler",
  metadata: { name: "web" },
  spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" }, maxReplicas: 5, ...spec },
});

/** A stack with a custom kind of its own group, whose `spec` has the given properties. */
async function withKind() {
  const stack = await newStack();
  const group = `${stack.namespace}.test`;
  const definition = (properties) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `things.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Thing", plural: "things" },
      versions: [
        {
          name: "v1",
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", properties } } } },
        },
      ],
    },
  });
  const thing = (spec, name = "t") => ({ apiVersion: `${group}/v1`, kind: "Thing", metadata: { name }, spec });
  let editions = 0;
  /** Someone else installs the CRD. A default that names the edition shows when the server has taken it up. */
  async function define(properties) {
    const edition = { type: "object", properties: { is: { ...TEXT, default: `edition-${++editions}` } } };
    await stack.kubectl(["apply", "-f", stack.write([definition({ ...properties, edition })])]);
    const probe = ["create", "--dry-run=server", "-ojson", "-f", stack.write([thing({ edition: {} }, "probe")])];
    await eventually("the new schema", async () =>
      (await tryKubectl(probe, { namespace: stack.namespace })).stdout.includes(`edition-${editions}`),
    );
  }
  const spec = async () => (await stack.get(`things.${group}/t`)).spec;
  return { ...stack, group, definition, thing, define, spec };
}

/** Installs or upgrades a release of these objects with Helm 3, which writes by update. */
async function release({ namespace }, objects) {
  const chart = scratchFolder();
  mkdirSync(join(chart, "templates"));
  writeFileSync(join(chart, "Chart.yaml"), "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
  writeFileSync(join(chart, "templates/all.yaml"), objects.map((one) => JSON.stringify(one)).join("\n---\n"));
  const where = ["--namespace", namespace, "--kubeconfig", sharedKubeconfig()];
  const args = ["upgrade", "--install", "--disable-openapi-validation", "shop", chart, ...where];
  await must(await tool("helm", "kubernetes-helm=3"), args);
}

describe.concurrent("adoption from Helm 3", () => {
  test("keeps a pull policy that was a default once, and removes one that the chart declared", async () => {
    const stack = await newStack();
    const chart = (image) => [
      deployment("defaulted", { container: { image } }),
      deployment("declared", { container: { image, imagePullPolicy: "Always" } }),
    ];
    await release(stack, chart("app:latest"));
    await release(stack, chart("app:1"));
    const objects = [deployment("defaulted"), deployment("declared")];
    expect(actions((await stack.apply(objects, { adopt: true })).plan)).toEqual({ "Deployment/declared": "update" });
    const [defaulted, declared] = await Promise.all(
      objects.map(({ metadata }) => stack.get(`deploy/${metadata.name}`)),
    );
    expect(defaulted.spec.template.spec.containers[0].imagePullPolicy).toBe("Always");
    expect(declared.spec.template.spec.containers[0].imagePullPolicy).toBe("IfNotPresent");
    expect(defaulted.metadata.labels).toBeUndefined();
    expect(actions(await stack.plan(objects, { recheck: true }))).toEqual({});
  });

  test("removes a key that an earlier release left, and what the chart had in another API version", async () => {
    const stack = await newStack();
    const kept = (data) => ({ ...configMap("kept", data), metadata: { name: "kept", annotations: KEEP } });
    await release(stack, [kept({ a: "1", old: "1" })]);
    await release(stack, [configMap("other")]);
    await release(stack, [kept({ a: "1" }), autoscaler("v2", { metrics: [CPU], behavior: SCALE_UP })]);
    expect((await stack.get("configmap/kept")).data).toEqual({ a: "1", old: "1" });
    await stack.apply([kept({ a: "1" }), autoscaler("v1")], { adopt: true });
    expect((await stack.get("configmap/kept")).data).toEqual({ a: "1" });
    const { behavior, metrics } = (await stack.get("hpa/web")).spec;
    expect([behavior, metrics[0].resource.target.averageUtilization]).toEqual([undefined, 80]);
  });

  test("replaces nothing for a default that the CRD has changed since", async () => {
    const stack = await withKind();
    const fixed = (value) => ({ ...TEXT, default: value, "x-kubernetes-validations": [{ rule: "self == oldSelf" }] });
    await stack.define({ a: TEXT, b: TEXT, mode: fixed("one") });
    await release(stack, [stack.thing({ a: "1", b: "1" })]);
    await stack.define({ a: TEXT, b: TEXT, mode: fixed("two") });
    const { plan } = await stack.apply([stack.thing({ a: "1" })], { adopt: true });
    expect(plan.changes).toMatchObject([{ action: "update", fields: [{ path: "spec.b", change: "remove" }] }]);
    expect(await stack.spec()).toEqual({ a: "1", mode: "one" });
  });
});

describe.concurrent("a structure that stops being atomic", () => {
  const granular = { m: { type: "object", properties: { a: TEXT, b: TEXT } } };
  const atomic = { m: { ...granular.m, "x-kubernetes-map-type": "atomic" } };

  test("still loses a dropped field", async () => {
    const { define, apply, thing, spec } = await withKind();
    await define(atomic);
    await apply([thing({ m: { a: "1", b: "1" } })]);
    await define(granular);
    expect(actions((await apply([thing({ m: { a: "1" } })])).plan)).toEqual({ "Thing/t": "update" });
    expect(await spec()).toEqual({ m: { a: "1" } });
  });

  test("does so in the same deploy too", async () => {
    const { definition, apply, thing, spec } = await withKind();
    await apply([definition(atomic), thing({ m: { a: "1", b: "1" } })]);
    await apply([definition(granular), thing({ m: { a: "1" } })]);
    expect(await spec()).toEqual({ m: { a: "1" } });
  });

  test("and in a later deploy", async () => {
    const { definition, apply, thing, spec } = await withKind();
    await apply([definition(atomic), thing({ m: { a: "1", b: "1" } })]);
    await apply([definition(granular), thing({ m: { a: "1", b: "1" } })]);
    await apply([definition(granular), thing({ m: { a: "1" } })]);
    expect(await spec()).toEqual({ m: { a: "1" } });
  });
});

describe.concurrent("a move to another API version", () => {
  test.each([
    ["alone", {}],
    ["with the stack's", { behavior: SCALE_UP }],
  ])("drops an autoscaler's target, and keeps the behavior that someone set %s", async (_, more) => {
    const stack = await newStack();
    await stack.apply([autoscaler("v2", { metrics: [CPU], ...more })]);
    await stack.patch("hpa/web", { spec: { behavior: { scaleDown: { stabilizationWindowSeconds: 77 } } } });
    await stack.apply([autoscaler("v1")]);
    const { behavior, metrics } = (await stack.get("hpa/web")).spec;
    expect(behavior.scaleDown.stabilizationWindowSeconds).toBe(77);
    expect(metrics[0].resource.target.averageUtilization).toBe(80);
  });

  test.each([
    ["the stack's", (stack, objects) => stack.apply(objects)],
    ["an adopted", (stack, objects) => stack.kubectl(["apply", "--server-side", "-f", stack.write(objects)])],
  ])("keeps a default of %s custom resource, though the new version lacks a field", async (_, deploy) => {
    const stack = await withKind();
    const mode = (value) => ({ ...TEXT, default: value, "x-kubernetes-validations": [{ rule: "self == oldSelf" }] });
    const crd = stack.definition({ a: TEXT, legacy: TEXT, mode: mode("one") });
    const [next] = stack.definition({ a: TEXT, mode: mode("two") }).spec.versions;
    crd.spec.versions.push({ ...next, name: "v2", storage: false });
    await stack.apply([crd]);
    await eventually("the kind", async () => (await stack.kubectl(["api-resources"])).includes(stack.group));
    const old = stack.thing({ a: "1", legacy: "1" });
    await deploy({ ...stack, apply: (objects) => stack.apply([crd, ...objects]) }, [old]);
    const moved = { ...stack.thing({ a: "1" }), apiVersion: `${stack.group}/v2` };
    expect(actions((await stack.apply([crd, moved], { adopt: true })).plan)).toEqual({});
    expect(await stack.spec()).toEqual({ a: "1", mode: "one" });
  });
});

test("a structure that was declared empty keeps its default when the CRD changes that", async () => {
  const { define, apply, thing, spec } = await withKind();
  const withDefault = (value) => ({ m: { type: "object", properties: { a: TEXT, b: { ...TEXT, default: value } } } });
  await define(withDefault("one"));
  await apply([thing({ m: {} })]);
  await define(withDefault("two"));
  await apply([thing({ m: { a: "1" } })]);
  expect(await spec()).toEqual({ m: { a: "1", b: "one" } });
});

test("what a hand edit left of a list and of a structure goes when they are dropped", async () => {
  const { define, apply, kubectl, group, thing, spec } = await withKind();
  await define({
    a: TEXT,
    hosts: { type: "array", "x-kubernetes-list-type": "set", items: TEXT },
    tls: { type: "object", properties: { secret: TEXT, mode: { ...TEXT, default: "strict" } } },
  });
  await apply([thing({ a: "1", hosts: ["one"], tls: { secret: "s" } })]);
  const edit = { spec: { hosts: [], tls: { secret: null } } };
  await kubectl(["patch", `things.${group}/t`, "--type=merge", "-p", JSON.stringify(edit)]);
  expect(await spec()).toEqual({ a: "1", hosts: [], tls: { mode: "strict" } });
  expect(actions((await apply([thing({ a: "1" })])).plan)).toEqual({ "Thing/t": "update" });
  expect(await spec()).toEqual({ a: "1" });
});

test("an embedded object keeps a finalizer that another added", async () => {
  const { define, apply, kubectl, group, thing, spec } = await withKind();
  const embedded = { "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true };
  await define({ template: { type: "object", ...embedded } });
  const holding = (...finalizers) =>
    thing({ template: { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "x", finalizers } } });
  await apply([holding("a.io/a", "a.io/b")]);
  const patch = [{ op: "add", path: "/spec/template/metadata/finalizers/-", value: "a.io/theirs" }];
  await kubectl(["patch", `things.${group}/t`, "--type=json", "-p", JSON.stringify(patch)]);
  await apply([holding("a.io/a")]);
  expect((await spec()).template.metadata.finalizers).toEqual(["a.io/a", "a.io/theirs"]);
});

test("a left field is the stack's again once the other has removed it", async () => {
  const stack = await newStack();
  const objects = [marked(configMap("a", { left: "ours", other: "1" }), { leave: "data.left" })];
  await stack.apply(objects);
  await stack.patch("configmap/a", { data: { left: "theirs" } });
  await stack.apply(objects);
  await stack.patch("configmap/a", { data: { left: null } });
  expect(actions(await stack.plan(objects))).toEqual({ "ConfigMap/a": "update" });
});
