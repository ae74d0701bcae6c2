import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { configMap, newRig, object, type Rig } from "../apply/rig.ts";
import { stream } from "../commands/support.ts";
import { leadline } from "../support/cli.ts";
import { sharedKubeconfig } from "../support/cluster.ts";

async function refusal({ namespace, cwd }: Rig, ...args: string[]): Promise<string> {
  const { status, stderr } = await leadline(["import", "-n", namespace, ...args], {
    kubeconfig: sharedKubeconfig(),
    cwd,
  });
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining("[nothing-to-import]") });
  return stderr;
}

test("an import from a missing namespace says that it is missing", async () => {
  const rig = await newRig({ bare: true });
  expect(await refusal(rig)).toContain(`There is no namespace ${rig.namespace} in context`);
});

test("an import by a selector that matches nothing names the selector and the place", async () => {
  const rig = await newRig();
  await rig.create(configMap("a"));
  expect(await refusal(rig, "-l", "app=none")).toMatch(
    new RegExp(`namespace ${rig.namespace} of context \\S+ with the selector app=none\\..*--show-labels`),
  );
});

test("an import of a release whose objects are a stack's names each of them", async () => {
  const rig = await newRig();
  const objects = [configMap("a"), configMap("b")];
  await rig.apply(objects);
  const release = gzipSync(JSON.stringify({ manifest: stream(...objects) })).toString("base64");
  const labels = { owner: "helm", name: "hs", version: "1", status: "deployed" };
  await rig.create(object("Secret", "sh.helm.release.v1.hs.v1", { stringData: { release } }, { labels }));
  const said = await refusal(rig, "--helm", "hs");
  for (const name of ["a", "b"])
    expect(said).toContain(`release hs: ConfigMap ${rig.namespace}/${name} belongs to the stack ${rig.namespace}/shop`);
});
