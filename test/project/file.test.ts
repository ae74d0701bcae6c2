import { expect, test } from "vitest";
import type { Declared } from "../../src/object/declaration.ts";
import type { JsonObject } from "../../src/object/json.ts";
import { routeRender } from "../../src/operations/project/route.ts";
import { type SelectionOptions, selectStacks } from "../../src/operations/project/select.ts";
import { loadProject } from "../../src/source/project.ts";
import { fillVariables } from "../../src/source/variables.ts";
import { deployment, object, stream } from "../commands/support.ts";
import { folderWith, refusal } from "../source/support.ts";

const projectIn = (text: string, files = {}): string => folderWith({ "leadline.yaml": text, ...files });

const PLATFORM = `namespace: common
stacks:
  app-shop: { dependsOn: [db], labels: { tier: apps, team: shop }, namespace: shop }
  app-blog: { labels: { tier: apps } }
  db: { dependsOn: [debug], context: data }
  debug: { enabled: false, dependsOn: [base] }
  base:
environments:
  dev: { namespace: dev, stacks: { debug: { enabled: true }, app-blog: { enabled: false } } }`;

const select = (options: SelectionOptions) => selectStacks({ cwd: projectIn(PLATFORM), sources: [], ...options });

test.each<[SelectionOptions, string]>([
  [{}, "base db app-shop app-blog"],
  [{ env: "dev" }, "base debug db app-shop"],
  [{ stacks: ["app-blog, db", "base"] }, "base db app-blog"],
  [{ stacks: ["app-*"] }, "app-shop app-blog"],
  [{ selectors: ["tier=apps", "team!=shop"] }, "app-blog"],
  [{ selectors: ["!tier"] }, "base db"],
  [{ stack: "app-shop", withDependencies: true }, "base db app-shop"],
  [{ stack: "debug", sources: undefined }, "debug"],
])("%j chooses %s", async (options, names) => {
  expect((await select(options))?.chosen.map(({ stack }) => stack).join(" ")).toBe(names);
});

test.each<[SelectionOptions, string, string]>([
  [{ stack: "app-shpo" }, "unknown-stack", 'Did you mean "app-shop"?'],
  [{ stack: "debug" }, "stack-disabled", "switched off"],
  [{ selectors: ["tier=none"] }, "no-stack", "tier=none"],
  [{ selectors: ["=a"] }, "invalid-option", "KEY=VALUE"],
  [{ sources: ["k8s"] }, "no-stack", "--stack"],
  [{ context: "test" }, "conflicting-options", "the stack db has its own"],
])("%j is refused", async (options, code, words) => {
  expect(await refusal(() => select(options))).toMatchObject([{ code, message: expect.stringContaining(words) }]);
});

test.each<[SelectionOptions, string]>([
  [{ stacks: ["app-*"] }, "shop common"],
  [{ stacks: ["app-*"], namespace: "mine" }, "shop mine"],
  [{ stacks: ["app-shop,base"], env: "dev" }, "dev shop"],
  [{ stack: "app-shop", namespace: "mine" }, "mine"],
])("%j gives the namespaces %s", async (options, namespaces) => {
  expect((await select(options))?.chosen.map(({ namespace }) => namespace).join(" ")).toBe(namespaces);
});

test.each([
  [
    "stacks:\n  a:\n    dependsOn: [b]\n  b:\n    dependsOn:\n      - a",
    3,
    "a depends on b (leadline.yaml:3), b depends on a (leadline.yaml:6)",
  ],
  ["stacks:\n  a: { dependsOn: [a] }", 2, "cycle"],
  ["stacks:\n  base:\n  a: { dependsOn: [bsae] }", 3, 'Did you mean "base"?'],
  ["stacks:\n  a: { needs: [b] }", 2, 'Did you mean "dependsOn"?'],
  ["stacks:\n  My_App: {}", 2, "cannot name a stack"],
  ["stacks:\n  prototype: {}", 1, "cannot have the name prototype"],
  ["variables:\n  n: 1", 1, "reads as true or false"],
  ["stacks: {}", 1, "stacks is empty"],
  ["stacks: [a]", 1, "must be a mapping"],
  ["sources: [a]\nstacks: { a: }", 1, "Move it under one of the stacks"],
  ["stacks: { shop: }\nenvironments:\n  prod:\n    stacks: { shpo: }", 4, 'Did you mean "shop"?'],
  ["variables: { tag: 1.10 }", 1, "has a fraction"],
  ["variables:\n  a: x${vars.b}\n  b: ${vars.a}", 2, "cycle"],
  ["variables: { team: a }\nnamespace: ${vars.taem}", 2, 'Did you mean "team"?'],
])("%j is refused at line %i", async (text, line, words) => {
  expect(await refusal(() => loadProject({ cwd: projectIn(text) }))).toMatchObject([
    { source: `leadline.yaml:${line}`, message: expect.stringContaining(words) },
  ]);
});

test("an environment adds to a stack's values, patches, images and variables", async () => {
  const cwd = projectIn(`variables: { tag: "1", zone: a }
stacks:
  shop:
    sources: [chart]
    values: base.yaml
    set: { a: 1 }
    patches: [{ path: one.yaml }]
    images: { web: "web:\${vars.tag}", api: "api:1" }
    variables: { size: small, host: "shop.\${vars.zone}" }
environments:
  prod:
    variables: { size: large, zone: b }
    stacks:
      shop: { values: prod.yaml, set: { b: 2 }, patches: [{ path: two.yaml }], images: { api: "api:2" }, variables: { tag: "3" } }`);
  const [shop] = (await loadProject({ cwd, env: "prod" }))?.stacks ?? [];
  expect(shop).toMatchObject({
    sources: [{ source: "chart" }],
    helm: { values: ["base.yaml", "prod.yaml"], set: ["a=1", "b=2"] },
    patches: [{ path: "one.yaml" }, { path: "two.yaml" }],
    images: [{ setting: "web=web:3" }, { setting: "api=api:2" }],
  });
  expect(Object.fromEntries(shop?.variables ?? [])).toEqual({ tag: "3", zone: "b", size: "large", host: "shop.b" });
});

test("a patch's file and target take variables, and its text keeps them for the objects", async () => {
  const list = '[{ path: "${vars.tier}.yaml" }, { target: { name: "web-${vars.tier}" }, patch: "a: ${vars.tier}" }]';
  const cwd = projectIn(`variables: { tier: prod }\nsources: [{ path: k8s, patches: ${list} }]\npatches: ${list}`);
  const patches = [{ path: "prod.yaml" }, { target: { name: "web-prod" }, patch: "a: ${vars.tier}" }];
  expect(await loadProject({ cwd })).toMatchObject({ sources: [{ patches }], patches });
});

test.each([
  ["environments: { a: { namespace: a }, b: { namespace: b } }", true],
  ["environments: { a: { namespace: a }, b: { context: b } }", false],
  ["namespace: x\nenvironments: { a: { namespace: a } }", false],
])("%j needs --env: %s", async (text, isNeeded) => {
  expect((await loadProject({ cwd: projectIn(text) }))?.needsEnvironment !== undefined).toBe(isNeeded);
});

test("a file with no variables leaves their spelling alone, and render covers every stack", async () => {
  const files = {
    "a.yaml": stream(object("v1", "ConfigMap", "a", { data: { text: "${vars.x}" } })),
    "b.yaml": stream(deployment("web")),
  };
  const [plain] = await routeRender({ cwd: projectIn("sources: [a.yaml]", files) });
  expect(plain?.manifest.data).toEqual({ text: "${vars.x}" });

  const cwd = projectIn(
    "variables: { x: 1 }\nstacks: { a: { dependsOn: [b], sources: [a.yaml] }, b: { sources: [b.yaml] } }",
    files,
  );
  const rendered = await routeRender({ cwd, images: ["shop=shop:2"] });
  expect(rendered.map(({ notes }) => notes)).toEqual([["Stack: b"], ["Stack: a"]]);
  expect(JSON.stringify(rendered.map(({ manifest }) => manifest))).toMatch(/"shop:2".*"text":"1"/);
});

function filled(manifest: JsonObject): Declared {
  const declared = { manifest, origin: { file: "a.yaml", line: 1 } } as Declared;
  const variables = { n: 3, odd: 'a: "b"\n$& ${other}', host: { stack: "db", name: "host" } };
  fillVariables([declared], new Map(Object.entries(variables)));
  return declared;
}

test("a variable keeps its type where it stands alone, except where Kubernetes takes only text", () => {
  const spec = {
    replicas: "${vars.n}",
    env: [{ value: "${vars.n}" }],
    text: "${vars.odd}!",
    kept: "$${vars.n} ${HOME}",
  };
  expect(filled(object("v1", "Thing", "a-${vars.n}", { spec })).manifest).toMatchObject({
    metadata: { name: "a-3" },
    spec: { replicas: 3, env: [{ value: "3" }], text: 'a: "b"\n$& ${other}!', kept: "${vars.n} ${HOME}" },
  });
});

test("an output becomes an input, within a Secret's base64 too, and cannot name an object", async () => {
  const { manifest, inputs } = filled(
    object("v1", "Secret", "a", { data: { url: btoa("pg://${vars.host}:${vars.n}"), raw: "/w==" } }),
  );
  expect(manifest.data).toEqual({ url: null, raw: "/w==" });
  expect(inputs?.[0]?.value.compute(["10.0.0.1"])).toBe(btoa("pg://10.0.0.1:3"));
  expect(await refusal(() => filled(object("v1", "Secret", "${vars.host}")))).toMatchObject([
    { code: "reference-not-allowed" },
  ]);
});
