import { expect, test } from "vitest";
import { drift } from "../../src/operations/drift.ts";
import { limitedKubeconfig, sharedKubeconfig, tryKubectl } from "../support/cluster.ts";
import { eventually } from "../support/run.ts";
import { newStack } from "./stack.ts";

const values = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const openAPIV3Schema = { type: "object", properties: { values } };

/** A stack whose CRD someone else has just installed. A null is kept only where the schema is known to allow it. */
async function withDefinition() {
  const stack = await newStack();
  const group = `${stack.namespace}.test`;
  const widget = (values) => ({ apiVersion: `${group}/v1`, kind: "Widget", metadata: { name: "a" }, values });
  await stack.create([
    {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `widgets.${group}` },
      spec: {
        group,
        scope: "Namespaced",
        names: { kind: "Widget", plural: "widgets" },
        versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema } }],
      },
    },
  ]);
  await eventually("the kind to be served", async () => (await tryKubectl(["get", `widgets.${group}`])).status === 0);
  await stack.apply([widget({ size: 1 })]);
  async function planNull(options?) {
    const paths = [];
    const onRequest = ({ path }) => paths.push(path);
    const { changes } = await stack.plan([widget({ size: 1, proxy: null })], { ...options, onRequest });
    expect(changes[0].fields).toMatchObject([{ path: "values.proxy", change: "add", after: null }]);
    return paths.filter((path) => path.startsWith("/openapi"));
  }
  return { ...stack, group, widget, planNull };
}

test("a custom resource's schema comes from its CRD, which the published one lags behind", async () => {
  const { planNull } = await withDefinition();
  expect(await planNull()).toEqual([]);
});

test("drift goes by the CRD too", async () => {
  const { namespace, apply, kubectl, group, widget } = await withDefinition();
  await apply([widget({ proxy: null })]);
  await kubectl(["patch", `widgets.${group}/a`, "--type=merge", "-p", '{"values":{"proxy":"on"}}']);
  const paths = [];
  const onRequest = ({ path }) => paths.push(path);
  const { objects } = await drift({ stack: "test", namespace, kubeconfig: sharedKubeconfig(), onRequest });
  expect(objects[0].fields).toMatchObject([{ path: "values.proxy", change: "change", before: null, after: "on" }]);
  expect(paths).toContainEqual(expect.stringContaining("/customresourcedefinitions/"));
  expect(paths).not.toContain("/openapi/v3");
});

test("it comes from the published one for a user who may not read CRDs", async () => {
  const { namespace, kubectl, group, planNull } = await withDefinition();
  const rules = [{ apiGroups: ["", "coordination.k8s.io", group], resources: ["*"], verbs: ["*"] }];
  const kubeconfig = await limitedKubeconfig({ namespace, rules });
  await eventually("the schema to be published", async () =>
    (await kubectl(["get", "--raw", "/openapi/v3"])).includes(group),
  );
  expect(await planNull({ kubeconfig })).toContain("/openapi/v3");
});
