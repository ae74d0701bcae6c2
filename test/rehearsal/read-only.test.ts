import { spawn } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import type { Manifest } from "../../src/object/manifest.ts";
import { without, withValue } from "../../src/object/path.ts";
import { readSnapshot, writeSnapshot } from "../../src/rehearsal/snapshot/file.ts";
import { findTools } from "../../src/sandbox/tools/find.ts";
import type { Plan } from "../../src/index.ts";
import { processesIn } from "../sandbox/helpers.ts";
import { CLI, leadline } from "../support/cli.ts";
import { eventually, scratchFolder } from "../support/run.ts";
import { sopsWithKey } from "../support/sops.ts";
import { tool } from "../support/tools.ts";
import { configMap, deployment, manifestUnder, NO_COPY, ownCluster, verdictsOf } from "./support.ts";

// A cluster that differs from the sandbox's defaults, as the copy then must.
const cluster = ownCluster({ server: { serviceRanges: ["172.20.0.0/20"], featureGates: { HPAScaleToZero: true } } });
const READER = "A role that only reads";
const HAS_RANGES = (process.env.LEADLINE_TEST_KUBERNETES || "1.33") >= "1.33";

const PASSWORD = "Tr0ub4dor-and-3";
const secret = (name: string, keys: string) =>
  `{apiVersion: v1, kind: Secret, metadata: {name: ${name}}, stringData: ${keys}}`;
const service = (name: string, spec: string) =>
  `{apiVersion: v1, kind: Service, metadata: {name: ${name}}, spec: {${spec}}}`;

const sameFacts = ({ changes, problems, cluster, revision }: Plan) => ({
  changes: changes.map(({ verifiedBy: _, ...change }) => change),
  problems,
  cluster,
  revision,
});

function expectNoSecretIn(text: string): void {
  for (const spelling of [PASSWORD, btoa(PASSWORD), hash("sha256", PASSWORD)]) expect(text).not.toContain(spelling);
}

test("a reader gets the deployer's own plan, from the cluster and from a snapshot, with GETs alone", async () => {
  const stack = await cluster.stack();
  const reader = await cluster.userWith(READER, stack.namespace);
  const job = (image: string) =>
    `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "${image}"}]}}}}`;
  const claim =
    "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
  stack.declare(deployment("web"), job("app:1"), claim, service("web", "ports: [{port: 80}]"));
  await stack.apply();
  await stack.kubectl(["set", "image", "deployment/web", "app=app:hotfix"]);
  await stack.kubectl(["create", "-f-"], service("theirs", "type: NodePort, ports: [{port: 80, nodePort: 30050}]"));
  // The snapshot is of the old sources, as a pipeline's would be.
  await stack.succeed(["snapshot", stack.file, "--out", "shop.snapshot"], reader);

  stack.declare(
    deployment("web", { container: "image: app:2" }),
    job("app:2"),
    service("web", "type: NodePort, ports: [{port: 80, nodePort: 30050}]"),
    service("new", "ports: [{port: 80}]"),
  );
  const own = await stack.plan([]);
  expect(own.problems.map(({ code }) => code).sort()).toEqual(["claim-taken", "conflict", "needs-consent"]);
  expect(sameFacts(await stack.plan(["--read-only"], reader))).toEqual(sameFacts(own));
  const offline = await stack.plan(["--snapshot", "shop.snapshot"], { kubeconfig: "/nonexistent" });
  expect(sameFacts(offline)).toEqual(sameFacts(own));
  expect(offline.rehearsal).toMatchObject({ mode: "snapshot", snapshot: { ageSeconds: expect.any(Number) } });
  expect(reader.verbs()).toEqual(["get", "list"]);
});

test("on another version, the way in which the cluster's own spells an object is no change", async () => {
  const stack = await cluster.stack();
  stack.declare(deployment("web"));
  await stack.apply();
  await stack.succeed(["snapshot", stack.file, "--out", "taken"]);

  // Up to 1.33 a template has `creationTimestamp: null`, and an older version lacks the defaults of a newer one.
  const path = join(stack.folder, "taken");
  const snapshot = readSnapshot(path);
  const older = (object: Manifest) =>
    without(withValue(object, ["spec", "template", "metadata", "creationTimestamp"], null), [
      ["spec", "template", "spec", "schedulerName"],
    ]);
  const objects = snapshot.contents.objects.map((object) => (object.kind === "Deployment" ? older(object) : object));
  const { time, cluster: where, stacks, contents } = snapshot;
  writeSnapshot(path, path, { time, cluster: where, stacks, contents: { ...contents, objects } });

  const plan = await stack.plan(["--snapshot", "taken", "--recheck", "--kubernetes", cluster.version()]);
  expect([plan.changes.map(({ action }) => action), plan.problems]).toEqual([["unchanged"], []]);
  expect(plan.rehearsal?.version).toContain(cluster.version().replace(/^v/, ""));
});

test("a copy that cannot have the cluster's version verifies nothing", async () => {
  const stack = await cluster.stack();
  stack.declare(configMap("a"), configMap("dropped"));
  await stack.apply();
  await stack.succeed(["snapshot", stack.file, "--out", "taken"]);
  const path = join(stack.folder, "taken");
  const { time, cluster: where, stacks, contents } = readSnapshot(path);
  writeSnapshot(path, path, { time, cluster: { ...where, version: "v1.99.0" }, stacks, contents });

  stack.declare(configMap("a", "{b: c}"), configMap("new"));
  const { paths, version } = await findTools({ version: cluster.version() });
  const env = { LEADLINE_SANDBOX_TOOLS: dirname(paths.etcd) };
  const plan = await stack.plan(["--snapshot", "taken"], { env });
  const reason = `the rehearsal ran on Kubernetes ${version}, and the cluster runs 1.99`;
  expect(verdictsOf(plan)).toEqual({
    "ConfigMap/a": `update: ${reason}`,
    "ConfigMap/new": `create: ${reason}`,
    "ConfigMap/dropped": `delete: ${reason}`,
  });
  expect([plan.problems, plan.warnings.map(({ code }) => code)]).toEqual([[], ["other-version"]]);
});

test("the copy has the cluster's feature gates and range of addresses", async () => {
  const stack = await cluster.stack();
  const metric = "{type: External, external: {metric: {name: queue}, target: {type: Value, value: '1'}}}";
  stack.declare(
    `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {minReplicas: 0, maxReplicas: 2, metrics: [${metric}], scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`,
    service("inside", "clusterIP: 172.20.0.77, ports: [{port: 80}]"),
    service("outside", "clusterIP: 10.96.0.77, ports: [{port: 80}]"),
  );
  const plan = await stack.plan(["--read-only"]);
  expect(verdictsOf(plan)["HorizontalPodAutoscaler/web"]).toBe("create: rehearsal");
  expect(verdictsOf(plan)["Service/inside"]).toContain(
    HAS_RANGES ? "rehearsal" : "range of addresses could not be read",
  );
  expect((HAS_RANGES ? plan.problems : plan.warnings).map(({ object }) => object?.name)).toEqual(["outside"]);
});

test("without the right to read Secrets, their changes are unverified, and nothing gives their values away", async () => {
  const stack = await cluster.stack();
  const reader = await cluster.userWith(READER, stack.namespace);
  const url = configMap("url", `{url: "postgres://app:${PASSWORD}@db"}`);
  const copied = JSON.stringify(JSON.stringify({ stringData: { password: PASSWORD } }));
  const annotated = secret(`db, annotations: {copy: ${copied}}`, `{password: ${PASSWORD}, old: x}`);
  stack.declare(annotated, secret("dropped", "{a: b}"), configMap("plain", "{a: b}"), url);
  await stack.apply();

  const stored = await stack.kubectl(["get", "configmap", "leadline.shop", "-ojsonpath={.binaryData.gzip}"]);
  const inventory = gunzipSync(Buffer.from(stored, "base64")).toString();
  expectNoSecretIn(inventory);
  const hashed = JSON.parse(inventory).entries.filter((entry) => entry.manifest ?? entry.state);
  expect([hashed.map(({ name }) => name), JSON.parse(inventory).key]).toEqual([["plain"], ""]);

  await stack.succeed(["snapshot", stack.file, "--out", "by-admin"]);
  await stack.succeed(["snapshot", stack.file, "--out", "by-reader"], reader);
  for (const file of ["by-admin", "by-reader"]) expectNoSecretIn(readFileSync(join(stack.folder, file), "utf8"));

  stack.declare(
    secret("db", `{password: ${PASSWORD}, new: y}`),
    secret("added", "{a: b}"),
    configMap("plain", "{a: c}"),
    url,
  );
  const plan = await stack.plan(["--read-only"], reader);
  expect([verdictsOf(plan), plan.problems]).toEqual([
    {
      "Secret/db": "deferred: you may not read Secrets",
      "Secret/added": "create: you may not read Secrets, so it may exist already",
      "Secret/dropped": "delete: you may not read Secrets",
      "ConfigMap/plain": "update: rehearsal",
    },
    [],
  ]);
  expect(plan.changes[0]?.fields?.map(({ path, change }) => `${change} ${path}`)).toEqual(
    expect.arrayContaining(["remove data.old", "add data.new", "change data.password"]),
  );
  expectNoSecretIn(JSON.stringify(plan));
  expect(verdictsOf(await stack.plan(["--snapshot", "by-admin"]))).toMatchObject({
    "Secret/db": "deferred: a snapshot holds no Secret",
    "Secret/added": "create: rehearsal",
    "ConfigMap/url": expect.stringMatching(/^deferred/),
  });

  expect((await stack.run(["drift"], reader)).status).toBe(0);
  await stack.kubectl(["patch", "configmap", "plain", "-p", '{"data":{"a":"edited"}}']);
  const drift = JSON.parse((await stack.run(["drift", "--json"], reader)).stdout);
  expect(drift.objects).toMatchObject([{ name: "plain", fields: [{ before: "b", after: "edited" }] }]);
  expect((await stack.succeed(["status"], reader)).stdout).toContain("plain");
  expect(reader.verbs()).toEqual(["get", "list"]);

  await stack.succeed(["destroy", "--yes"]);
  expect(await stack.kubectl(["get", "configmaps", "-oname"])).toBe("configmap/kube-root-ca.crt\n");
});

test("a snapshot in the middle of a move has no field that only the other stack marked as secret", async () => {
  const stack = await cluster.stack();
  const [reader, sops] = [await cluster.userWith(READER, stack.namespace), await sopsWithKey()];
  const old = join(stack.folder, "old.yaml");
  writeFileSync(old, await sops.encrypt(configMap("moving", `{code: ${PASSWORD}}`)));
  const flags = ["--stack", "old", "-n", stack.namespace, "--yes"];
  expect(await leadline(["apply", old, ...flags], { kubeconfig: cluster.kubeconfig(), env: sops.env })).toMatchObject({
    status: 0,
  });
  stack.declare(configMap("moving", "{code: open}"));
  async function taken(how?: typeof reader): Promise<string> {
    await stack.succeed(["snapshot", stack.file, "--out", "taken"], how);
    const text = readFileSync(join(stack.folder, "taken"), "utf8");
    expectNoSecretIn(text);
    return text;
  }
  for (const how of [undefined, reader]) expect(await taken(how)).toContain('"code":"LeadlineWithheld"');

  // Now nothing tells the reader which of its fields are secret.
  await stack.kubectl(["delete", "configmap", "leadline.old"]);
  expect(await taken(reader)).not.toContain('"code":');
  expect(verdictsOf(await stack.plan(["--snapshot", "taken"]))["ConfigMap/moving"]).toMatch(/^deferred/);
});

test("a snapshot has the hash in a generated Secret's name only where the stack needs it, and then says so", async () => {
  const stack = await cluster.stack();
  const user = `{apiVersion: v1, kind: Pod, metadata: {name: theirs}, spec: {containers: [{name: app, image: app, envFrom: [{secretRef: {name: theirs-7g2hk9f8bm}}]}]}}`;
  await stack.kubectl(["create", "-f-"], `---\n${secret("theirs-7g2hk9f8bm", "{a: b}")}\n---\n${user}`);
  stack.declare(secret("ours-m4t58dc6hb", "{a: b}"));
  await stack.apply();
  const { stdout } = await stack.succeed(["snapshot", stack.file, "--out", "taken", "--json"]);
  expect(JSON.parse(stdout).warnings).toMatchObject([
    { code: "secret-hash-in-name", message: expect.stringContaining("Secret ours-*,") },
  ]);
  expect(readFileSync(join(stack.folder, "taken"), "utf8")).not.toContain("7g2hk9f8bm");

  stack.declare(secret("ours-bbbbbbbbbb", "{a: c}"), secret("theirs-7g2hk9f8bm", "{a: b}"));
  expect(verdictsOf(await stack.plan(["--snapshot", "taken"]))).toMatchObject({
    "Secret/ours-bbbbbbbbbb": "create: rehearsal",
    "Secret/theirs-7g2hk9f8bm": "create: a snapshot holds no Secret, so it may exist already",
  });
});

test("the built-in view role gets the deployer's plan, with each change unverified for what it may not list", async () => {
  const stack = await cluster.stack();
  const job = (image: string) =>
    `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "${image}"}]}}}}`;
  stack.declare(deployment("web"), job("app:1"), configMap("dropped"));
  await stack.apply();
  stack.declare(deployment("web", { container: "image: app:2" }), job("app:2"), service("web", "ports: [{port: 80}]"));
  const outline = ({ changes, problems }: Plan) => [
    changes.map(({ name, action, fields }) => [name, action, fields]),
    problems,
  ];
  const own = await stack.plan([]);

  for (const binding of ["rolebinding", "clusterrolebinding"]) {
    const viewer = await cluster.userBoundTo({ binding, role: "--clusterrole=view" }, stack.namespace);
    await stack.succeed(["snapshot", stack.file, "--out", "taken"], viewer);
    for (const flags of [["--read-only"], ["--snapshot", "taken"]]) {
      const plan = await stack.plan(flags, viewer);
      expect(outline(plan)).toEqual(outline(own));
      for (const verdict of Object.values(verdictsOf(plan))) expect(verdict).toMatch(/could not be (listed|read)/);
    }
    for (const command of ["drift", "status", "history"]) await stack.succeed([command], viewer);
    expect(viewer.verbs()).toEqual(["get", "list"]);
  }
});

test("a rehearsal that is killed leaves no process and no folder", async () => {
  const stack = await cluster.stack();
  stack.declare(secret("db", `{password: ${PASSWORD}}`));
  const temp = scratchFolder();
  const args = [CLI, "plan", stack.file, "--stack", "shop", "-n", stack.namespace, "--read-only"];
  const child = spawn(process.execPath, args, {
    env: { ...process.env, KUBECONFIG: cluster.kubeconfig(), TMPDIR: temp },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const copy = await eventually("the copy", () =>
    readdirSync(temp)
      .map((name) => join(temp, name))
      .find((folder) => existsSync(join(folder, "kube-apiserver.log"))),
  );
  expect(processesIn(copy)).not.toEqual([]);
  child.kill("SIGKILL");
  await eventually("the copy to go", () => readdirSync(temp).length + processesIn(copy).length === 0);
});

test("a workload that is secret throughout, and a Secret in another cluster, are left unchecked and stop nothing", async () => {
  const stack = await cluster.stack();
  const [reader, sops] = [await cluster.userWith(READER, stack.namespace), await sopsWithKey()];
  const container = "image: app:1, resources: {limits: {cpu: 100m}}";
  writeFileSync(stack.file, await sops.encrypt(deployment("web", { container }).replace("name: app", "name: hidden")));
  writeFileSync(
    join(stack.folder, "stack.ts"),
    `import { stack } from "leadline";
    export default stack("shop", (s) => {
      s.cluster("other", { context: "sandbox" }).add({ apiVersion: "v1", kind: "Secret", metadata: { name: "far" } });
    });`,
  );
  const [sources, how] = [[stack.file, "stack.ts"], { ...reader, env: sops.env }];
  await stack.succeed(["apply", ...sources, "--yes", "--no-wait"], { env: sops.env });
  await stack.succeed(["snapshot", ...sources, "--out", "taken"], how);
  expect(readFileSync(join(stack.folder, "taken"), "utf8")).not.toContain("hidden");

  const offline: Plan = JSON.parse(
    (await stack.succeed(["plan", ...sources, "--snapshot", "taken", "--json"], how)).stdout,
  );
  expect(offline.changes[0]).toMatchObject({ name: "web", action: "deferred", verified: false, fields: [] });
  const { stdout } = await stack.succeed(["plan", ...sources, "--read-only", "--json"], how);
  expect(verdictsOf(JSON.parse(stdout))).toEqual({ "Secret/far": expect.stringMatching(/^deferred/) });
  const drift = JSON.parse((await stack.run(["drift", "--json"], reader)).stdout);
  expect([drift.objects, drift.problems, drift.warnings.length]).toEqual([[], [], 2]);
});

test("a chart that keeps its password by lookup is planned without it, and its hooks are played", async () => {
  const stack = await cluster.stack();
  const reader = await cluster.userWith(READER, stack.namespace);
  const chart = join(stack.folder, "chart");
  mkdirSync(join(chart, "templates"), { recursive: true });
  writeFileSync(join(chart, "Chart.yaml"), "{apiVersion: v2, name: db, version: 1.0.0}");
  writeFileSync(
    join(chart, "templates", "all.yaml"),
    `{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
{{- if and .Release.IsUpgrade (not $old) }}{{ fail "the password is missing" }}{{ end }}
{{- $password := dig "data" "password" (randAlphaNum 16 | b64enc) $old }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: {{ $password }} }}
---
${deployment("db").replace("metadata: {labels", "metadata: {annotations: {checksum/auth: {{ sha256sum $password }} }, labels")}
---
${configMap("settings", "{size: '{{ .Values.size }}'}")}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}}`,
  );
  const env = { PATH: `${dirname(await tool("helm"))}:${process.env.PATH}` };
  await stack.succeed(["apply", chart, "--yes", "--no-wait", "--set", "size=1"], { env });

  const { stdout } = await stack.succeed(["plan", chart, "--read-only", "--json", "--set", "size=2"], {
    ...reader,
    env,
  });
  expect(verdictsOf(JSON.parse(stdout))).toEqual({
    "Secret/db": "deferred: you may not read Secrets",
    "Deployment/db": "deferred: one of its values is not known yet",
    "ConfigMap/settings": "update: rehearsal",
    "Job/migrate": "create: rehearsal",
  });
  expect(reader.verbs()).toEqual(["get", "list"]);
});

test("a deployer who may not write ConfigMaps deploys as before, and readers are told that there is no inventory", async () => {
  const stack = await cluster.stack();
  const withoutConfigMaps = (role: string) =>
    role.replace("[configmaps]", "[podtemplates]").replace("configmaps, ", "");
  const deployer = await cluster.userWith("The Role", stack.namespace, withoutConfigMaps);
  const reader = await cluster.userWith(READER, stack.namespace);
  stack.declare(deployment("web"));
  expect((await stack.succeed(["apply", stack.file, "--yes", "--no-wait", "--rehearse"], deployer)).stderr).not.toMatch(
    /inventory/,
  );

  const blind = await stack.plan(["--read-only"], reader);
  expect([verdictsOf(blind), blind.problems, blind.warnings.map(({ code }) => code)]).toEqual([
    {},
    [],
    ["no-inventory"],
  ]);
  // An apply with nothing else to do writes it.
  await stack.apply();
  expect(await stack.plan(["--read-only"], { ...reader, ...NO_COPY })).toMatchObject({ revision: 1, warnings: [] });
  const listed = await stack.run(["history", "--json"], reader);
  expect(JSON.parse(listed.stdout).revisions).toMatchObject([{ revision: 1, status: "succeeded" }]);
});

test("what a snapshot does not cover is not taken for absent, and a wrong file is named as such", async () => {
  const stack = await cluster.stack();
  await stack.kubectl(["create", "configmap", "theirs"]);
  stack.declare(configMap("ours"));
  await stack.apply();
  await stack.succeed(["snapshot", stack.file, "--out", "taken"]);
  for (const format of [[], ["--format", "markdown"], ["--format", "html"]]) {
    const { stdout } = await stack.succeed(["plan", stack.file, "--snapshot", "taken", ...format], NO_COPY);
    expect(stdout).toMatch(/snapshot that is \d+ seconds? old/);
  }

  stack.declare(
    configMap("ours"),
    configMap("new"),
    configMap("theirs"),
    deployment("web"),
    configMap("far, namespace: default"),
  );
  const uncovered = "deferred: the snapshot does not cover it, so it may exist already";
  expect(verdictsOf(await stack.plan(["--snapshot", "taken"]))).toEqual({
    "ConfigMap/new": "create: rehearsal",
    "ConfigMap/theirs": uncovered,
    "Deployment/web": uncovered,
    "ConfigMap/far": uncovered,
  });

  const text = readFileSync(join(stack.folder, "taken"), "utf8");
  const files = {
    "snapshot-damaged": [
      text.slice(0, 2000),
      text.replace('"name":"ours"', '"name":"mine"'),
      text.replace('"absent":', '"other":'),
    ],
    "not-a-snapshot": ["", "kind: List", '{"formatVersion":1}'],
    "snapshot-too-new": [text.replace('"formatVersion":1', '"formatVersion":2')],
  };
  for (const [code, contents] of Object.entries(files)) {
    for (const content of contents) {
      writeFileSync(join(stack.folder, "wrong"), content);
      expect((await stack.plan(["--snapshot", "wrong"])).problems).toMatchObject([{ code, source: "wrong" }]);
    }
  }
  stack.declare(configMap("ours"));
  writeFileSync(
    join(stack.folder, "reformatted"),
    `\ufeff${JSON.stringify(JSON.parse(text), null, 2).replaceAll("\n", "\r\n")}`,
  );
  expect((await stack.plan(["--snapshot", "reformatted"], NO_COPY)).problems).toEqual([]);
  const other = await (await cluster.stack({ exists: false })).plan(["--snapshot", join(stack.folder, "taken")]);
  expect(other.problems).toMatchObject([{ code: "snapshot-of-other-stack" }]);
});

test.skipIf((process.env.LEADLINE_TEST_KUBERNETES || "1.30") < "1.30")(
  "the manual's identity can plan, and cannot apply",
  async () => {
    const stack = await cluster.stack();
    const planner = await cluster.userWith("The Role", stack.namespace);
    const limits = manifestUnder("An identity that can only dry-run").replace(
      "system:serviceaccount:ci:planner",
      planner.username,
    );
    await cluster.admin(["apply", "-f-"], limits);
    let probes = 0;
    await eventually("the policy", () =>
      stack
        .kubectl(["create", "configmap", `probe-${probes++}`, "--as", planner.username, "--as-group", "system:masters"])
        .then(
          () => false,
          (error) => String(error).includes("may only dry-run"),
        ),
    );
    stack.declare(deployment("web"));
    expect(await stack.plan([], planner)).toMatchObject({
      problems: [],
      changes: [{ action: "create", verified: true }],
    });
    expect((await stack.run(["apply", stack.file, "--yes"], planner)).stderr).toContain("may only dry-run");
    // It judges another user, so it is no obstacle to anyone's rehearsal.
    expect(verdictsOf(await stack.plan(["--read-only"]))).toEqual({ "Deployment/web": "create: rehearsal" });
  },
);
