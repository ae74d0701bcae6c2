import { beforeAll, expect, test } from "vitest";
import type { Finding } from "../../src/migrate/audit/finding.ts";
import { leadline } from "../support/cli.ts";
import { kubectl, limitedKubeconfig, sharedKubeconfig } from "../support/cluster.ts";
import { audit, verdictOf } from "./helpers.ts";
import { workspace } from "./tofu.ts";

/** What OpenTofu claims for each change in the fixture, what Kubernetes needs, and the objection. */
const VERDICTS = {
  account_token: "update > update",
  binding_role: "replace > replace",
  binding_subject: "update > update",
  budget_switched: "replace > update: needless-replace",
  claim_class: "replace > replace",
  claim_grown: "update > update",
  class_controller: "update > replace: refused-update",
  cron_template: "replace > update: needless-replace",
  daemon_on_delete: "update > update",
  daemon_selector: "update > replace: refused-update",
  deployment_invalid: "update > unknown: refused",
  deployment_probe: "update > update",
  deployment_recreate: "update > update",
  deployment_selector: "replace > replace",
  deployment_sensitive: "update > update",
  deployment_unknown: "update > unknown",
  deployment_volume: "update > update",
  deployment_waits: "update > unchanged: needless-update",
  driver_attach: "replace > replace",
  driver_pod_info: "update > update",
  job_backoff: "update > update",
  job_completions: "replace > replace",
  job_creates_first: "replace > replace: already-exists",
  job_generated: "replace > replace",
  job_indexed: "replace > update: needless-replace",
  job_pod_label: "update > replace: refused-update",
  job_unknown: "replace > unknown",
  manifest_frozen: "update > replace: refused-update",
  manifest_headless: "update > replace: refused-update",
  manifest_image: "update > update",
  manifest_key_dropped: "update > update",
  manifest_recreate: "update > update: refused-update",
  manifest_role: "update > replace: refused-update",
  manifest_shared: "update > unchanged: needless-update",
  manifest_unknown: "update > unknown",
  "map_added[0]": "create > create",
  map_data: "update > update",
  "map_dropped[0]": "delete > delete",
  map_frozen: "replace > replace",
  'map_moved["a"]': "delete > delete",
  'map_moved["b"]': "create > create: already-exists",
  map_renamed: "replace > replace",
  map_thawed: "replace > replace",
  patch_data: "update > update",
  pod_env: "replace > replace",
  pod_image: "replace > update: needless-replace",
  pod_toleration: "replace > update: needless-replace",
  policy_egress: "update > update",
  priority_value: "replace > replace",
  quota_scopes: "replace > replace",
  role_verbs: "update > update",
  runtime_handler: "replace > replace",
  scaler_range: "update > update",
  secret_data: "update > update",
  secret_frozen: "replace > replace",
  secret_type: "replace > replace",
  secret_write_only: "update > unknown",
  service_class: "replace > replace",
  service_exposed: "update > update",
  service_external: "update > update",
  service_headless: "replace > replace",
  service_hidden: "update > update",
  service_port: "update > update",
  service_unbalanced: "update > update",
  set_image: "update > update",
  set_policy: "replace > replace",
  set_service: "replace > replace",
  slice_family: "replace > replace",
  storage_parameters: "replace > replace",
  storage_reclaim: "update > replace: refused-update",
  storage_topology: "update > update",
  volume_path: "replace > replace",
  volume_size: "update > update",
  webhook_timeout: "update > update",
};

let space: Awaited<ReturnType<typeof workspace>>;
let plan: string;

const nameOf = ({ address }: Finding): string => address.replace(/^\w+\./, "");
const verdicts = (findings: Finding[]) => Object.fromEntries(findings.map((each) => [nameOf(each), verdictOf(each)]));
const about = (findings: Finding[], name: string) => findings.find((each) => nameOf(each) === name);

beforeAll(async () => {
  space = await workspace("changes");
  await space.tofu("apply", "-auto-approve", "-parallelism=30");
  plan = await space.plan("-var=changed=true");
});

test.each([
  ["the live cluster", []],
  ["a rehearsal", ["--sandbox"]],
])("%s gives each change its verdict", async (_, flags) => {
  const { status, findings, output } = await audit(plan, [...flags, "--debug"]);
  expect(verdicts(findings)).toEqual(VERDICTS);
  expect(status).toBe(2);
  expect(output).not.toMatch(/hunter2|aHVudGVy/);
  expect(about(findings, "deployment_sensitive")?.fields?.map(({ secret }) => secret)).toEqual([true, true]);
  expect(about(findings, "deployment_unknown")?.reason).toContain("container[0].env[0].value");
  // Neither the provider's zero values nor what it computes anew show as changes.
  expect(about(findings, "job_creates_first")?.fields).toMatchObject([
    { path: "spec.template.spec.containers[name=app].image", before: "app:1", after: "app:2" },
  ]);
  expect(about(findings, "pod_toleration")?.fields).toMatchObject([{ change: "add", after: { key: "spot" } }]);
  expect(about(findings, "claim_class")?.notes?.join()).toContain("lose data");

  const writes = output.split("\n").filter((line) => /^(POST|PUT|PATCH|DELETE) /.test(line));
  expect(writes.length).toBeGreaterThan(70);
  if (flags.length === 0) expect(writes.filter((line) => !line.includes("dryRun=All"))).toEqual([]);
});

test("the terminal and Markdown say the same, and no secret", async () => {
  for (const format of ["terminal", "markdown"]) {
    const { status, stdout } = await leadline(["audit", plan, "--format", format], { kubeconfig: sharedKubeconfig() });
    expect(status).toBe(2);
    expect(stdout).toMatch(/! kubernetes_pod_v1\.pod_image +Terraform: replace, needed: update, restarts pods/);
    expect(stdout).toContain("74 changes: 18 disputed, 4 not judged, 52 confirmed.");
    expect(stdout).not.toMatch(/hunter2|aHVudGVy/);
  }
});

test("a user who may only read is told so, and gets no verdict", async () => {
  const clusterRules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["get"] }];
  const { findings } = await audit(plan, [], await limitedKubeconfig({ namespace: space.namespace, clusterRules }));
  expect(about(findings, "pod_image")).toMatchObject({ needed: "unknown", objections: [] });
  expect(about(findings, "pod_image")?.reason).toContain("same rights");
  expect(findings.flatMap(({ objections }) => objections).filter(({ code }) => code !== "already-exists")).toEqual([]);
});

test("a hand edit is a conflict for a manifest and a patch, and none for a typed resource", async () => {
  const { namespace } = space;
  await kubectl(["set", "image", "deployment/manifest-image", "app=app:hotfix"], { namespace });
  await kubectl(["patch", "configmap/manifest-shared", "-p", '{"data":{"b":"hand"}}'], { namespace });
  await kubectl(["patch", "configmap/map-data", "-p", '{"data":{"a":"hand"}}'], { namespace });
  await kubectl(["create", "configmap", "map-added"], { namespace });
  const { findings } = await audit(plan);
  expect(verdicts(findings)).toMatchObject({
    manifest_image: "update > update: conflict",
    patch_data: "update > update: conflict",
    map_data: "update > update",
    "map_added[0]": "create > create: already-exists",
  });
  expect(about(findings, "manifest_image")?.objections).toMatchObject([
    { field: "spec.template.spec.containers[name=app].image", message: expect.stringContaining("kubectl-set") },
  ]);
});
