import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Status } from "../../src/operations/status.ts";
import { folderWith } from "../source/support.ts";
import { leadline } from "../support/cli.ts";
import { freshNamespace, kubectl, sharedKubeconfig } from "../support/cluster.ts";
import { actionsOf, deployment, jsonOf, object, stream } from "./support.ts";

test("a project file makes the flags needless, and its pin refuses another cluster", async () => {
  const [namespace, kubeconfig] = [await freshNamespace(), sharedKubeconfig()];
  const cwd = folderWith({
    "leadline.yaml": `stack: shop\nnamespace: ${namespace}\nsources: [k8s]\nenvironments:\n`.concat(
      "  wrong: { cluster: 0c6f3b0e-5a55-4c0b-9d0e-7f1b6f0a2c41 }\n",
    ),
    "k8s/all.yaml": stream(
      deployment("web"),
      deployment("api"),
      object("v1", "Secret", "login", { stringData: { password: "hunter2" } }),
    ),
    "extra.yaml": stream(object("v1", "ConfigMap", "extra")),
  });
  const cli = (...args: string[]) => leadline([...args, "--json"], { cwd, kubeconfig });
  expect(Object.values(actionsOf(jsonOf(await cli("plan"))))).toEqual(["create", "create", "create"]);

  const debugged = await cli("apply", "--yes", "--no-wait", "--debug");
  const token = /token: "?([^"\s]+)/.exec(readFileSync(kubeconfig, "utf8"))?.[1] ?? "";
  expect(debugged.stderr).toMatch(/^PATCH \S*\/secrets\/login\S* 20\d \d+ ms$/m);
  for (const secret of ["hunter2", btoa("hunter2"), token])
    expect(debugged.stderr + debugged.stdout).not.toContain(secret);

  const { identity } = jsonOf<Status>(await cli("status"));
  expect(identity).toBe(await kubectl(["get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}"]));
  appendFileSync(join(cwd, "leadline.yaml"), `  prod: { cluster: ${identity}, sources: [k8s, extra.yaml] }\n`);
  expect(actionsOf(jsonOf(await cli("plan", "--env", "prod")))).toMatchObject({ "ConfigMap/extra": "create" });
  expect(jsonOf(await cli("apply", "--yes", "--env", "wrong"), 1).problems[0]?.code).toBe("wrong-cluster");

  jsonOf(await cli("apply", "--yes", "--no-wait", "--image", "shop=shop:2", "--target", "Deployment/web"));
  const images = await kubectl(
    ["get", "deployments", "-o", "jsonpath={.items[*].spec.template.spec.containers[0].image}"],
    { namespace },
  );
  expect(images).toBe("shop:1 shop:2");
});
