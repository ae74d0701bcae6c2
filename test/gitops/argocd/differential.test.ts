import { expect, inject, test } from "vitest";
import type { AppResult } from "../../../src/gitops/sync/result.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import { run } from "../../support/run.ts";
import { differencesOf, type Sides } from "./compare.ts";

test.runIf(process.platform === "linux")(
  "a quick seed of pull requests ends as it does under the real Argo CD",
  { timeout: 900_000 },
  async () => {
    const args = ["node_modules/jiti/lib/jiti-cli.mjs", "test/gitops/argocd/main.ts", "--count", "12"];
    // The programs may have to be installed first.
    const { stdout, stderr, status } = await run(process.execPath, args, { env: inject("outerEnv"), timeout: 880_000 });
    expect(stdout, stderr).toMatch(/^Seed 1: 12 pull requests, 0 with a difference\. Apps: .*fails, \d+ syncs/);
    expect(status).toBe(0);
  },
);

const ref = { apiVersion: "v1", kind: "ConfigMap", namespace: "pr1", name: "a" };
const holding = (value: string, uid = "1") =>
  new Map<string, Manifest>([["/ConfigMap/pr1/a", { ...ref, metadata: { name: "a", uid }, data: { value } }]]);
const apps = new Map([["pr1", { apiVersion: "v1", kind: "Application", metadata: { name: "pr1" } }]]);
const update = { ...ref, action: "update", impact: "none", verified: true } as const;
const app: AppResult = {
  kind: "Application",
  namespace: "argocd",
  name: "pr1",
  outcome: "syncs",
  changes: [update],
  problems: [],
};
const same: Sides = {
  before: { apps, objects: holding("old") },
  after: { apps, objects: holding("new") },
  commit: "c",
  apps: [app],
  objects: holding("new"),
};

test.each<[string, Partial<Sides>]>([
  ["another value", { objects: holding("old") }],
  ["a missing object", { objects: new Map() }],
  ["a replace that was called an update", { after: { apps, objects: holding("new", "2") } }],
  ["a change that was not listed", { apps: [{ ...app, changes: [] }] }],
  ["another outcome", { apps: [{ ...app, outcome: "fails" }] }],
  ["a hook that did not run", { apps: [{ ...app, hooks: [{ ...update, event: "PreSync" }] }] }],
  ["a missing app", { apps: [] }],
])("the comparison finds %s", (_, difference) => {
  expect(differencesOf("pr1", same)).toEqual([]);
  expect(differencesOf("pr1", { ...same, ...difference })).not.toEqual([]);
});
