import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { apply, destroy, plan } from "../../src/index.ts";
import { problemsOf } from "../../src/object/problem.ts";
import { rollback } from "../../src/operations/rollback.ts";
import { readManifests } from "../../src/source/manifests.ts";
import { limitedKubeconfig, type Rule } from "../support/cluster.ts";
import { configMap, deployment, newRig, object, secret } from "./rig.ts";

const page = readFileSync(new URL("../../docs/permissions.md", import.meta.url), "utf8");
const [role] = readManifests(/```yaml\n(.*?)```/s.exec(page)?.[1] ?? "", "permissions.md");
const RULES = role?.manifest.rules as unknown as Rule[];

const frozen = (value: string) => ({ ...configMap("frozen", { value }), immutable: true });
const FIRST = [configMap("dropped"), frozen("1"), deployment("web", { replicas: 0 })];
const SECOND = [
  frozen("2"),
  deployment("web", { replicas: 0, strategy: { type: "Recreate" } }),
  object("Service", "web", { spec: { ports: [{ port: 80 }] } }),
];

describe.concurrent("the documented Role", () => {
  test("is enough to apply, save a plan, roll back and destroy", async () => {
    const rig = await newRig();
    const kubeconfig = await limitedKubeconfig({ namespace: rig.namespace, rules: RULES });
    const options = { ...rig.options, kubeconfig, wait: true };
    await rig.apply([...FIRST, secret("db", "1")], options);
    await plan({ ...options, sources: [rig.write(SECOND)], out: "shop.plan" });
    await apply({ cwd: rig.cwd, plan: "shop.plan" });
    expect((await rollback(options)).revision).toBe(3);
    expect(await rig.names("ConfigMap")).toEqual(["dropped", "frozen"]);
    await destroy(options);
    expect([await rig.names("ConfigMap"), await rig.names("Secret")]).toEqual([[], []]);
  });

  const needed = {
    secrets: ["get", "list", "create", "update", "delete"],
    leases: ["get", "create", "update", "delete"],
    configmaps: ["get", "create", "patch", "delete"],
    deployments: ["update", "patch"],
    services: ["create"],
  };
  const lacks = Object.entries(needed).flatMap(([resource, verbs]) => verbs.map((verb) => [verb, resource] as const));
  let deployed: ReturnType<typeof newRig> | undefined;

  test.for(lacks)("without %s on %s fails the plan", async ([verb, resource]) => {
    const rig = await (deployed ??= newRig().then((rig) => rig.apply(FIRST).then(() => rig)));
    const rules = RULES.flatMap((rule) =>
      rule.resources.map((one) => ({
        ...rule,
        resources: [one],
        verbs: rule.verbs.filter((other) => one !== resource || other !== verb),
      })),
    );
    const kubeconfig = await limitedKubeconfig({ namespace: rig.namespace, rules });
    const problems = await plan({ ...rig.options, kubeconfig, sources: [rig.write(SECOND)] }).then(
      ({ problems }) => problems,
      problemsOf,
    );
    expect(problems).toContainEqual(
      expect.objectContaining({ code: "forbidden", message: expect.stringContaining(verb) }),
    );
  });
});
