import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../source/support.ts";
import { leadline } from "../support/cli.ts";
import { must } from "../support/run.ts";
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

test("takes OLD from git, by the project file of then, and touches neither the checkout nor the index", async () => {
  const { cwd, git } = await repository({
    "deploy/leadline.yaml": "sources: [stack.ts, gone.yaml]",
    "deploy/stack.ts": program(1),
    "deploy/gone.yaml": stream(object("v1", "ConfigMap", "gone")),
  });
  writeFileSync(join(cwd, "deploy/leadline.yaml"), "sources: [stack.ts]");
  writeFileSync(join(cwd, "deploy/stack.ts"), program(2));
  const status = await git("status", "--porcelain");
  const index = () => [readFileSync(join(cwd, ".git/index")), statSync(join(cwd, ".git/index")).mtimeMs];
  const before = index();

  const result = await leadline(["diff", "HEAD", "--json", "--detailed-exitcode"], { cwd: join(cwd, "deploy") });
  expect(actionsOf(jsonOf(result, 2))).toEqual({
    "Service/db": "unchanged",
    "ConfigMap/app": "update",
    "ConfigMap/gone": "delete",
    "ConfigMap/far": "update?",
  });
  expect(index()).toEqual(before);
  expect(await git("status", "--porcelain")).toBe(status);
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

test("an OLD that is neither a path nor a revision is refused", async () => {
  const { cwd } = await repository({ "k8s/a.yaml": stream(deployment("web")) });
  for (const old of ["origin/main", "nope", "nope:k8s"]) {
    const { problems } = jsonOf(await leadline(["diff", old, "k8s", "--json"], { cwd }), 1);
    expect(problems).toMatchObject([{ code: "source-not-found", message: expect.stringContaining("shallow clone") }]);
  }
});
