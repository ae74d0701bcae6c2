import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { History, RevisionComparison } from "../../src/operations/history.ts";
import { chartRig, configMap, secret } from "../helm/rig.ts";
import { folderWith } from "../source/support.ts";
import { leadline } from "../support/cli.ts";
import { freshNamespace, sharedKubeconfig } from "../support/cluster.ts";
import { must } from "../support/run.ts";
import { actionsOf, deployment, jsonOf, object, stream } from "./support.ts";

test("a revision has its commit, its message and its chart's version, and a rollback has those that it goes back to", async () => {
  const it = await chartRig(configMap("app", "one"));
  const git = (...args: string[]) =>
    must("git", ["-C", it.chart, "-c", "user.name=a", "-c", "user.email=a@a.test", ...args]);
  await git("init");
  await git("add", ".");
  await git("commit", "-m", "First");
  const commit = (await git("rev-parse", "HEAD")).trim();
  await it.cli("apply", it.chart, "--yes", "-m", "Open the \u001b[31mshop\n\nAt last.");
  it.write("{apiVersion: v2, name: shop, version: 1.1.0, appVersion: '7'}", "Chart.yaml");
  it.write(configMap("app", "two"));
  await it.apply();
  await it.cli("rollback", "--yes", "--message", "Too soon");

  const chart = (version: string) => [{ name: "shop", version, release: "shop" }];
  const { revisions } = jsonOf<History>(await it.cli("history", "--json"));
  expect(revisions).toMatchObject([
    { commit, charts: chart("1.0.0") },
    { commit, charts: [{ version: "1.1.0", appVersion: "7" }] },
    { commit, charts: chart("1.0.0"), message: "Too soon" },
  ]);
  expect(revisions.map(({ uncommitted }) => uncommitted)).toEqual([undefined, true, undefined]);
  const { stdout } = await it.cli("history");
  expect(stdout).toContain(`${commit.slice(0, 8)}-dirty`);
  expect(stdout).toContain("Open the \\u001b[31mshop\n");
  expect((await it.cli("history", "--revision", "1")).stdout).toMatch(/^# Message +Open the .*\n# +At last\.\n---\n/m);
});

test("one revision is shown and two are compared, with no secret value and no copy of one", async () => {
  const chart = (password: string, more: string): string =>
    secret("login", password) +
    configMap("app", `db://me:${password}@db`) +
    configMap("migrate", more, { hook: "pre-upgrade" }) +
    configMap(more);
  const it = await chartRig(chart("CANARY-1", "old"));
  await it.apply();
  it.write(chart("CANARY-2", "new"));
  await it.apply();

  const { changes } = jsonOf<RevisionComparison>(await it.cli("history", "--compare", "1..2", "--json"));
  const masked = { before: "(secret)", after: "(secret)" };
  expect(Object.fromEntries(changes.map((change) => [change.name, change]))).toMatchObject({
    login: { fields: [{ path: "data.password", ...masked }] },
    app: { fields: [{ path: "data.value", ...masked }] },
    migrate: { hook: true, fields: [{ before: "old", after: "new" }] },
    old: { action: "delete" },
    new: { action: "create" },
  });
  const asked = [
    ["--compare", "2"],
    ["--compare", "1"],
    ["--revision", "1"],
    ["--revision", "2", "--json"],
  ];
  const [second, first, shown, json] = await Promise.all(
    asked.map(async (flags) => (await it.cli("history", ...flags)).stdout),
  );
  expect(second).toContain("1 object added, 3 objects changed, 1 object removed.");
  expect(first).toContain("4 objects added.");
  expect(shown).toContain("name: old");
  expect(json).toContain('"name": "new"');
  expect([second, first, shown, json].join()).not.toMatch(/CANARY|Q0FOQVJZ/);
  expect(jsonOf(await it.cli("history", "--compare", "1..3", "--json"), 1).problems[0]?.code).toBe("unknown-revision");
});

test("a target takes kubectl's short names and plurals", async () => {
  const [namespace, folder] = [await freshNamespace(), folderWith({})];
  const objects = [
    deployment("web"),
    object("v1", "ConfigMap", "web"),
    object("v1", "ServiceAccount", "web", { automountServiceAccountToken: false }),
  ];
  writeFileSync(join(folder, "all.yaml"), stream(...objects));
  const plan = (...targets: string[]) =>
    leadline(
      ["plan", folder, "--stack", "shop", "-n", namespace, "--json", ...targets.flatMap((one) => ["--target", one])],
      { kubeconfig: sharedKubeconfig() },
    );

  expect(Object.keys(actionsOf(jsonOf(await plan("deploy/web", "configmaps/w*"))))).toEqual([
    "Deployment/web",
    "ConfigMap/web",
  ]);
  expect(Object.keys(actionsOf(jsonOf(await plan("deployments.apps/web"))))).toEqual(["Deployment/web"]);
  expect(jsonOf(await plan("svc/web"), 1).problems[0]?.code).toBe("unknown-object");
});
