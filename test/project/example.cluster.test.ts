import { join } from "node:path";
import { expect, test } from "vitest";
import type { ProjectPlan } from "../../src/plan/plan.ts";
import { jsonOf } from "../commands/support.ts";
import { leadline } from "../support/cli.ts";
import { kubectl, privateSandbox } from "../support/cluster.ts";
import { sopsWithKey } from "../support/sops.ts";
import { type Applied, pendingIn, statusesOf } from "./support.ts";

const cwd = join(import.meta.dirname, "../../examples/platform");
const TOKEN = "made-up-token-for-the-example";

test("the example platform deploys to an empty cluster, plans empty, and is destroyed", {
  timeout: 240_000,
}, async () => {
  const [sandbox, sops] = await Promise.all([privateSandbox({ node: true }), sopsWithKey()]);
  try {
    const { kubeconfig } = sandbox;
    const env = { ...sops.env, SOPS_AGE_KEY_FILE: join(cwd, "secrets/example-key.txt") };
    const cli = async (...args: string[]) => {
      const result = await leadline([...args, "--context", "sandbox", "--json"], { cwd, env, kubeconfig });
      for (const secret of [TOKEN, btoa(TOKEN)]) expect(result.stdout + result.stderr).not.toContain(secret);
      return result;
    };
    const get = (namespace: string, object: string, path: string) =>
      kubectl(["get", object, "-o", `jsonpath={${path}}`], { kubeconfig, namespace });

    const order = ["namespaces", "definitions", "gateway", "database", "shop", "toolbox"];
    const applied = jsonOf<Applied>(await cli("apply", "--env", "staging", "--yes"));
    expect(statusesOf(applied)).toEqual(order.map((stack) => `${stack} succeeded`));
    expect(await get("shop", "secret/payments", ".data.PAYMENTS_TOKEN")).toBe(btoa(TOKEN));
    expect(await get("platform", "deployment/gateway", ".spec.template.spec.automountServiceAccountToken")).toBe(
      "false",
    );
    expect(await get("shop", "backupschedule/orders", ".spec.keep")).toBe("3");
    expect(await get("shop", "deployment/web", ".spec.template.spec.containers[0].env[*].value")).toBe(
      `https://shop.staging.example.com postgres://${await get("shop", "service/database", ".spec.clusterIP")}:5432/shop`,
    );

    expect(pendingIn(jsonOf(await cli("plan", "--env", "staging", "--detailed-exitcode")))).toEqual([]);

    const production = jsonOf<ProjectPlan>(await cli("plan", "--env", "prod"));
    const fields = production.stacks.flatMap(({ changes }) =>
      changes.flatMap(({ name, fields = [] }) => fields.map(({ after }) => [name, after])),
    );
    expect(fields).toEqual(
      expect.arrayContaining([
        ["gateway", 2],
        ["gateway", "example.com"],
        ["orders", 30],
        ["web", 3],
        ["web", "ghcr.io/stefanprodan/podinfo:6.7.0"],
      ]),
    );
    expect(production.warnings).toEqual([]);

    const destroyed = jsonOf<Applied>(await cli("destroy", "--env", "staging", "--yes"));
    expect(statusesOf(destroyed)).toEqual(order.toReversed().map((stack) => `${stack} succeeded`));
    expect(await kubectl(["get", "namespaces,crds", "-oname"], { kubeconfig })).not.toMatch(/platform|shop/);
  } finally {
    await sandbox.stop();
  }
});
