import { join } from "node:path";
import { expect, test } from "vitest";
import { loadProject } from "../../src/source/project.ts";
import { folderWith, refusal } from "./support.ts";

const PROJECT = `stack: shop
namespace: shop
sources:
  - k8s
  - chart: bitnami/redis
    version: 20.x
  - chart: podinfo
    repo: https://example.com/charts
    values: values.yaml
    set: {replicas: 2, tag: "1.10", hosts: "a,b", old: null}
environments:
  dev:
  prod:
    context: prod
    cluster: abc
    sources: [overlays/prod, {chart: ./chart, set: [a=b]}]
`;

test("there is no project without a file, unless one is asked for", async () => {
  const cwd = folderWith({});
  expect(await loadProject({ cwd })).toBeUndefined();
  expect(await refusal(() => loadProject({ cwd, env: "prod" }))).toMatchObject([{ code: "no-project" }]);
  expect(await refusal(() => loadProject({ cwd, file: "x.yaml" }))).toMatchObject([{ code: "source-not-found" }]);
});

test("paths start from the file's folder, and references stay as they are", async () => {
  const file = join("deploy", "leadline.yaml");
  expect(await loadProject({ cwd: folderWith({ [file]: PROJECT }), file, env: "dev" })).toEqual({
    file,
    stack: "shop",
    namespace: "shop",
    sources: [
      { source: join("deploy", "k8s") },
      { source: "bitnami/redis", helm: { version: "20.x" } },
      {
        source: "podinfo",
        helm: {
          repo: "https://example.com/charts",
          values: [join("deploy", "values.yaml")],
          set: ["replicas=2", "old=null"],
          setString: ["tag=1.10", "hosts=a\\,b"],
        },
      },
    ],
  });
});

test("an environment replaces the keys that it gives", async () => {
  const cwd = folderWith({ "leadline.yaml": Buffer.from(`\ufeff${PROJECT}`, "utf16le"), "overlays/prod/a.yaml": "" });
  expect(await loadProject({ cwd, env: "prod" })).toEqual({
    file: "leadline.yaml",
    stack: "shop",
    namespace: "shop",
    context: "prod",
    cluster: "abc",
    sources: [{ source: join("overlays", "prod") }, { source: "chart", helm: { set: ["a=b"] } }],
  });
});

test.each([
  ["prdo", 'Did you mean "prod"?'],
  ["constructor", "Use one of dev, prod."],
])("the environment %s is refused", async (env, advice) => {
  expect(await refusal(() => loadProject({ cwd: folderWith({ "leadline.yaml": PROJECT }), env }))).toMatchObject([
    { code: "unknown-environment", source: "leadline.yaml:11", message: expect.stringContaining(advice) },
  ]);
});

test.each([
  ["stack: a\nnamepsace: b", 2, 'namepsace is not a known key. Did you mean "namespace"?'],
  ["envs: {}", 1, 'Did you mean "environments"?'],
  ["name: a", 1, 'Did you mean "stack"?'],
  ["colour: a", 1, "Use one of project, stack, stacks, namespace, "],
  ["environments:\n  prod:\n    clustr: a", 3, 'environments.prod.clustr is not a known key. Did you mean "cluster"?'],
  ["environments: [prod]", 1, "environments must be a mapping of names"],
  ["environments:\n  prod: a", 2, "environments.prod must be a mapping"],
  ["sources: k8s", 1, "sources must be a list"],
  ["sources:\n  - 1", 2, "sources[0] must be a path, or a mapping with a chart, a path or a command."],
  ["sources:\n  - a\n  - values: [a]", 3, "sources[1].chart is missing"],
  ["sources:\n  - chart: a\n    value: b", 3, 'Did you mean "values"?'],
  ["sources:\n  - chart: a\n    version: 1.10", 3, "sources[0].version must be text"],
  ["sources:\n  - chart: a\n    set:\n      tag: 1.10", 4, "sources[0].set.tag has a fraction"],
  ["sources:\n  - chart: a\n    set:\n      image: {tag: a}", 4, "Write nested keys as a.b.c"],
  ["sources:\n  - chart: a\n    set:\n      - hunter2", 4, "sources[0].set[0] must be of the form key=value."],
  ["context: ''", 1, "context is empty"],
  ["namespace:", 1, "namespace is empty"],
  ["- a", 1, "A project file must be a mapping"],
  ["stack: a\n---\nstack: b", 3, "one YAML document"],
])("%j is refused", async (text, line, words) => {
  expect(await refusal(() => loadProject({ cwd: folderWith({ "leadline.yaml": text }) }))).toMatchObject([
    { code: "invalid-project", source: `leadline.yaml:${line}`, message: expect.stringContaining(words) },
  ]);
});
