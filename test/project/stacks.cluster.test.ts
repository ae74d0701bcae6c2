import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { apply, plan } from "../../src/index.ts";
import type { Plan, ProjectPlan } from "../../src/plan/plan.ts";
import { actionsOf, deployment, jsonOf, object, stream } from "../commands/support.ts";
import { chartYaml, folderWith, refusal } from "../source/support.ts";
import { leadline } from "../support/cli.ts";
import {
  freshNamespace,
  kubeconfigWith,
  kubectl,
  limitedKubeconfig,
  sharedKubeconfig,
  tryKubectl,
  uniqueName,
} from "../support/cluster.ts";
import { startFaultProxy } from "../support/fault-proxy.ts";
import { must, scratchFolder } from "../support/run.ts";
import { sopsWithKey } from "../support/sops.ts";
import { tool } from "../support/tools.ts";
import {
  type Applied,
  configMap,
  DATABASE,
  pendingIn,
  problemsIn,
  projectFolder,
  statusesOf,
  widgets,
} from "./support.ts";

const get = (namespace: string, name: string, path: string) =>
  kubectl(["get", name, "-o", `jsonpath={${path}}`], { namespace });
const codesOf = (made: ProjectPlan): string[] => problemsIn(made).map(({ code }) => code);

test("a stack is planned with the CRDs, Namespaces and outputs of earlier ones, and destroyed before them", async () => {
  const [home, apps] = [await freshNamespace(), uniqueName()];
  const { crd, widget } = widgets(`${apps}.example.com`);
  const { write, cli, cwd } = projectFolder();
  const variables = { host: { stack: "db", output: "host" }, token: { stack: "db", output: "token" } };
  const stacks = {
    app: {
      namespace: apps,
      dependsOn: ["base", "db"],
      variables,
      objects: [widget("w"), configMap("app", { url: "pg://${vars.host}", token: "${vars.token}" })],
    },
    base: { objects: [object("v1", "Namespace", apps), crd] },
    db: { program: DATABASE },
  };

  // Another group's kind of the same name is no stand-in for it.
  await kubectl(["create", "-f", "-"], { stdin: JSON.stringify(widgets(`other.${apps}.example.com`).crd) });
  await kubectl(["wait", "--for=condition=Established", `crd/widgets.other.${apps}.example.com`]);
  write({ ...stacks, app: { ...stacks.app, dependsOn: [] } }, { namespace: home });
  const unordered = problemsIn(jsonOf(await cli("plan", "--json"), 1));
  expect(new Set(unordered.map(({ code }) => code))).toEqual(new Set(["missing-dependency"]));
  expect(unordered.map(({ message }) => message).join()).toMatch(/Add base to its dependsOn.*Add db to/);

  write({ ...stacks, app: { ...stacks.app, objects: [widget("w", { size: "big" })] } }, { namespace: home });
  expect(codesOf(jsonOf(await cli("apply", "--yes", "--json"), 1))).toEqual(["invalid-object"]);
  expect(await kubectl(["get", "secrets,services", "-oname"], { namespace: home })).toBe("");

  write(stacks, { namespace: home });
  const planned = await cli("plan", "--json", "--out", "all.plan", "--detailed-exitcode");
  expect(pendingIn(jsonOf(planned, 2))).toEqual([
    `base: Namespace/${apps} create`,
    `base: CustomResourceDefinition/widgets.${apps}.example.com create`,
    "db: Service/db create",
    "app: Widget/w create?",
    "app: ConfigMap/app create?",
  ]);
  const applied = await cli("apply", "--plan", "all.plan", "--json");
  expect(statusesOf(jsonOf(applied))).toEqual(["base succeeded", "db succeeded", "app succeeded"]);
  expect(JSON.parse(await get(apps, "configmap/app", ".data"))).toEqual({
    url: `pg://${await get(home, "service/db", ".spec.clusterIP")}`,
    token: "hunter2-of-the-db",
  });
  const saved = readFileSync(join(cwd, "all.plan"), "utf8");
  expect(planned.stdout + applied.stdout + applied.stderr + saved).not.toContain("hunter2");
  expect(codesOf({ ...jsonOf(await cli("apply", "--plan", "all.plan", "--json"), 1), stacks: [] })).toContain(
    "stale-plan",
  );

  expect(pendingIn(jsonOf(await cli("plan", "--json", "--recheck")))).toEqual([]);
  expect(jsonOf(await cli("plan", "--stack", "app", "--json", "--detailed-exitcode")).stack).toBe("app");

  // A field that the CRD gains is used in the same apply.
  const wider = widgets(`${apps}.example.com`, { size: { type: "integer" }, colour: { type: "string" } });
  stacks.base.objects[1] = wider.crd;
  stacks.app.objects[0] = widget("w", { size: 1, colour: "red" });
  write(stacks, { namespace: home });
  jsonOf(await cli("apply", "--yes", "--json"));
  expect(await get(apps, `widgets.${apps}.example.com/w`, ".spec.colour")).toBe("red");

  await kubectl(["patch", "configmap/app", "-p", '{"data":{"url":"edited"}}'], { namespace: apps });
  const drifted = jsonOf<{ stacks: { objects: unknown[] }[] }>(await cli("drift", "--json"), 2);
  expect(drifted.stacks.map(({ objects }) => objects.length)).toEqual([0, 0, 1]);
  expect(jsonOf<ProjectPlan>(await cli("status", "--json")).stacks.map(({ revision }) => revision)).toEqual([2, 1, 2]);

  // What the later stacks hold is gone by then, so deleting the Namespace and the CRD needs no consent.
  const destroyed = await cli("destroy", "--yes", "--no-wait", "--json");
  expect(statusesOf(jsonOf(destroyed))).toEqual(["app succeeded", "db succeeded", "base succeeded"]);
  expect(destroyed.stderr).toMatch(/"stack":"app","state":"succeeded"[^]*"stack":"base","state":"started"/);
});

test("an object that moves between stacks is handed over, whichever is applied first", async () => {
  const namespace = await freshNamespace();
  const { write, cli } = projectFolder();
  const moved = (value: string) => configMap("moved", { [value]: "1" });
  const having = (a: boolean, b: boolean, value = "v") =>
    write(
      {
        a: { objects: [configMap("a"), ...(a ? [moved(value)] : [])] },
        b: { objects: [configMap("b"), ...(b ? [moved(value)] : [])] },
      },
      { namespace },
    );
  const run = async (...args: string[]) => jsonOf<Plan & ProjectPlan>(await cli("apply", "--yes", "--json", ...args));
  having(true, false);
  await run();
  const uid = await get(namespace, "configmap/moved", ".metadata.uid");

  having(true, true);
  const twice = { code: "duplicate-object", source: "b.yaml:4", message: expect.stringContaining("a.yaml:4") };
  expect(problemsIn(jsonOf(await cli("plan", "--json"), 1))).toMatchObject([twice]);
  expect(jsonOf(await cli("plan", "--stack", "b", "--json"), 1).problems).toMatchObject([twice]);

  having(false, true, "next");
  expect(pendingIn(await run())).toEqual(["a: ConfigMap/moved forget", "b: ConfigMap/moved update"]);
  expect(await get(namespace, "configmap/moved", ".data")).toBe('{"next":"1"}');

  having(true, false);
  expect(actionsOf(await run("--stack", "b"))["ConfigMap/moved"]).toBe("forget");
  await run("--stack", "a");
  having(false, true);
  await run("--stack", "b");
  expect(actionsOf(await run("--stack", "a"))["ConfigMap/moved"]).toBe("forget");

  expect(pendingIn(jsonOf(await cli("plan", "--json")))).toEqual([]);

  write({ a: { objects: [configMap("a")] }, renamed: { objects: [configMap("b"), moved("v")] } }, { namespace });
  expect((await run()).warnings).toMatchObject([{ code: "stack-left" }]);
  jsonOf(await cli("destroy", "--stack", "b", "--yes", "--json"));
  expect(await get(namespace, "configmap/moved", ".metadata.uid")).toBe(uid);
});

test("a Namespace is not deleted from under an object that moves to another stack", async () => {
  const [namespace, held] = [await freshNamespace(), uniqueName()];
  const { write, cli } = projectFolder();
  const data = configMap("data", {}, { namespace: held });
  write(
    { a: { objects: [configMap("a"), object("v1", "Namespace", held), data] }, b: { objects: [configMap("b")] } },
    { namespace },
  );
  jsonOf(await cli("apply", "--yes", "--json"));
  write({ a: { objects: [configMap("a")] }, b: { objects: [configMap("b"), data] } }, { namespace });
  expect(codesOf(jsonOf(await cli("apply", "--yes", "--json", "--allow", "data-loss"), 1))).toEqual(["still-used"]);
});

test("a failure stops only its dependents, the next apply carries on, and a stack that leaves is reported", async () => {
  const namespace = await freshNamespace();
  const { write, cli } = projectFolder();
  const others = {
    after: { dependsOn: ["slow"], objects: [configMap("after")] },
    last: { dependsOn: ["after"], objects: [configMap("last")] },
  };
  const apart = { objects: [configMap("apart")] };
  // The shared sandbox has no node, so a pod never becomes ready.
  write({ slow: { objects: [deployment("web")] }, ...others, apart }, { namespace });
  const failed = await cli("apply", "--yes", "--timeout", "1s");
  expect(failed.status).toBe(1);
  expect(failed.stdout).toMatch(/slow in \S+ +failed\n/);
  expect(failed.stdout).toMatch(/last in \S+ +did not start: the stack slow failed\n/);
  expect(failed.stdout).toContain("1 stack succeeded, 1 stack failed, 2 stacks did not start.");
  expect(await kubectl(["get", "configmaps", "-oname", "-l", "!leadline/record"], { namespace })).toBe(
    "configmap/apart\nconfigmap/kube-root-ca.crt\n",
  );

  const mended = { slow: { objects: [configMap("slow")] }, ...others };
  write({ ...mended, apart }, { namespace });
  expect(statusesOf(jsonOf(await cli("apply", "--yes", "--json")))).toHaveLength(4);

  write({ ...mended, last: { ...others.last, enabled: false } }, { namespace });
  const { warnings } = jsonOf<Applied>(await cli("apply", "--yes", "--json"));
  expect(warnings.map(({ code, message }) => `${code} ${message}`)).toEqual([
    expect.stringMatching(
      `^stack-left The stack apart is no longer in leadline.yaml.*destroy --stack apart -n ${namespace}.$`,
    ),
    expect.stringContaining("stack-left The stack last is switched off"),
  ]);
  jsonOf(await cli("destroy", "--yes", "--json"));
  expect(await kubectl(["get", "configmap/apart", "configmap/last", "-oname"], { namespace })).toContain("last");
  for (const stack of ["apart", "last"])
    jsonOf(await cli("destroy", "--stack", stack, "-n", namespace, "--yes", "--json"));
  expect(await kubectl(["get", "configmaps,secrets", "-oname"], { namespace })).toBe("configmap/kube-root-ca.crt\n");
});

test("a stack stops short of a replace that the plan did not show, whatever --allow covers", async () => {
  const namespace = await freshNamespace();
  const { write, cli } = projectFolder();
  const project = (output: string) => {
    const program = DATABASE.replace('s.output("host", db.out.spec.clusterIP)', `s.output("host", ${output})`);
    const variables = { app: { stack: "db", output: "host" } };
    const app = { dependsOn: ["db"], variables, objects: [deployment("web", {}, "${vars.app}")] };
    write({ db: { program }, app }, { namespace });
  };
  project('"first"');
  jsonOf(await cli("apply", "--yes", "--no-wait", "--json"));
  const uid = await get(namespace, "deployment/web", ".metadata.uid");

  // The selector now takes an address that is assigned in the same apply.
  project(
    `s.add({ apiVersion: "v1", kind: "Service", metadata: { name: "new" }, spec: { ports: [{ port: 1 }] } }).out.spec.clusterIP`,
  );
  const stopped = jsonOf<Applied>(await cli("apply", "--yes", "--no-wait", "--json", "--allow", "downtime"), 1);
  expect(pendingIn(stopped)).toEqual(["db: Service/new create", "app: Deployment/web deferred?"]);
  expect(codesOf(stopped)).toEqual(["changed-since-plan"]);
  expect(await get(namespace, "deployment/web", ".metadata.uid")).toBe(uid);

  const next = jsonOf<Applied>(await cli("apply", "--yes", "--no-wait", "--json", "--allow", "downtime"));
  expect(pendingIn(next)).toEqual(["app: Deployment/web replace"]);
});

test("what an earlier stack's quota or policy will judge is unverified, and a denial that it lifts is no problem", async () => {
  const namespace = await freshNamespace();
  const { write, cli } = projectFolder();
  const quota = (most: number) =>
    object("v1", "ResourceQuota", "limits", { spec: { hard: { "count/serviceaccounts": `${most}` } } });
  write({ base: { objects: [quota(1)] }, app: { dependsOn: ["base"], objects: [configMap("app")] } }, { namespace });
  jsonOf(await cli("apply", "--yes", "--json"));
  await kubectl(["wait", "quota/limits", "--for=jsonpath={.status.used.count/serviceaccounts}=1"], { namespace });

  const app = { dependsOn: ["base"], objects: [configMap("app"), object("v1", "ServiceAccount", "app")] };
  write({ base: { objects: [quota(1)] }, app }, { namespace });
  expect(codesOf(jsonOf(await cli("plan", "--json"), 1))).toEqual(["denied"]);
  write({ base: { objects: [quota(2)] }, app }, { namespace });
  expect(pendingIn(jsonOf(await cli("apply", "--yes", "--json")))).toContain("base: ResourceQuota/limits update");
  expect((await tryKubectl(["get", "serviceaccount/app"], { namespace })).status).toBe(0);
});

test("stacks that cannot share a quota or a node port are refused before any of them starts", async () => {
  const namespace = await freshNamespace();
  const { write, cli } = projectFolder();
  await kubectl(["create", "quota", "limits", "--hard=count/configmaps=9,services=1"], { namespace });
  await kubectl(["wait", "quota/limits", "--for=jsonpath={.status.used.services}=0"], { namespace });
  const service = (name: string) =>
    object("v1", "Service", name, { spec: { type: "NodePort", ports: [{ port: 80, nodePort: 30071 }] } });
  const refusals = (made: ProjectPlan) => problemsIn(made).map(({ code, object }) => `${code} ${object?.name}`);

  write({ a: { objects: [service("a")] }, b: { dependsOn: ["a"], objects: [service("b")] } }, { namespace });
  const refused = jsonOf<ProjectPlan>(await cli("apply", "--yes", "--json"), 1);
  expect(refusals(refused)).toEqual(["claim-taken b", "denied b"]);
  expect(refused.stacks.map(({ changes }) => changes[0]?.verified)).toEqual([true, false]);
  expect(await kubectl(["get", "services", "-oname"], { namespace })).toBe("");

  write({ a: { objects: [service("a")] }, b: { objects: [service("b")] } }, { namespace });
  expect(refusals(jsonOf(await cli("plan", "--json"), 1))).toEqual([
    "claim-taken a",
    "denied a",
    "claim-taken b",
    "denied b",
  ]);
});

test("room that another stack's Pod or Job may give back by itself is in doubt, and not refused", async () => {
  const namespace = await freshNamespace();
  const { write, cli } = projectFolder();
  await kubectl(["create", "quota", "limits", "--hard=pods=1,count/jobs.batch=1"], { namespace });
  await kubectl(["wait", "quota/limits", "--for=jsonpath={.status.used.pods}=0"], { namespace });
  const spec = (restartPolicy: string) => ({ restartPolicy, containers: [{ name: "app", image: "app" }] });
  const objects = (name: string, ends: boolean) => [
    object("v1", "Pod", name, { spec: spec(ends ? "Never" : "Always") }),
    object("batch/v1", "Job", name, {
      spec: { template: { spec: spec("Never") }, ...(ends && { ttlSecondsAfterFinished: 0 }) },
    }),
  ];
  const project = (ends: boolean) =>
    write({ a: { objects: objects("a", ends) }, b: { dependsOn: ["a"], objects: objects("b", false) } }, { namespace });

  project(true);
  const doubted = { verified: false, unverified: expect.stringContaining("may take its room") };
  expect(jsonOf<ProjectPlan>(await cli("plan", "--json")).stacks[1]?.changes).toMatchObject([doubted, doubted]);
  project(false);
  expect(problemsIn(jsonOf(await cli("plan", "--json"), 1))).toMatchObject([{ code: "denied" }, { code: "denied" }]);
});

test("a workload's pods are judged by the rules that an earlier stack leaves", async () => {
  const namespace = await freshNamespace();
  const { write, cli } = projectFolder();
  const limits = (cpu: string) =>
    object("v1", "LimitRange", "limits", { spec: { limits: [{ type: "Container", max: { cpu } }] } });
  function job(cpu: string) {
    const containers = [{ name: "app", image: "app", resources: { limits: { cpu } } }];
    return object("batch/v1", "Job", "once", { spec: { template: { spec: { restartPolicy: "Never", containers } } } });
  }
  const project = (most: string, wanted: string) =>
    write({ base: { objects: [limits(most)] }, app: { dependsOn: ["base"], objects: [job(wanted)] } }, { namespace });
  project("1", "1");
  jsonOf(await cli("apply", "--yes", "--no-wait", "--json"));

  project("1", "2");
  expect(codesOf(jsonOf(await cli("plan", "--json"), 1))).toEqual(["pods-refused"]);
  project("2", "2");
  const applied = jsonOf<Applied>(await cli("apply", "--yes", "--no-wait", "--json"));
  expect(pendingIn(applied)).toContainEqual(expect.stringContaining("app: Job/once replace"));
});

test("charts see the kinds of earlier stacks, take variables, and may share a CRD", async () => {
  const namespace = await freshNamespace();
  const group = `${namespace}.example.com`;
  const { crd, widget } = widgets(group);
  const shared = JSON.stringify(widgets(`shared.${group}`).crd);
  const cwd = folderWith({
    "crd.yaml": JSON.stringify(crd),
    "chart/Chart.yaml": chartYaml("chart"),
    "chart/crds/shared.yaml": shared,
    "chart/templates/all.yaml": `${JSON.stringify(configMap("{{ .Release.Name }}", { shout: "{{ .Values.word | upper }}" }))}
{{- if .Capabilities.APIVersions.Has "${group}/v1" }}\n---\n${JSON.stringify(widget("{{ .Release.Name }}"))}\n{{- end }}`,
    "values.yaml": "word: ${vars.word}",
    "leadline.yaml": `namespace: ${namespace}
variables: { word: hello }
stacks:
  base: { sources: [crd.yaml] }
  one: { dependsOn: [base], sources: [chart], values: values.yaml }
  two: { dependsOn: [base], sources: [chart], set: { word: "\${vars.word} again" } }`,
  });
  const env = { PATH: [dirname(await tool("helm")), process.env.PATH].join(delimiter) };
  const cli = (...args: string[]) => leadline([...args, "--json"], { cwd, env, kubeconfig: sharedKubeconfig() });
  expect(pendingIn(jsonOf(await cli("apply", "--yes")))).toContain("one: Widget/one create");
  expect(await get(namespace, "configmap/one", ".data.shout")).toBe("HELLO");
  expect(await get(namespace, "configmap/two", ".data.shout")).toBe("HELLO AGAIN");
  expect(pendingIn(jsonOf(await cli("plan")))).toEqual([]);
});

test("a chart that moves to another stack is neither uninstalled nor installed", async () => {
  const namespace = await freshNamespace();
  const hook = (event: string) => configMap(event, {}, { annotations: { "helm.sh/hook": event } });
  const cwd = folderWith({
    "chart/Chart.yaml": chartYaml("chart"),
    "chart/templates/all.yaml": stream(configMap("app"), hook("pre-install"), hook("pre-delete")),
    "a.yaml": stream(configMap("a")),
    "b.yaml": stream(configMap("b")),
  });
  const env = { PATH: [dirname(await tool("helm")), process.env.PATH].join(delimiter) };
  async function applyWithChartIn(holder: string): Promise<Applied> {
    const stackOf = (name: string) => ({
      sources: [`${name}.yaml`, ...(name === holder ? [{ chart: "chart", release: "app" }] : [])],
    });
    writeFileSync(
      join(cwd, "leadline.yaml"),
      JSON.stringify({ namespace, stacks: { a: stackOf("a"), b: stackOf("b") } }),
    );
    return jsonOf(await leadline(["apply", "--yes", "--json"], { cwd, env, kubeconfig: sharedKubeconfig() }));
  }
  const eventsOf = ({ stacks }: Applied) => stacks.flatMap(({ hooks = [] }) => hooks.map(({ event }) => event));
  expect(eventsOf(await applyWithChartIn("a"))).toEqual(["pre-install"]);
  const moved = await applyWithChartIn("b");
  expect(pendingIn(moved)).toEqual(["a: ConfigMap/app forget", "b: ConfigMap/app unchanged"]);
  expect(eventsOf(moved)).toEqual([]);
});

test("a stack spares what another declares, through whichever context and in whichever way", async () => {
  const namespace = await freshNamespace();
  const { crd } = widgets(`${namespace}.example.com`);
  const { cwd, write } = projectFolder();
  const kubeconfig = kubeconfigWith({});
  const config = (...args: string[]) => kubectl(["config", ...args], { kubeconfig });
  const { cluster, user } = JSON.parse(await config("view", "--minify", "-o", "json")).contexts[0].context;
  await config("set-context", "alias", `--cluster=${cluster}`, `--user=${user}`);
  await config("set-cluster", "far", "--server=https://127.0.0.1:1");
  await config("set-context", "far", "--cluster=far", `--user=${user}`);
  const env = { PATH: [dirname(await tool("helm")), process.env.PATH].join(delimiter) };
  const cli = (...args: string[]) => leadline([...args, "--stack", "a", "--json"], { cwd, env, kubeconfig });
  write({ a: { objects: [configMap("a"), configMap("moved"), crd] } }, { namespace });
  jsonOf(await cli("apply", "--yes"));

  const chart = folderWith({
    "Chart.yaml": chartYaml("chart"),
    "crds/widgets.yaml": stream(crd),
    "templates/all.yaml": stream(configMap("moved")),
  });
  for (const [ofA, ofB, flags, action] of [
    [undefined, "alias", [], "forget"],
    ["elsewhere", "elsewhere", ["--context", "alias"], "forget"],
    [undefined, "far", [], "delete"],
  ] as const) {
    write({ a: { objects: [configMap("a")], context: ofA }, b: { sources: [chart], context: ofB } }, { namespace });
    const actions = jsonOf<Plan>(await cli("plan", ...flags)).changes.map(({ action }) => action);
    expect(actions.sort()).toEqual([action, action, "unchanged"]);
  }
});

test("each stack's objects are read with the rights of its own context", async () => {
  const { cwd, write } = projectFolder();
  const kubeconfig = kubeconfigWith({});
  const view = async (kubeconfig: string) =>
    JSON.parse(await kubectl(["config", "view", "--minify", "--raw", "-o", "json"], { kubeconfig }));
  const { cluster } = (await view(kubeconfig)).contexts[0].context;
  const stacks: Parameters<typeof write>[0] = {};
  for (const name of ["a", "b"]) {
    const namespace = await freshNamespace();
    const limited = await limitedKubeconfig({
      namespace,
      rules: [
        {
          apiGroups: ["", "coordination.k8s.io"],
          resources: ["secrets", "configmaps", "leases"],
          verbs: ["get", "list", "watch", "create", "update", "patch", "delete"],
        },
      ],
    });
    const { token } = (await view(limited)).users[0].user;
    await kubectl(["config", "set-credentials", name, `--token=${token}`], { kubeconfig });
    await kubectl(["config", "set-context", name, `--cluster=${cluster}`, `--user=${name}`], { kubeconfig });
    stacks[name] = { objects: [configMap(name)], context: name, namespace };
  }
  write(stacks);
  jsonOf(await leadline(["apply", "--yes", "--json"], { cwd, kubeconfig }));
  expect(pendingIn(jsonOf(await leadline(["plan", "--json"], { cwd, kubeconfig })))).toEqual([]);
});

test("an apply says once that Helm's release remains, after the plan", async () => {
  const namespace = await freshNamespace();
  const helm = await tool("helm");
  const { cli, write } = projectFolder({ PATH: [dirname(helm), process.env.PATH].join(delimiter) });
  const chart = folderWith({ "Chart.yaml": chartYaml("web"), "templates/all.yaml": stream(configMap("web")) });
  await must(helm, ["install", "web", chart, "--namespace", namespace, "--kubeconfig", sharedKubeconfig()]);
  write({ web: { sources: [chart] }, other: { objects: [configMap("other")] } }, { namespace });
  const { stdout, stderr } = await cli("apply", "--yes", "--adopt");
  expect((stdout + stderr).match(/is still there/g)).toHaveLength(1);
  expect(stdout).toMatch(/^Helm's release .* is still there/m);
});

test("destroying a renamed stack spares its chart, before the new one is applied and after", async () => {
  const namespace = await freshNamespace();
  const hook = (event: string) => configMap(event, {}, { annotations: { "helm.sh/hook": event } });
  const chart = folderWith({
    "Chart.yaml": chartYaml("chart"),
    "templates/all.yaml": stream(configMap("app"), hook("pre-install"), hook("pre-delete")),
  });
  const { write, cli } = projectFolder({ PATH: [dirname(await tool("helm")), process.env.PATH].join(delimiter) });
  const named = (name: string) =>
    write({ [name]: { sources: [{ chart, release: "app" }] } }, { namespace, project: namespace });
  async function destroyed(name: string, ...flags: string[]) {
    const made = jsonOf<Plan>(await cli("destroy", "--stack", name, "-n", namespace, "--yes", "--json", ...flags));
    return [...made.changes.map(({ name, action }) => `${name} ${action}`).sort(), ...(made.hooks ?? [])];
  }
  named("first");
  jsonOf(await cli("apply", "--yes", "--json"));
  named("second");
  jsonOf(await cli("apply", "--yes", "--json"));
  expect(await destroyed("first")).toEqual(["app forget", "pre-install forget"]);
  named("third");
  expect(await destroyed("second")).toEqual(["app forget"]);
});

test("a secret value stays masked when its object moves to another stack, which has other values", async () => {
  const namespace = await freshNamespace();
  const sops = await sopsWithKey();
  const { cwd, write, cli } = projectFolder(sops.env);
  const encrypted = await sops.encrypt(stream(configMap("moved", { old: "hunter2-canary" })), { only: "^data$" });
  writeFileSync(join(cwd, "moved.yaml"), encrypted);
  write({ a: { sources: ["moved.yaml"] }, b: { objects: [configMap("b")] } }, { namespace });
  jsonOf(await cli("apply", "--yes", "--json"));

  write({ a: { objects: [configMap("a")] }, b: { objects: [configMap("moved", { next: "1" })] } }, { namespace });
  jsonOf(await cli("snapshot", "--out", "cluster.json", "--json"));
  expect(readFileSync(join(cwd, "cluster.json"), "utf8")).not.toContain("hunter2");
  const fieldsOfMoved = async () =>
    jsonOf<Plan>(await cli("plan", "--stack", "b", "--json")).changes.find(({ name }) => name === "moved")?.fields;
  const masked = expect.objectContaining({ path: "data.old", before: "(secret)" });
  expect(await fieldsOfMoved()).toContainEqual(masked);
  jsonOf(await cli("apply", "--stack", "a", "--yes", "--json"));
  expect(await fieldsOfMoved()).toContainEqual(masked);
});

test("a saved plan is applied with the apply's flags, and drift does not pass for lack of --env", async () => {
  const namespace = await freshNamespace();
  const { write, cli } = projectFolder();
  write(
    { a: { objects: [configMap("a")] }, b: { objects: [deployment("never-ready")] } },
    { environments: { prod: { namespace } } },
  );
  jsonOf(await cli("plan", "--env", "prod", "--out", "all.plan", "--json"));
  jsonOf(await cli("apply", "--plan", "all.plan", "--no-wait", "--message", "Hello", "--json"));
  expect((await cli("history", "--stack", "b", "--env", "prod")).stdout).toContain("Hello");
  expect(jsonOf(await cli("drift", "--json"), 1).problems).toMatchObject([{ code: "no-environment" }]);
});

test("what a destroy or a saved plan warns of is in its own stack's plan, once", async () => {
  const { write, cli } = projectFolder();
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "b" }, stringData: { key: "correct horse" } };
  write({ a: { objects: [configMap("a")] }, b: { objects: [secret] } }, { namespace: await freshNamespace() });
  const warned = async (...args: string[]) =>
    jsonOf<ProjectPlan>(await cli(...args, "--json")).stacks.map(({ warnings }) => warnings.map(({ code }) => code));
  expect(await warned("plan", "--out", "all.plan")).toEqual([[], ["secrets-unchecked"]]);
  expect(await warned("destroy", "--yes")).toEqual([["unknown-stack"], ["unknown-stack"]]);
});

test("small stacks share a connection, discovery and lists, and --image and --target need match in only one", async () => {
  const namespace = await freshNamespace();
  const { write, cli, cwd } = projectFolder();
  const stackOf = (index: number) => ({
    objects: [...[1, 2, 3].map((n) => configMap(`c${index}-${n}`)), ...(index === 0 ? [deployment("web")] : [])],
  });
  write(Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`s${index}`, stackOf(index)])), { namespace });
  const applied = await cli("apply", "--yes", "--no-wait", "--json");
  expect(statusesOf(jsonOf(applied))).toHaveLength(12);
  expect(applied.stderr).not.toContain("Warning");

  const proxy = await startFaultProxy(sharedKubeconfig());
  try {
    jsonOf(await leadline(["plan", "--json", "--detailed-exitcode"], { cwd, kubeconfig: proxy.kubeconfig }));
    const paths = proxy.requests.map(({ path }) => path);
    expect(proxy.connections).toBe(1);
    expect(paths.filter((path) => path === "/apis")).toHaveLength(1);
    expect(paths.filter((path) => /configmaps(\/c|$)/.test(path))).toHaveLength(1);
  } finally {
    await proxy.stop();
  }

  const narrowed = await cli("plan", "--json", "--image", "shop=shop:2", "--target", "Deployment/web");
  expect(pendingIn(jsonOf(narrowed))).toEqual(["s0: Deployment/web update"]);
  const misspelt = jsonOf(await cli("plan", "--json", "--target", "Deployment/wbe"), 1);
  expect(codesOf(misspelt)).toEqual(["unknown-object"]);
  expect(misspelt.problems[0]?.message).toMatch(/^The project has no Deployment\/wbe/);
  expect(jsonOf(await cli("plan", "--json", "--image", "shpo=shop:2"), 1).problems[0]?.code).toBe("image-not-found");
});

test("the library takes one stack of a project, and says when the sources replace the project's", async () => {
  const [namespace, kubeconfig] = [await freshNamespace(), sharedKubeconfig()];
  const { write, cwd } = projectFolder();
  write(
    { a: { objects: [configMap("a")] }, b: { objects: [configMap("b")] } },
    { environments: { dev: { namespace } } },
  );
  expect(await refusal(() => plan({ cwd, kubeconfig, env: "dev" }))).toMatchObject([{ code: "no-stack" }]);
  expect(await refusal(() => plan({ cwd, kubeconfig, stack: "a" }))).toMatchObject([{ code: "no-environment" }]);

  const options = { cwd, kubeconfig, env: "dev", stack: "a" };
  await plan({ ...options, out: "a.plan" });
  expect(await apply({ cwd, kubeconfig, plan: "a.plan" })).toMatchObject({
    revision: 1,
    plan: { stack: "a", namespace },
  });

  writeFileSync(join(cwd, "other.yaml"), JSON.stringify(configMap("other")));
  const replaced = await plan({ ...options, sources: ["other.yaml"] });
  expect(actionsOf(replaced)).toEqual({ "ConfigMap/other": "create", "ConfigMap/a": "delete" });
  expect(replaced.warnings).toMatchObject([{ code: "sources-replaced", message: expect.stringContaining("a.yaml") }]);
  expect((await plan({ ...options, sources: ["./a.yaml"] })).warnings).toEqual([]);
});

test("diff compares every stack with an older copy of the project", async () => {
  const { write, cli, cwd } = projectFolder();
  const { crd, widget } = widgets("example.com");
  const variables = { host: { stack: "db", output: "host" } };
  const app = { namespace: "app", dependsOn: ["base", "db"], variables };
  const [db, url] = [{ program: DATABASE }, configMap("url", { host: "${vars.host}" })];
  const moved = configMap("moved", {}, { namespace: "app" });
  write({
    base: { objects: [crd, moved] },
    db,
    app: { ...app, objects: [widget("w"), url] },
    gone: { objects: [configMap("gone")] },
  });
  const old = scratchFolder();
  cpSync(cwd, old, { recursive: true });
  write({ base: { objects: [crd] }, db, app: { ...app, objects: [widget("w", { size: 2 }), url, moved] } });

  const compared = jsonOf<ProjectPlan>(await cli("diff", old, "--json"));
  expect(pendingIn(compared)).toEqual(["base: ConfigMap/moved forget", "app: Widget/w update"]);
  expect(compared.warnings).toMatchObject([{ code: "stack-left", message: expect.stringContaining("gone") }]);
});

test("a hook is judged by what an earlier stack leaves, and a later stack by what a hook leaves", async () => {
  const namespace = await freshNamespace();
  const limits = (storage: string) =>
    object("v1", "LimitRange", "limits", { spec: { limits: [{ type: "PersistentVolumeClaim", max: { storage } }] } });
  const asHook = (kind: string, name: string, spec: object) => ({
    apiVersion: "v1",
    kind,
    metadata: { name, annotations: { "helm.sh/hook": "post-install" } },
    spec,
  });
  const ports = { type: "NodePort", ports: [{ port: 80, nodePort: 30048 }] };
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "5Gi" } } };
  await kubectl(["create", "-f", "-"], { namespace, stdin: stream(limits("1Gi")) });
  const cwd = folderWith({
    "base.yaml": stream(limits("10Gi")),
    "chart/Chart.yaml": chartYaml("chart"),
    "chart/templates/claim.yaml": JSON.stringify(asHook("PersistentVolumeClaim", "scratch", claim), null, 1),
    "chart/templates/service.yaml": JSON.stringify(asHook("Service", "hook", ports), null, 1),
    "web.yaml": stream(object("v1", "Service", "web", { spec: ports })),
    "leadline.yaml": JSON.stringify({
      namespace,
      stacks: {
        base: { sources: ["base.yaml"] },
        app: { sources: ["chart"], dependsOn: ["base"] },
        web: { sources: ["web.yaml"], dependsOn: ["app"] },
      },
    }),
  });
  const env = { PATH: [dirname(await tool("helm")), process.env.PATH].join(delimiter) };
  const args = ["plan", "--json", "--adopt", "--force-conflicts"];
  const made = jsonOf<ProjectPlan>(await leadline(args, { cwd, env, kubeconfig: sharedKubeconfig() }), 1);
  expect(problemsIn(made)).toMatchObject([{ code: "claim-taken", object: { name: "web" } }]);
  expect(made.stacks[1]?.hooks).toMatchObject([
    { name: "hook", verified: true },
    { name: "scratch", verified: false, unverified: expect.stringContaining("in the stack base") },
  ]);
});
