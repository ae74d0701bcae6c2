import { expect, test } from "vitest";
import { freshNamespace, kubectl, limitedKubeconfig, tryKubectl } from "../support/cluster.ts";

test("the shared sandbox has controllers and no node", async () => {
  const namespace = await freshNamespace();
  expect(await kubectl(["get", "serviceaccounts", "-oname"], { namespace })).toBe("serviceaccount/default\n");
  expect(await kubectl(["get", "nodes", "-oname"])).toBe("");
});

test("a limited user has the rights given, and no others", async () => {
  const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["list"] }];
  const kubeconfig = await limitedKubeconfig({ namespace: await freshNamespace(), rules });
  expect((await tryKubectl(["get", "configmaps"], { kubeconfig })).status).toBe(0);
  expect((await tryKubectl(["get", "secrets"], { kubeconfig })).stderr).toContain("Forbidden");
});
