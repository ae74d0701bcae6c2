import { delimiter, dirname, join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { tool } from "../support/tools.ts";
import { load, problemOf, program, project } from "./support.ts";

const APP = `apiVersion: v1
kind: Service
metadata: { name: web }
spec: { ports: [{ port: 80 }] }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: a, labels: &same { tier: web }, annotations: *same }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: b }
`;
const add = (name: string, options = "{}"): string =>
  `s.add({ apiVersion: "v1", kind: "Secret", metadata: { name: "${name}" } }, ${options})`;
const withApp = (body: string): string =>
  project({ "k8s/app.yaml": APP, "stack.ts": program(`const app = await s.include("k8s");\n${body}`) });

afterEach(() => void vi.unstubAllEnvs());

test("included objects keep their own lines and their place in the order, awaited or not", async () => {
  const folder = project({ "k8s/app.yaml": APP, "stack.ts": program(`s.include("./k8s/app.yaml"); ${add("last")};`) });
  const { objects } = await load(folder);
  expect(objects.map(({ manifest }) => manifest.metadata.name)).toEqual(["web", "a", "b", "last"]);
  expect(objects[1]?.origin).toMatchObject({ file: join(folder, "k8s", "app.yaml"), line: 6 });
});

test("patches add up, and may hold references", async () => {
  const { objects } = await load(
    withApp(`const web = app.get({ kind: "Service" });
      app.patch({ name: "a" }, (it) => { it.data = { ip: web.out.spec.clusterIP }; })
         .patch({ name: "a" }, (it) => (it.metadata.labels.team = "shop"))
         .drop({ kind: "ConfigMap", name: "b" });`),
  );
  expect(objects.map(({ manifest }) => manifest.metadata)).toEqual([
    { name: "web" },
    { name: "a", labels: { tier: "web", team: "shop" }, annotations: { tier: "web" } },
  ]);
  expect(objects[1]?.inputs?.map(({ path }) => path)).toEqual([["data", "ip"]]);
  expect(objects[1]?.inputs?.[0]?.value.sources[0]?.from).toBe(objects[0]);
});

test("a patch may rename an object after its own old name", async () => {
  const rename =
    'app.patch({ name: "a" }, (it) => { it.metadata.name = text`${app.get({ name: "a" }).out.metadata.name}-2`; });';
  const { objects } = await load(withApp(rename));
  expect([objects[1]?.manifest.metadata.name, objects[1]?.after]).toEqual(["a-2", undefined]);
});

test("an include can wait, be waited for, and go to another cluster", async () => {
  const body = `const first = ${add("first")};
    const app = await s.cluster("edge", { context: "edge" }).include(new URL("k8s", import.meta.url), { after: [first] });
    ${add("last", "{ after: [app] }")};`;
  const { objects } = await load(project({ "k8s/app.yaml": APP, "stack.ts": program(body) }));
  expect(objects.map(({ cluster }) => cluster)).toEqual([undefined, "edge", "edge", "edge", undefined]);
  expect(objects[2]?.after).toEqual([objects[0]]);
  expect(objects[4]?.after).toEqual(objects.slice(1, 4));
});

test.each([
  ['app.drop({ kind: "ConfigMap", name: "c" });', "no-match", "It holds ConfigMap a, ConfigMap b."],
  ["app.drop({ name: undefined });", "no-match", "Nothing in k8s matches"],
  ['app.get({ kind: "ConfigMap" });', "ambiguous-match", "ConfigMap a, ConfigMap b"],
  ['app.drop({ metadata: { name: "a" } });', "invalid-program", 'cannot have "metadata"'],
  ["app.patch({}, (it) => ({ ...it, data: {} }));", "invalid-program", "in place"],
  ["app.patch({}, async () => {});", "invalid-program", "cannot be async"],
  ["app.patch({}, (it) => { it.status.a = 1; });", "program-error", "TypeError"],
  ['s.output("a", app.get({ name: "a" }).out.data); app.drop({ name: "a" });', "unknown-referent", "ConfigMap a"],
  ['await s.include("./other.ts");', "invalid-program", "Import it"],
  [
    'await s.include("c", { helm: { values: { a: app.get({ name: "a" }).out.metadata.uid } } });',
    "reference-not-allowed",
    "patch",
  ],
  ['await s.include("c", { helm: { values: ["a.yaml"] } });', "invalid-program", "valuesFiles"],
])("%s is refused", async (body, code, words) => {
  const folder = withApp(body);
  expect(await problemOf(load(folder))).toEqual({
    code,
    source: `${join(folder, "stack.ts")}:4`,
    message: expect.stringContaining(words),
  });
});

test.each([
  'await s.include("./absent.yaml");',
  's.include("./absent.yaml");',
  'await s.include("./absent.yaml").catch(() => {});',
])("%s fails the program, and says where it was included", async (body) => {
  const { code, source, message } = await problemOf(load(project({ "stack.ts": program(body) })));
  expect(code).toBe("source-not-found");
  expect(`${source} ${message}`).toMatch(/absent\.yaml.*stack\.ts:3/);
});

test("a chart is rendered with the program's values, release and namespace", async () => {
  vi.stubEnv("PATH", dirname(await tool("helm")) + delimiter + process.env.PATH);
  const folder = project({
    "chart/Chart.yaml": "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
    "chart/values.yaml": "a: chart\nb: chart\nc: chart\n",
    "chart/templates/map.yaml": `apiVersion: v1
kind: ConfigMap
metadata: { name: {{ .Release.Name }} }
data: { all: "{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ .Release.Namespace }}" }`,
    "values.yaml": "b: file\nc: file\n",
    "stack.ts": program(`await s.include("chart");
      await s.include("chart", { helm: { release: "two", namespace: "away", valuesFiles: ["values.yaml"], values: { c: "inline" } } });`),
  });
  expect((await load(folder)).objects.map(({ manifest }) => [manifest.metadata, manifest.data])).toMatchObject([
    [{ name: "test" }, { all: "chart chart chart home" }],
    [{ name: "two", namespace: "away" }, { all: "chart file inline away" }],
  ]);
});

test("a Kustomize folder is built", async () => {
  vi.stubEnv("PATH", dirname(await tool("kubectl")) + delimiter + process.env.PATH);
  const folder = withApp('app.drop({ kind: "ConfigMap" });');
  project({ "k8s/kustomization.yaml": "namePrefix: dev-\nresources: [app.yaml]\n" }, folder);
  expect((await load(folder)).objects.map(({ manifest }) => manifest.metadata.name)).toEqual(["dev-web"]);
});
