import { readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readSnapshot, writeSnapshot } from "../../../src/rehearsal/snapshot/file.ts";
import { findTools } from "../../../src/sandbox/tools/find.ts";
import { minorOf } from "../../../src/sandbox/tools/versions.ts";
import { toYaml } from "../../../src/source/yaml-writer.ts";
import { leadline } from "../../support/cli.ts";
import { freshNamespace, kubectl, sharedKubeconfig } from "../../support/cluster.ts";
import { scratchFolder } from "../../support/run.ts";
import { tool } from "../../support/tools.ts";
import { edited } from "../argocd/objects.ts";
import { applicationOf } from "../argocd/pull-request.ts";
import { checkoutOf, config, deployment, type Files, gitopsDiff, object, URL } from "./scenario.ts";

const PASSWORD = "Tr0ub4dor-and-3";

test("a snapshot stands in for BASE, and BASE for what a snapshot cannot hold", { timeout: 300_000 }, async () => {
  const namespace = await freshNamespace();
  const home = { namespace: "flux-system" };
  const login = (user: string) => object("Secret", "login", { stringData: { user, password: PASSWORD } });
  const copy = config("copy", `postgres://app:${PASSWORD}@db`);
  const application = edited(applicationOf("web", { automated: { prune: true } }, namespace), {
    "spec.source.repoURL": URL,
  });
  const release = (value: string) => {
    const chart = { spec: { chart: "./chart", sourceRef: { kind: "GitRepository", name: "platform" } } };
    return object(
      "HelmRelease helm.toolkit.fluxcd.io/v2",
      "chart",
      { spec: { chart, targetNamespace: namespace, values: { value } } },
      home,
    );
  };
  const files = (next: boolean): Files => ({
    "apps/all.yaml": [
      application,
      release(next ? "2" : "1"),
      object(
        "GitRepository source.toolkit.fluxcd.io/v1",
        "platform",
        { spec: { url: URL, ref: { branch: "main" } } },
        home,
      ),
    ],
    "deploy/web/objects.yaml": [
      deployment("web"),
      login(next ? "b" : "a"),
      copy,
      config("missing"),
      !next && config("old"),
    ],
    "chart/Chart.yaml": toYaml({ apiVersion: "v2", name: "chart", version: "1.0.0" }),
    "chart/templates/config.yaml": `${toYaml(config("of-chart", "VALUE")).replace("VALUE", "{{ .Values.value | quote }}")}{{ if eq .Values.value "1" }}\n---\n${toYaml(config("dropped"))}{{ end }}`,
  });
  const cwd = checkoutOf(files);

  // The cluster has drifted from BASE: one object was scaled by hand, and one is gone.
  const tracked = (name: string) => ({
    annotations: { "argocd.argoproj.io/tracking-id": `web:/ConfigMap:${namespace}/${name}` },
  });
  const live = [
    deployment("web", { replicas: 7 }),
    login("a"),
    copy,
    config("old", "1", tracked("old")),
    config("of-chart", "by hand"),
    config("dropped"),
  ];
  await kubectl(["apply", "-f", "-"], { namespace, stdin: live.map((one) => `---\n${toYaml(one)}`).join("") });
  const PATH = [dirname(await tool("helm", "kubernetes-helm=3")), process.env.PATH].join(delimiter);
  const file = join(scratchFolder(), "snapshot.json");
  const deployed = { cwd: checkoutOf(() => files(false)), env: { PATH }, kubeconfig: sharedKubeconfig() };
  const taken = await leadline(["gitops", "snapshot", "apps", "--out", file], deployed);
  expect(taken.status, taken.stderr).toBe(0);
  expect(readFileSync(file, "utf8")).not.toContain(PASSWORD);

  const { app, told, diff, stdout } = await gitopsDiff(cwd, ["apps", "--snapshot", file], { PATH });
  expect(told("web")).toEqual([
    "syncs",
    "unchanged ConfigMap/copy",
    "create ConfigMap/missing",
    "delete ConfigMap/old",
    "update Deployment/web",
    "update Secret/login",
  ]);
  expect(app("web").changes.slice(-2)).toMatchObject([
    { verified: true, fields: [{ path: "spec.replicas", before: 7, after: 2 }] },
    { verified: false, fields: [{ path: "data.user" }] },
  ]);
  expect(told("chart")).toEqual(["syncs", "delete ConfigMap/dropped", "update ConfigMap/of-chart"]);
  expect(app("chart").changes[1]?.fields).toContainEqual({
    path: "data.value",
    change: "change",
    before: "by hand",
    after: "2",
  });
  expect(diff.snapshots).toHaveLength(1);
  expect(stdout).not.toContain(PASSWORD);

  // A copy that cannot have the cluster's version verifies nothing.
  const { time, cluster, stacks, contents } = readSnapshot(file);
  writeSnapshot(file, file, { time, cluster: { ...cluster, version: "v1.99.0" }, stacks, contents });
  const { paths } = await findTools({ version: minorOf(cluster.version) });
  const env = { PATH, LEADLINE_SANDBOX_TOOLS: dirname(paths.etcd) };
  expect((await gitopsDiff(cwd, ["apps", "--snapshot", file], env)).app("web").changes.at(-2)).toMatchObject({
    verified: false,
    unverified: expect.stringContaining("the cluster runs 1.99"),
  });
});
