/** `LEADLINE_TEST_KILLS=all` kills the apply at every write, where the default is a seeded few. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import fc from "fast-check";
import { expect, test } from "vitest";
import { connect } from "../../src/cluster/connect.ts";
import { LEASES } from "../../src/state/location.ts";
import { jsonOf, object } from "../commands/support.ts";
import { CLI } from "../support/cli.ts";
import { freshNamespace, kubectl, sharedKubeconfig } from "../support/cluster.ts";
import { startFaultProxy } from "../support/fault-proxy.ts";
import { configMap, DATABASE, pendingIn, projectFolder, widgets } from "./support.ts";

const isExhaustive = process.env.LEADLINE_TEST_KILLS === "all";

/** Kills an apply once its nth write has reached the server, and checks the next one. It gives the writes that it saw. */
async function killAt(nth: number): Promise<number> {
  const namespace = await freshNamespace();
  const apps = `${namespace}-apps`;
  const { write, cli, cwd } = projectFolder();
  const { crd, widget } = widgets(`${namespace}.example.com`);
  const moving = (name: string, value: string) => configMap(name, { [value]: "1" }, { namespace });
  const read = (name: string, path: string, where = namespace) =>
    kubectl(["get", ...name.split(" "), "-o", `jsonpath={${path}}`], { namespace: where });

  write(
    {
      base: { objects: [moving("down", "old"), configMap("dropped")] },
      side: { objects: [configMap("side"), moving("across", "old")] },
    },
    { namespace },
  );
  jsonOf(await cli("apply", "--yes", "--json"));
  const uids = () => read("configmaps down across side", ".items[*].metadata.uid");
  const before = await uids();

  const app = {
    namespace: apps,
    dependsOn: ["base", "db"],
    variables: { host: { stack: "db", output: "host" } },
    objects: [widget("w"), configMap("app", { host: "${vars.host}" }), moving("down", "new")],
  };
  const base = { objects: [object("v1", "Namespace", apps), crd, moving("across", "new")] };
  write({ base, side: { objects: [configMap("side")] }, db: { program: DATABASE }, app }, { namespace });

  const proxy = await startFaultProxy(sharedKubeconfig());
  const child = spawn(process.execPath, [CLI, "apply", "--yes", "--kubeconfig", proxy.kubeconfig], {
    cwd,
    stdio: "ignore",
  });
  let writes = 0;
  proxy.decide = (request) => {
    if (!request.writes || ++writes !== nth) return undefined;
    setImmediate(() => child.kill("SIGKILL"));
    return { do: "drop-reply", thenRefuse: true };
  };
  await once(child, "close");
  await proxy.restore().then(() => proxy.stop());
  await shortenLeases([namespace, apps]);

  jsonOf(await cli("apply", "--yes", "--json"));
  expect(pendingIn(jsonOf(await cli("plan", "--json", "--recheck")))).toEqual([]);
  expect(await uids()).toBe(before);
  expect(await read("configmaps down across", ".items[*].data")).toBe('{"new":"1"} {"new":"1"}');
  expect(await read("configmaps", ".items[*].metadata.name")).not.toContain("dropped");
  expect(await read("configmap/app", ".data.host", apps)).toBe(await read("service/db", ".spec.clusterIP"));
  return writes;
}

/** Waiting out a dead holder has a test of its own. */
async function shortenLeases(namespaces: string[]): Promise<void> {
  const cluster = await connect({ kubeconfig: sharedKubeconfig() });
  try {
    for (const namespace of namespaces)
      for (const { metadata } of await cluster.list({ resource: LEASES, namespace })) {
        const at = { resource: LEASES, namespace, name: metadata.name };
        await cluster.patch(at, { spec: { leaseDurationSeconds: 1 } }, { manager: "test" });
      }
  } finally {
    cluster.close();
  }
}

test("after a kill at any write of a project's apply, the next one converges", { timeout: 1_800_000 }, async () => {
  const writes = await killAt(Infinity);
  expect(writes).toBeGreaterThan(20);
  const all = Array.from({ length: writes }, (_, index) => index + 1);
  const few = fc.sample(fc.shuffledSubarray(all, { minLength: 3, maxLength: 3 }), { seed: 16, numRuns: 1 }).flat();
  for (const nth of isExhaustive ? all : few) await expect(killAt(nth), `at write ${nth}`).resolves.toBeGreaterThan(0);
  if (isExhaustive) console.log(`${writes} kills`);
});
