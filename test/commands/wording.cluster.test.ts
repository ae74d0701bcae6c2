import { describe, expect, test } from "vitest";
import { configMap, newRig, type Rig } from "../apply/rig.ts";
import { leadline } from "../support/cli.ts";
import { sharedKubeconfig } from "../support/cluster.ts";
import { jsonOf } from "./support.ts";

const cli = (rig: Rig, ...args: string[]) =>
  leadline([...args, ...rig.flags], { kubeconfig: sharedKubeconfig(), cwd: rig.cwd });

describe.concurrent("a stack that does not exist", () => {
  test.each([false, true])("is destroyed with a warning, and is not called new (no namespace: %s)", async (bare) => {
    const rig = await newRig({ bare });
    const { status, stdout } = await cli(rig, "destroy", "--yes");
    expect(status).toBe(0);
    expect(stdout).toMatch(/There is no stack shop in namespace apply-.*nothing was deleted.*leadline list -A/);
    expect(stdout).not.toMatch(/new stack|destroyed/);
    expect(jsonOf(await cli(rig, "destroy", "--json"))).toMatchObject({
      changes: [],
      problems: [],
      warnings: [{ code: "unknown-stack" }],
      result: { revision: 0 },
    });
  });

  test("is what a destroy leaves", async () => {
    const rig = await newRig();
    await rig.apply([configMap("a")]);
    const warned = async () => jsonOf(await cli(rig, "destroy", "--yes", "--json")).warnings.map(({ code }) => code);
    expect([await warned(), await warned()]).toEqual([[], ["unknown-stack"]]);
  });

  test.each([["rollback"], ["rollback", "2"], ["history"]])("fails %s", async (...args) => {
    expect(await cli(await newRig(), ...args)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/no stack shop .*leadline list -A\. \[unknown-stack\]/),
    });
  });
});

test("a rollback to a revision that is not remembered names those that are", async () => {
  const rig = await newRig();
  await rig.apply([configMap("a")]);
  expect((await cli(rig, "rollback", "12")).stderr).toContain("It remembers only revision 1:");
});
