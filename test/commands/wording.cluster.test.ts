import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { configMap, failure, newProxy, newRig, type Rig } from "../apply/rig.ts";
import { audit, jsonFile } from "../migrate/helpers.ts";
import { CLI, leadline } from "../support/cli.ts";
import { sharedKubeconfig } from "../support/cluster.ts";
import { run } from "../support/run.ts";
import { scriptProgram } from "../support/tools.ts";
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

describe.concurrent("a plan", () => {
  test("says a conflict's object and field once, and its JSON message stands alone", async () => {
    const rig = await newRig();
    await rig.apply([configMap("app", { mode: "calm" })]);
    await rig.patch("ConfigMap", "app", { data: { mode: "wild" } });
    const file = rig.write([configMap("app", { mode: "calm" })]);
    const { stdout } = await cli(rig, "plan", file);
    expect(stdout.slice(stdout.indexOf("error: "))).toMatch(
      /^error: \S+ ConfigMap \S+, data\.mode \[conflict\]\n +It was set by kubectl-edit to "?wild"? at \S+Z, and this/,
    );
    expect(jsonOf(await cli(rig, "plan", file, "--json"), 1).problems[0]?.message).toMatch(/ConfigMap .*data\.mode/);
  });

  test("says once what an unknown value waits for", async () => {
    const rig = await newRig();
    const program = `import { stack } from "leadline";
export default stack("shop", (s) => {
  const db = s.add({ apiVersion: "v1", kind: "Service", metadata: { name: "db" }, spec: { ports: [{ port: 1 }] } });
  s.add({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "app" }, data: { host: db.out.spec.clusterIP } });
});`;
    writeFileSync(join(rig.cwd, "stack.ts"), program);
    const { stdout } = await cli(rig, "plan", "stack.ts");
    expect(stdout.match(/waits for|not known yet/g)).toEqual(["waits for"]);
    expect(stdout).toMatch(/create, unverified[^]*host +\(unknown\)/);
  });

  test("and its progress use the same words for an adoption and for a change of annotations", async () => {
    const rig = await newRig();
    await rig.apply([configMap("app")], { stack: "old" });
    const adopted = await cli(rig, "apply", rig.write([configMap("app")]), "--adopt-from", "old", "--yes");
    expect(adopted.stdout).toContain(`takes it over from the stack ${rig.namespace}/old`);
    expect(adopted.stderr).toMatch(/adopting +ConfigMap[^]*adopted +ConfigMap/);
    const kept = configMap("app", undefined, { annotations: { "leadline/keep": "true" } });
    expect((await cli(rig, "apply", rig.write([kept]), "--yes")).stderr).toMatch(/annotating [^]*annotated /);
  });

  test("that is stale gives the time in whole seconds", async () => {
    const rig = await newRig();
    await cli(rig, "plan", rig.write([configMap("a")]), "--out", "shop.plan");
    await rig.apply([configMap("b")]);
    expect((await cli(rig, "apply", "--plan", "shop.plan")).stderr).toMatch(/ at [\d-]+T\d\d:\d\d:\d\dZ\)/);
  });

  // util-linux's `script` makes the terminal.
  test("is not refused ahead of the prompt", async () => {
    const rig = await newRig();
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    await rig.apply([{ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "data" }, spec }]);
    const screen = async (...flags: string[]): Promise<string> => {
      const line = [process.execPath, CLI, "destroy", ...rig.flags, ...flags].map((word) => `'${word}'`).join(" ");
      const env = { KUBECONFIG: sharedKubeconfig(), NO_COLOR: "1", COLUMNS: "1000" };
      return (await run(await scriptProgram(), ["-qec", line, "/dev/null"], { cwd: rig.cwd, env, stdin: "no\n" }))
        .stdout;
    };
    const asked = (await screen()).replace(/\s+/g, " ");
    expect(asked).toMatch(/may lose data.*Type data-loss to go ahead/);
    expect(asked).not.toMatch(/Refused|--allow/);
    expect((await screen("--yes")).replace(/\s+/g, " ")).toMatch(/--allow data-loss.*Refused/);
  });
});

test("an apply of one change that fails counts it in words", async () => {
  const [rig, proxy] = await Promise.all([newRig(), newProxy()]);
  proxy.decide = ({ writes, path }) => (writes && /configmaps/.test(path) ? { do: "answer", status: 400 } : undefined);
  const { message } = await failure(rig.apply([configMap("a")], { kubeconfig: proxy.kubeconfig }));
  expect(message).toContain("The one change was not made.");
});

test("an apply to a throwaway sandbox says that it is gone", async () => {
  const rig = await newRig({ bare: true });
  const args = ["apply", rig.write([configMap("a")]), "--stack", "shop", "--sandbox", "--yes"];
  expect((await leadline(args, { cwd: rig.cwd })).stdout).toMatch(/revision 1\.\n\n.*throwaway.*leadline sandbox up/);
});

test("output says when there is none, on standard error", async () => {
  const rig = await newRig();
  await rig.apply([configMap("a")]);
  expect(await cli(rig, "output")).toEqual({ status: 0, stdout: "", stderr: expect.stringContaining("no outputs") });
});

test("an audit names an absent object once, and blames no path under another", async () => {
  const file = fileURLToPath(new URL("../migrate/fixtures/plans/deploy-affinity-match-fields.json", import.meta.url));
  const plan = jsonFile(JSON.parse(readFileSync(file, "utf8")).plan);
  const { stdout } = await leadline(["audit", plan], { kubeconfig: sharedKubeconfig() });
  expect(stdout).toMatch(/^ +Deployment \S+: It is not in this cluster/m);
  const { findings } = await audit(plan, ["--sandbox"]);
  expect(findings[0]?.objections[0]?.message).toMatch(/because of \S+\.match_fields\. To keep it/);
});

test("the server's placeholder for a manager is not named as the previous tool", async () => {
  const rig = await newRig();
  await rig.apply([configMap("a")]);
  await cli(rig, "forget", "--yes");
  const stdin = JSON.stringify(configMap("a"));
  const planned = await leadline(["plan", "-", "--json", ...rig.flags], { kubeconfig: sharedKubeconfig(), stdin });
  expect(jsonOf(planned, 1)).toMatchObject({
    changes: [{ adopts: [] }],
    problems: [{ code: "not-owned", message: expect.stringContaining("is not this stack's. Pass --adopt") }],
  });
});

test("the labels that hold a replaced Job's UID are only in JSON and in a verbose plan", async () => {
  const rig = await newRig();
  const template = { spec: { restartPolicy: "Never", containers: [{ name: "app", image: "app" }] } };
  const stdin = JSON.stringify({ apiVersion: "batch/v1", kind: "Job", metadata: { name: "x" }, spec: { template } });
  const output = async (...args: string[]) =>
    (await leadline([...args, "-", ...rig.flags], { kubeconfig: sharedKubeconfig(), stdin })).stdout;
  await output("apply", "--yes", "--no-wait");
  const replace = (flag: string) => output("plan", "--replace=Job/x", flag);
  for (const flag of ["--format=terminal", "--format=markdown"]) {
    const shown = await replace(flag);
    expect([shown.includes("1 to replace"), shown.includes("controller-uid")]).toEqual([true, false]);
  }
  for (const flag of ["--json", "--verbose"]) expect(await replace(flag)).toContain("controller-uid");
});

test("a plan says that it creates the stack's namespace, which is no change of the stack", async () => {
  const rig = await newRig({ bare: true });
  const how = { kubeconfig: sharedKubeconfig(), stdin: JSON.stringify(configMap("a")) };
  const create = (...args: string[]) => leadline([...args, "-", "--create-namespace", ...rig.flags], how);
  for (const format of ["terminal", "markdown", "html"])
    expect((await create("plan", `--format=${format}`)).stdout).toMatch(/Namespace\s+apply-\S+\s+will\s+be\s+created/);
  expect(jsonOf(await create("apply", "--yes", "--json"))).toMatchObject({
    createsNamespace: true,
    changes: [{ kind: "ConfigMap" }],
  });
  expect(jsonOf(await create("plan", "--json"))).not.toHaveProperty("createsNamespace");
});
