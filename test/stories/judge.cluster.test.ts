/** The judge must fail a tool that lies. Each tool here is kubectl with a plan made up for it. */
import { afterAll, describe, expect, test } from "vitest";
import { connect } from "../../src/cluster/connect.ts";
import type { Change } from "../../src/plan/plan.ts";
import { sharedKubeconfig } from "../support/cluster.ts";
import { type Deployer, play } from "./judge.ts";
import { reference } from "./reference.ts";

const cluster = await connect({ kubeconfig: sharedKubeconfig() });
afterAll(() => cluster.close());

const other = "kubectl create deployment web --image app:1 --replicas 0";
const deploy = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: app, image: "app:2"}]}}}`;

/** Plans one change of the Deployment, `times` times, and nothing after that. */
function planning(change: Partial<Change>, times = 1): Deployer {
  const truth = { kind: "Deployment", name: "web", action: "update", rollout: true, fields: [{ after: "app:2" }] };
  return {
    ...reference,
    plan: async ({ namespace }) => ({
      ok: true,
      changes: times-- > 0 ? [{ ...truth, namespace, ...change } as Change] : [],
    }),
  };
}

const meddling: Deployer = {
  ...reference,
  plan: (world, step) => reference.apply(world, step).then(() => ({ ok: true })),
};
const refusing: Deployer = { ...reference, plan: async () => ({ ok: false, problems: "a misfit" }) };
const leaking: Deployer = {
  ...reference,
  async plan(world) {
    world.printed += btoa("hunter2");
    return { ok: true };
  },
};

const tell = (step: object, deployer: Deployer) =>
  play(JSON.stringify({ steps: [{ other }, { deploy, ...step }] }), deployer, cluster);

describe.concurrent("the judge", () => {
  test("passes a true plan", async () => {
    await expect(
      tell({ expect: { "Deployment/web": "update" }, shows: ["app:2"] }, planning({})),
    ).resolves.toBeUndefined();
  });

  test.each<[string, object, Deployer]>([
    ["the plan said {", {}, planning({ action: "replace" })],
    ["the plan said rollout=false", {}, planning({ rollout: false })],
    ["a second plan is not empty", {}, planning({}, 2)],
    ["the changed fields do not show", { shows: ["TOKEN"] }, planning({})],
    ["the changed fields mention", { hides: ["app:2"] }, planning({})],
    ["expected {", { expect: {} }, reference],
    ["the check failed", { check: "false" }, reference],
    ["planning changed the cluster", {}, meddling],
    ["a secret value was printed", { secret: ["hunter2"] }, leaking],
    ["the plan succeeded where it had to refuse", { refused: [] }, planning({})],
    ["the refusal does not name fit", { refused: ["fit"] }, refusing],
    ["a refused apply changed", { refused: [], reference: "kubectl delete deployment web; false" }, refusing],
  ])("finds that %s", async (verdict, step, deployer) => {
    await expect(tell(step, deployer)).rejects.toThrow(verdict);
  });
});
