/** Others write to an object between the plan's read of it and its dry run. */
import { expect, test } from "vitest";
import { proxyFor } from "../cluster/rig.ts";
import { codes, configMap, newStack } from "./stack.ts";

/** A stack with one ConfigMap, and the options for a run in which `act` comes just before that object's first dry run. */
async function stackWhere(act) {
  const [stack, proxy] = await Promise.all([newStack(), proxyFor()]);
  await stack.apply([configMap("app", { mode: "old", size: "1" })]);
  let acting;
  proxy.decide = async ({ method, path }) => {
    if (method === "PATCH" && path.includes("/configmaps/app")) await (acting ??= act(stack));
  };
  return { stack, options: { kubeconfig: proxy.kubeconfig } };
}

const next = [configMap("app", { mode: "new", size: "1" })];

test("what they add is no change of the deploy's", async () => {
  const { stack, options } = await stackWhere(({ patch }) => patch("configmap/app", { data: { theirs: "1" } }));
  const { changes } = await stack.plan(next, options);
  expect(changes).toMatchObject([{ action: "update", fields: [{ path: "data.mode" }] }]);
});

test("what they overwrite is a conflict", async () => {
  const { stack, options } = await stackWhere(({ patch }) => patch("configmap/app", { data: { size: "2" } }));
  expect(codes((await stack.plan(next, options)).problems)).toEqual(["conflict"]);
});

test("an object that they put in its place is left alone", async () => {
  const { stack, options } = await stackWhere(async ({ kubectl }) => {
    await kubectl(["delete", "configmap/app"]);
    await kubectl(["create", "configmap", "app", "--from-literal=theirs=1"]);
  });
  await expect(stack.apply(next, options)).rejects.toThrow("left alone");
  expect((await stack.get("configmap/app")).data).toEqual({ theirs: "1" });
});
