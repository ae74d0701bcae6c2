/** A StatefulSet's scale-down may delete claims, which the manifests alone do not show. */
import { describe, expect, test } from "vitest";
import { eventually } from "../support/run.ts";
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
  });

  test("that is still under way comes under a new policy, which needs consent", async () => {
    const stack = await newStack();
    const parallel = { podManagementPolicy: "Parallel" };
    const count = async () => (await stack.get("statefulset/db")).status.replicas;
    await stack.apply([database(2, parallel)]);
    await eventually("both pods", async () => (await count()) === 2);
    expect((await stack.plan([database(2, { ...parallel, ...DELETING })])).problems).toEqual([]);

    await stack.patch("pod/db-1", { metadata: { finalizers: ["example.com/slow"] } });
    await stack.apply([database(1, parallel)]);
    expect(codes((await stack.plan([database(1, { ...parallel, ...DELETING })])).problems)).toEqual(["needs-consent"]);
  });
});
