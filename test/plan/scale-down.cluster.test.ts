/** A StatefulSet's scale-down may delete claims, which the manifests alone do not show. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { leadline } from "../support/cli.ts";
import { sharedKubeconfig } from "../support/cluster.ts";
import { eventually, scratchFolder } from "../support/run.ts";
import { claim, codes, deployment, newStack } from "./stack.ts";

const DELETING = { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } };
const { metadata, spec } = claim("data");
const database = (replicas, more = {}) => ({
  ...deployment("db", { replicas, serviceName: "db", volumeClaimTemplates: [{ metadata, spec }], ...more }),
  kind: "StatefulSet",
});

describe.concurrent("a scale-down", () => {
  test("stops if it has come to delete claims since the plan", async () => {
    const stack = await newStack();
    await stack.apply([database(2)]);
    const confirm = () => stack.patch("statefulset/db", { spec: DELETING }).then(() => true);
    await expect(stack.apply([database(1)], { confirm })).rejects.toThrow("has come to lose data");
    expect((await stack.get("statefulset/db")).spec.replicas).toBe(2);
  });

  test("never takes a claim that the stack declares", async () => {
    const stack = await newStack({ allow: ["data-loss"] });
    await stack.apply([claim("data-db-1")]);
    await stack.apply([claim("data-db-1"), database(3, DELETING)]);
    expect((await stack.plan([claim("data-db-1"), database(2, DELETING)])).problems).toEqual([]);
    expect((await stack.plan([claim("data-db-1"), database(1, DELETING)])).problems).toMatchObject([
      { code: "still-used", message: expect.stringContaining("data-db-1") },
    ]);
    const targeted = await stack.plan([claim("data-db-1"), database(1, DELETING)], { targets: ["StatefulSet/db"] });
    expect(codes(targeted.problems)).toEqual(["still-used"]);
  });

  test("names the claims that it deletes, and a saved plan deletes no others", async () => {
    const stack = await newStack();
    await stack.apply([database(undefined, DELETING)]);
    const moved = stack.write([database(undefined, { ...DELETING, ordinals: { start: 5 } })]);
    const [saved, kubeconfig] = [join(scratchFolder(), "plan.json"), sharedKubeconfig()];
    const where = ["--stack", "test", "-n", stack.namespace, "--allow", "data-loss"];
    const { stdout } = await leadline(["plan", moved, ...where, "--out", saved], { kubeconfig });
    expect(stdout).toMatch(/deletes\s+claims\s+\(data-db-0\)/);
    await stack.kubectl(["scale", "statefulset/db", "--replicas=3"]);
    const applied = await leadline(["apply", "--plan", saved, "--yes", "--no-wait"], { kubeconfig });
    expect(applied).toMatchObject({ status: 1, stderr: expect.stringContaining("stale-plan") });
  });

  test("that is still under way comes under a new policy, which needs consent", async () => {
    const stack = await newStack();
    const parallel = { podManagementPolicy: "Parallel" };
    const count = async () => (await stack.get("statefulset/db")).status.replicas;
    await stack.apply([claim("data-db-2")]);
    await stack.apply([claim("data-db-2"), database(3, parallel)]);
    await eventually("every pod", async () => (await count()) === 3);
    const withPolicy = (replicas) => [claim("data-db-2"), database(replicas, { ...parallel, ...DELETING })];
    expect((await stack.plan(withPolicy(3))).problems).toEqual([]);

    await stack.patch("pod/db-2", { metadata: { finalizers: ["example.com/slow"] } });
    await stack.apply([claim("data-db-2"), database(1, parallel)]);
    await eventually("the pod in the middle to go", async () => (await count()) === 2);
    expect(codes((await stack.plan(withPolicy(1))).problems)).toEqual(["still-used", "needs-consent"]);
  });
});
