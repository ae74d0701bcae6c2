import { readFileSync, statSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { supplyDependencies } from "../../src/operations/diff/dependencies.ts";
import { chartYaml, configMap, folderWith } from "../source/support.ts";
import { verdictsOf, widget, widgets } from "../rehearsal/support.ts";
import { CLI, leadline } from "../support/cli.ts";
import { must, run } from "../support/run.ts";
import { tool } from "../support/tools.ts";
import { actionsOf, deployment, jsonOf, object, stream } from "./support.ts";

function release(version: number): string {
  const size = `${version}Gi`;
  const webhook = {
    name: "check.example.com",
    clientConfig: { service: { namespace: "shop", name: "nobody" } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["*"], resources: ["configmaps"] }],
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    timeoutSeconds: version,
  };
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  const names = { kind: "Gadget", plural: "gadgets" };
  const service = { namespace: "shop", name: "nobody" };
  const pod = { restartPolicy: "Never", containers: [{ name: "app", image: `shop:${version}` }] };
  return stream(
    deployment("web", {}, `web-${version}`, { namespace: "shop" }),
    deployment("same"),
    object("batch/v1", "Job", "migrate", { spec: { template: { spec: pod } } }),
    object("v1", "Pod", "urgent", { spec: { ...pod, priorityClassName: "of-the-cluster" } }),
    object("v1", "ConfigMap", "settings", { data: { size } }),
    object("v1", "Secret", "login", { stringData: { password: `hunter2-${version}` } }),
    object("v1", "PersistentVolumeClaim", "data", {
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: size } } },
    }),
    object("v1", "PersistentVolumeClaim", `scratch-${version}`, {
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    }),
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "check", { webhooks: [webhook] }),
    object("apiregistration.k8s.io/v1", "APIService", "v1.dead.example.com", {
      spec: { group: "dead.example.com", version: "v1", groupPriorityMinimum: 1, versionPriority: 1, service },
    }),
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "gadgets.example.com", {
      spec: { group: "example.com", scope: "Namespaced", names, versions },
    }),
    object("v1", "Service", `dual-${version}`, { spec: { ports: [{ port: 80 }], ipFamilyPolicy: "RequireDualStack" } }),
    object(version === 1 ? "policy/v1beta1" : "policy/v1", "PodDisruptionBudget", "web", { spec: { minAvailable: 1 } }),
    object("example.com/v1", "Gadget", "known", { spec: { size } }),
    object("elsewhere.example.com/v1", "Widget", "foreign", { spec: { size } }),
    object("elsewhere.example.com/v1", "Widget", `only-${version}`),
  );
}

test("rehearses an upgrade with no kubeconfig, and marks what a rehearsal cannot judge", async () => {
  const cwd = folderWith({ "old.yaml": release(1), "new.yaml": release(2), kubeconfig: "not: [a kubeconfig" });
  const args = ["diff", "old.yaml", "new.yaml", "--json"];
  const result = await leadline(args, { cwd, kubeconfig: join(cwd, "kubeconfig") });
  const plan = jsonOf(result);
  expect(actionsOf(plan)).toEqual({
    "Deployment/web": "replace",
    "Deployment/same": "unchanged",
    "Job/migrate": "replace",
    "Pod/urgent": "update",
    "ConfigMap/settings": "update?",
    "Secret/login": "update",
    "PersistentVolumeClaim/data": "update?",
    "PersistentVolumeClaim/scratch-1": "delete",
    "PersistentVolumeClaim/scratch-2": "create",
    "ValidatingWebhookConfiguration/check": "update",
    "APIService/v1.dead.example.com": "unchanged",
    "CustomResourceDefinition/gadgets.example.com": "unchanged",
    "Service/dual-1": "delete?",
    "Service/dual-2": "create?",
    "PodDisruptionBudget/web": "update?",
    "Gadget/known": "update",
    "Widget/foreign": "update?",
    "Widget/only-1": "delete?",
    "Widget/only-2": "create?",
  });
  const change = (name: string) => plan.changes.find((change) => change.name === name);
  expect(change("scratch-1")?.impact).toBe("data-loss");
  expect(change("settings")?.unverified).toContain("ValidatingWebhookConfiguration check");
  expect(change("foreign")?.fields).toEqual([{ path: "spec.size", change: "change", before: "1Gi", after: "2Gi" }]);
  expect(change("check")?.fields).toMatchObject([{ before: 1, after: 2 }]);
  expect(result.stdout + result.stderr).not.toMatch(/hunter2|aHVudGVyMi/);
});

test("plays the upgrade, so what needs a new CRD is verified, and what the sources' own rules refuse is a problem", async () => {
  const sources = (...documents: string[]) => documents.join("\n---\n").replaceAll("$NS", "default");
  const cwd = folderWith({
    "old.yaml": sources(configMap("first")),
    "good.yaml": sources(configMap("first"), widgets(), widget(1)),
    "bad.yaml": sources(configMap("first"), widgets(), widget(-1)),
  });
  const good = jsonOf(await leadline(["diff", "old.yaml", "good.yaml", "--json"], { cwd }));
  expect(verdictsOf(good)).toMatchObject({ "Widget/one": "create: rehearsal" });
  const bad = await leadline(["diff", "old.yaml", "bad.yaml"], { cwd });
  expect([bad.status, bad.stdout]).toEqual([1, expect.stringContaining("wrong size")]);
});

async function repository(files: Record<string, string>) {
  const cwd = folderWith(files);
  const git = (...args: string[]) =>
    must("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd });
  await git("init", "--quiet");
  await git("add", ".");
  await git("commit", "--quiet", "--message", "First");
  return { cwd, git };
}

const program = (port: number): string => `import { stack, text } from "leadline";
export default stack("shop", (s) => {
  const db = s.add({ apiVersion: "v1", kind: "Service", metadata: { name: "db" }, spec: { ports: [{ port: 1 }] } });
  s.add({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "app" }, data: { url: text\`\${db.out.spec.clusterIP}:${port}\` } });
  s.cluster("edge", { context: "edge" }).add({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "far" }, data: { port: "${port}" } });
});`;

test("takes OLD from git, with the project file and dependencies of then, and touches neither the checkout nor the index", async () => {
  const { cwd, git } = await repository({
    ".gitignore": "*.tgz",
    "deploy/leadline.yaml": "sources: [stack.ts, gone.yaml, chart]",
    "deploy/chart/Chart.yaml": chartYaml(
      "shop",
      'dependencies: [{ name: db, version: 1.0.0, repository: "file://../db" }]',
    ),
    "deploy/chart/templates/piped.yaml": configMap("piped", "data: { size: {{ .Values.size | quote }} }"),
    "deploy/chart/templates/untargeted.yaml": stream(object("v1", "Secret", "untargeted")),
    "deploy/db/Chart.yaml": chartYaml("db"),
    "deploy/db/templates/db.yaml": configMap("dependency", "data: { engine: old }"),
    "deploy/stack.ts": program(1),
    "deploy/gone.yaml": stream(object("v1", "ConfigMap", "gone")),
  });
  writeFileSync(join(cwd, "deploy/leadline.yaml"), "sources: [stack.ts, chart]");
  writeFileSync(join(cwd, "deploy/db/templates/db.yaml"), configMap("dependency", "data: { engine: new }"));
  const helm = await tool("helm");
  await must(helm, ["dependency", "build", "deploy/chart"], { cwd });
  writeFileSync(join(cwd, "deploy/stack.ts"), program(2));
  const status = await git("status", "--porcelain");
  const index = () => [readFileSync(join(cwd, ".git/index")), statSync(join(cwd, ".git/index")).mtimeMs];
  const before = index();

  const script = '"$@" --values <(echo "size: large") --target "ConfigMap/*" --target Service/db';
  const args = [process.execPath, CLI, "diff", "HEAD", "--json", "--detailed-exitcode"];
  const env = { PATH: `${dirname(helm)}${delimiter}${process.env.PATH}` };
  const result = await run("bash", ["-c", script, "bash", ...args], { cwd: join(cwd, "deploy"), env });
  expect(actionsOf(jsonOf(result, 2))).toEqual({
    "Service/db": "unchanged",
    "ConfigMap/app": "update",
    "ConfigMap/gone": "delete",
    "ConfigMap/far": "update?",
    "ConfigMap/piped": "unchanged",
    "ConfigMap/dependency": "update",
  });
  expect(index()).toEqual(before);
  expect(await git("status", "--porcelain")).toBe(status);
});

test("with the same lock, an old chart borrows the checkout's archives", async () => {
  const chart = { "chart/Chart.yaml": chartYaml("shop"), "chart/Chart.lock": "digest: same" };
  const [root, now] = [folderWith(chart), folderWith({ ...chart, "chart/charts/db-1.0.0.tgz": "archive" })];
  const problem = { code: "helm-failed", message: "missing in charts/ directory: db", source: "chart" };
  expect(await supplyDependencies([problem], { root, copy: root, checkout: now, scratch: root })).toBe(true);
  expect(readFileSync(join(root, "chart/charts/db-1.0.0.tgz"), "utf8")).toBe("archive");
});

test("a path that the revision lacks is all new, and a wrong manifest still fails", async () => {
  const { cwd } = await repository({ README: "" });
  const slip = { ...deployment("slip"), apiVersion: "app/v1" };
  writeFileSync(join(cwd, "new.yaml"), stream(deployment("web"), deployment("wrong", { image: "" }), slip));
  const plan = jsonOf(await leadline(["diff", "HEAD", "new.yaml", "--json"], { cwd }), 1);
  expect(actionsOf(plan)).toEqual({ "Deployment/web": "create", "Deployment/wrong": "create?" });
  expect(plan.problems.map(({ object }) => object?.name ?? "").sort()).toEqual(["slip", "wrong"]);
  expect(plan.warnings.map(({ code }) => code)).toEqual(["nothing-before"]);
});

test("an OLD that is neither a path nor a revision is refused, and so is a revision as NEW", async () => {
  const { cwd } = await repository({ "k8s/a.yaml": stream(deployment("web")) });
  for (const old of ["origin/main", "nope", "nope:k8s"]) {
    const { problems } = jsonOf(await leadline(["diff", old, "k8s", "--json"], { cwd }), 1);
    expect(problems).toMatchObject([{ code: "source-not-found", message: expect.stringContaining("shallow clone") }]);
  }
  expect((await leadline(["diff", "HEAD", "HEAD"], { cwd })).stderr).toContain("Only OLD may be a revision");
});

test("a throwaway sandbox says what it is doing, even where it cannot be installed", async () => {
  const cwd = folderWith({ "a.yaml": configMap("a") });
  const env = {
    LEADLINE_CACHE: cwd,
    PATH: cwd,
    LEADLINE_SANDBOX_TOOLS: undefined,
    MAMBA_EXE: undefined,
    CONDA_EXE: undefined,
  };
  const { status, stderr } = await leadline(["plan", "a.yaml", "--stack", "a", "--sandbox", "--json"], { cwd, env });
  expect([status, JSON.parse(stderr.split("\n")[0] ?? "")]).toMatchObject([1, { type: "sandbox" }]);
});
