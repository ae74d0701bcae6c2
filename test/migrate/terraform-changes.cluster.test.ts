import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import type { Finding } from "../../src/migrate/audit/finding.ts";
import { renderAudit } from "../../src/report/audit.ts";
import { isAtLeast, kubectl, limitedKubeconfig } from "../support/cluster.ts";
import { type Audited, audit, jsonFile, verdictOf } from "./helpers.ts";
import { CASES, type Plan, recorded, withOtherCases } from "./rehearsal.ts";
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
  driver_pod_info: isAtLeast("1.30") ? "update > update" : "update > replace: refused-update",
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
let plan: Plan;
let live: Audited;

const nameOf = ({ address }: Finding): string => address.replace(/^\w+\./, "");
const verdicts = (findings: Finding[]) => Object.fromEntries(findings.map((each) => [nameOf(each), verdictOf(each)]));
const about = (findings: Finding[], name: string) => findings.find((each) => nameOf(each) === name);

/** The plan with only these resources, which is quicker to audit. */
function only(...names: string[]): string {
  return jsonFile({ ...plan, resource_changes: plan.resource_changes.filter(({ name }) => names.includes(name)) });
}

beforeAll(async () => {
  space = await workspace("changes");
  await space.tofu("apply", "-auto-approve", "-parallelism=30");
  const file = await space.plan("-var=changed=true");
  plan = JSON.parse(readFileSync(file, "utf8")) as Plan;
  live = await audit(file, ["--debug"]);
});

function expectVerdicts({ status, findings, output }: Audited): void {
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
}

test("the live cluster gives each change its verdict, by dry runs alone", () => {
  expectVerdicts(live);
  const writes = live.output.split("\n").filter((line) => /^(POST|PUT|PATCH|DELETE) /.test(line));
  expect(writes.length).toBeGreaterThan(70);
  expect(writes.filter((line) => !line.includes("dryRun=All"))).toEqual([]);
});

test.each(["terminal", "markdown"] as const)("%s says the same, and no secret", (format) => {
  const text = renderAudit(live.audit, { format, color: false, width: Infinity });
  expect(text).toMatch(/! kubernetes_pod_v1\.pod_image +Terraform: replace, needed: update, restarts pods/);
  const disputed = isAtLeast("1.30") ? 18 : 19;
  expect(text).toContain(`74 changes: ${disputed} disputed, 4 not judged, ${70 - disputed} confirmed.`);
  expect(text).not.toMatch(/hunter2|aHVudGVy/);
});

describe("a rehearsal, from the plan alone,", () => {
  let rehearsed: Audited;
  const from = (start: number, count: number): Finding[] => rehearsed.findings.slice(start, start + count);

  // One plan holds them all, so that one sandbox serves.
  beforeAll(async () => {
    rehearsed = await audit(jsonFile(withOtherCases(plan)), ["--sandbox", "--debug"]);
  });

  // Before 1.33, a StatefulSet's `revisionHistoryLimit` is immutable, unlike on the server that they were recorded from.
  test.runIf(isAtLeast("1.33"))("agrees with the real server on the recorded plans", () => {
    const findings = from(0, recorded.length);
    expect(recorded).toHaveLength(14);
    expect(
      findings.map(({ address, claimed, needed, objections }) => [address, claimed, needed, objections.length > 0]),
    ).toEqual(
      recorded.map(({ name, truth }) => [name, truth.terraform, truth.server, truth.terraform !== truth.server]),
    );
    for (const { fields } of findings.filter(({ address }) => address.startsWith("env-insert"))) {
      expect(fields).toMatchObject([{ path: "spec.template.spec.containers[name=app].env[name=NEW]", change: "add" }]);
    }
  });

  test("stands in for what the plan does not hold, and says so", () => {
    const findings = from(recorded.length, CASES.length);
    expect(findings.map(verdictOf)).toEqual(CASES.map(([, verdict]) => verdict));
    expect(findings[0]?.notes?.join()).toMatch(/assumes that it allows expansion.*takes it for bound/);
    expect(findings[2]?.reason).toContain("no reason to replace");
    expect(findings[3]?.reason).toContain("is set for good");
  });

  test("gives the live cluster's verdicts", () => {
    expectVerdicts({ ...rehearsed, findings: from(recorded.length + CASES.length, Infinity) });
  });
});

test("a user who may only read is told so, and gets no verdict", async () => {
  const clusterRules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["get"] }];
  const { findings } = await audit(
    only("pod_image", "patch_data", "map_added", "deployment_invalid"),
    [],
    await limitedKubeconfig({ namespace: space.namespace, clusterRules }),
  );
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
  const { findings } = await audit(only("manifest_image", "patch_data", "map_data", "map_added"));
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
