import { delimiter, dirname } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { dig, type JsonObject, textAt } from "../../src/object/json.ts";
import { resolveConfig } from "../../src/operations/config.ts";
import { declare } from "../../src/operations/declaration.ts";
import { render } from "../../src/operations/render.ts";
import { readManifests } from "../../src/source/manifests.ts";
import { toYaml } from "../../src/source/yaml-writer.ts";
import { must } from "../support/run.ts";
import { tool } from "../support/tools.ts";
import { chartYaml, configMap, folderWith, namesOf, RELEASE, refusal } from "./support.ts";

let kustomize: string;
beforeAll(async () => {
  kustomize = await tool("kustomize");
  process.env.PATH = [dirname(kustomize), dirname(await tool("helm")), process.env.PATH].join(delimiter);
});

const OBJECTS = `apiVersion: apps/v1
kind: Deployment
metadata: { name: web, labels: { tier: front } }
spec:
  template:
    spec:
      containers:
        - name: app
          image: web:1
          env: [{ name: A, value: "on" }, { name: B, value: "0755" }]
          envFrom: [{ configMapRef: { name: settings } }]
        - { name: proxy, image: proxy:1 }
---
apiVersion: v1
kind: Service
metadata: { name: web, namespace: edge, annotations: { a: b } }
spec: { ports: [{ port: 80, targetPort: http }] }
---
${configMap("settings", "data: { mode: live }\n")}---
apiVersion: example.com/v1
kind: Widget
metadata: { name: w }
spec: { size: 9007199254740993, parts: [{ name: a }] }
`;

const merge = (kind: string, name: string, rest: JsonObject, apiVersion = "v1"): string =>
  toYaml({ apiVersion, kind, metadata: { name }, ...rest });
const operation = (op: string, path: string, value?: unknown): string => toYaml([{ op, path, value }]);
const pods = (spec: JsonObject): string => merge("Deployment", "web", { spec: { template: { spec } } }, "apps/v1");
const project = (files: Record<string, string>, ...sources: unknown[]): string =>
  folderWith({ ...files, "leadline.yaml": toYaml({ stack: "web", sources }) });
const declared = async (cwd: string) => (await declare(await resolveConfig({ cwd, sources: [] }), {}, RELEASE)).objects;

describe("patches give what Kustomize gives", () => {
  test.each<[string, object[]]>([
    ["a merge by list keys", [{ patch: pods({ containers: [{ name: "app", env: [{ name: "C", value: "3" }] }] }) }]],
    ["a deleted list entry", [{ patch: pods({ containers: [{ name: "proxy", $patch: "delete" }] }) }]],
    [
      "a custom resource's list",
      [{ patch: merge("Widget", "w", { spec: { parts: [{ name: "b" }] } }, "example.com/v1") }],
    ],
    [
      "a number in place of text",
      [
        {
          target: { kind: "Service" },
          patch: merge("Any", "any", { spec: { ports: [{ port: 80, targetPort: 8080 }] } }),
        },
      ],
    ],
    [
      "selectors, after an earlier patch",
      [
        { target: { name: "set.*" }, patch: operation("add", "/metadata/labels", { tier: "back" }) },
        {
          target: { labelSelector: "tier in (front,back)" },
          patch: operation("add", "/metadata/annotations", { x: "y" }),
        },
      ],
    ],
    [
      "a patched object that is then deleted",
      [
        { target: { kind: "ConfigMap" }, patch: operation("remove", "/data") },
        { target: { kind: "ConfigMap" }, patch: merge("ConfigMap", "any", { $patch: "delete" }) },
      ],
    ],
    [
      "a new name, which references follow",
      [{ target: { kind: "ConfigMap" }, patch: operation("replace", "/metadata/name", "new") }],
    ],
    [
      "a whole object replaced",
      [
        {
          target: { kind: "ConfigMap" },
          patch: merge("ConfigMap", "settings", { $patch: "replace", data: { a: "b" } }),
        },
      ],
    ],
    ["a file of two patches", [{ path: "patch.yaml" }]],
  ])("%s", async (_, patches) => {
    const files = {
      "all.yaml": OBJECTS,
      "patch.yaml": `${pods({ hostname: "a" })}---\n${merge("ConfigMap", "settings", { data: { mode: null } })}`,
      "kustomization.yaml": toYaml({ resources: ["all.yaml"], patches, sortOptions: { order: "fifo" } }),
    };
    const cwd = project(files, { path: "all.yaml", patches });
    const expected = readManifests(await must(kustomize, ["build", cwd]), "");
    expect((await declared(cwd)).map(({ manifest }) => manifest)).toEqual(expected.map(({ manifest }) => manifest));
  });
});

test("a patch that does not fit is refused without quoting it", async () => {
  const patches = [{ patch: merge("ConfigMap", "settings", { data: "hunter2" }) }];
  const [problem] = await refusal(() => declared(project({ "all.yaml": OBJECTS }, { path: "all.yaml", patches })));
  expect(problem?.message).toMatch(/expected MappingNode but got ScalarNode$/);
});

test("a patched object keeps its file and line", async () => {
  const patches = [{ target: { kind: "ConfigMap" }, patch: operation("replace", "/metadata/name", "new") }];
  const objects = await declared(project({ "k8s/all.yaml": OBJECTS }, "k8s", { path: "k8s/all.yaml", patches }));
  expect(namesOf(objects)).toEqual(["web", "web", "new", "w"]);
  expect(objects[2]?.origin).toMatchObject({ file: "k8s/all.yaml", line: 19 });
});

test.each<[object, string, string]>([
  [
    { target: { kind: "Service", name: "api" }, patch: operation("remove", "/spec") },
    "patch-unmatched",
    "v1 Service edge/web",
  ],
  [{ target: { kind: "Job" }, patch: operation("remove", "/spec") }, "patch-unmatched", "Deployment, Service"],
  [{ patch: merge("Service", "web", { spec: {} }) }, "patch-unmatched", "name and namespace"],
  [{ target: { kind: "Service" }, patch: operation("remove", "/spec/none") }, "patch-failed", "/spec/none"],
  [{ patch: operation("remove", "/spec") }, "invalid-patch", "Give this patch a target"],
  [{ patch: "patch.yaml" }, "invalid-patch", "use path"],
  [{ patch: "a: [" }, "invalid-patch", "of the patch"],
  [{ target: { kind: "Service" } }, "invalid-project", "either patch or path"],
  [{ target: { knid: "Service" }, path: "p" }, "invalid-project", "kind"],
])("a wrong patch is refused at its line: %j", async (wrong, code, words) => {
  const lines = [{ patch: pods({ hostname: "a" }) }, wrong].map((patch) => `      - ${JSON.stringify(patch)}\n`);
  const file = `stack: web\nsources:\n  - path: all.yaml\n    patches:\n${lines.join("")}`;
  expect(await refusal(() => declared(folderWith({ "all.yaml": OBJECTS, "leadline.yaml": file })))).toEqual([
    { code, message: expect.stringContaining(words), source: "leadline.yaml:6" },
  ]);
});

const CHART = {
  "app/Chart.yaml": chartYaml("app"),
  "app/crds/crd.yaml":
    "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: { name: a.b.c }\n",
  "app/templates/a.yaml": configMap("one", 'data: { ns: {{ .Release.Namespace }}, id: "{{ randAlpha 9 }}" }\n'),
  "app/templates/hook.yaml": configMap("one", "  annotations: { helm.sh/hook: pre-install }\n"),
};

test("a chart's patches reach its hooks and its crds/, and can pin a random value", async () => {
  const patches = [
    { target: {}, patch: toYaml({ kind: "Any", metadata: { name: "any", labels: { team: "a" } } }) },
    { patch: merge("ConfigMap", "one", { data: { id: "fixed" } }) },
    {
      target: { annotationSelector: "helm.sh/hook" },
      patch: operation("add", "/metadata/annotations/helm.sh~1hook-weight", "5"),
    },
  ];
  const objects = await declared(project(CHART, { chart: "./app", patches }));
  expect(objects.map(({ manifest }) => manifest.metadata.labels)).toEqual(Array(3).fill({ team: "a" }));
  expect(
    objects.map(({ isSharedCrd, hook, random, origin }) => [origin.file, isSharedCrd, hook?.weight, random]),
  ).toEqual([
    ["app/crds/crd.yaml", true, undefined, undefined],
    ["app/templates/a.yaml", undefined, undefined, undefined],
    ["app/templates/hook.yaml", undefined, 5, undefined],
  ]);
});

test("one chart goes to two namespaces of its own, and its CRD to neither", async () => {
  const cwd = project(CHART, ...["a", "b"].map((namespace) => ({ chart: "./app", namespace })));
  const places = (await declared(cwd))
    .filter(({ hook }) => !hook)
    .map(({ manifest, release }) =>
      [manifest.metadata.namespace, textAt(manifest, "data.ns"), release?.namespace].join(),
    );
  expect(places).toEqual([",,a", "a,a,a", "b,b,b"]);
});

test("a program's secret value stays masked where a patch moves it", async () => {
  const program = `import { secret, stack } from "leadline";
    export default stack("web", (s) => { s.add({ apiVersion: "v1", kind: "Pod", metadata: { name: "p" },
      spec: { containers: [{ name: "app", args: [secret("hunter2")] }] } }); });`;
  const patches = [{ target: { kind: "Pod" }, patch: operation("add", "/spec/containers/0/args/0", "first") }];
  const cwd = project({ "stack.ts": program }, { path: "stack.ts", patches });
  const argsOf = async (showSecrets: boolean) =>
    dig((await render({ cwd, showSecrets }))[0]?.manifest, "spec.containers");
  expect(await argsOf(false)).toEqual([{ name: "app", args: ["first", "(secret)"] }]);
  expect(await argsOf(true)).toEqual([{ name: "app", args: ["first", "hunter2"] }]);
});

test("Kustomize gets its flags", async () => {
  const files = { "one.yaml": configMap("one"), "overlay/kustomization.yaml": "resources: [../one.yaml]\n" };
  const flagged = (...kustomizeFlags: string[]) => declared(project(files, { path: "overlay", kustomizeFlags }));
  expect((await refusal(() => flagged()))[0]?.message).toContain("kustomizeFlags");
  expect((await flagged("--load-restrictor=LoadRestrictionsNone"))[0]?.origin).toEqual({ file: "one.yaml", line: 1 });
  expect((await refusal(() => flagged("-o", "out")))[0]?.code).toBe("invalid-option");
});

test("a command's output is a source, unless the command fails or prints nothing", async () => {
  const running = (script: string) =>
    declared(project({ "one.yaml": configMap("one") }, { command: [process.execPath, "-e", script] }));
  const print = 'process.stdout.write(fs.readFileSync("one.yaml"))';
  expect(namesOf(await running(print))).toEqual(["one"]);
  expect(await refusal(() => running(`${print}; console.error("no luck"); process.exit(3)`))).toMatchObject([
    {
      code: "command-failed",
      message: expect.stringContaining("no luck"),
      source: expect.stringContaining("leadline.yaml:3"),
    },
  ]);
  expect(await refusal(() => running("0"))).toMatchObject([{ code: "empty-input" }]);
});
