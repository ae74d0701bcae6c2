/** Each case names a file that this test made beside the checkout, a program that it made, or a server that it runs. */
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join, relative } from "node:path";
import { afterAll, afterEach, describe, expect, test, vi } from "vitest";
import type { JsonObject } from "../../../src/object/json.ts";
import { stringifyJson } from "../../../src/object/json.ts";
import { scratchFolder } from "../../support/run.ts";
import {
  application,
  applicationSet,
  applicationSpec,
  chart,
  configMap,
  type Files,
  helmRelease,
  kustomization,
  Link,
  object,
  URL,
  write,
} from "./repository.ts";
import {
  changesOf,
  lastToolEnvironment,
  namesIn,
  render,
  repositoryWith,
  summary,
  useTools,
  verdict,
} from "./support.ts";

useTools();
const PRIVATE = "private-marker";
const outside = repositoryWith(
  { "a.yaml": configMap(PRIVATE, { [PRIVATE]: PRIVATE }), ...chart("lib", {}, { PRIVATE }) },
  "https://git.example.com/other",
);
const file = join(outside, "a.yaml");
const climbing = `${"../".repeat(30)}${relative("/", file)}`;
const ran = join(scratchFolder(), "ran");
const program = `${ran}.sh`;
writeFileSync(program, `#!/bin/sh\ntouch ${ran}\n`, { mode: 0o755 });

let requests = 0;
const server = createServer((_, response) => response.end(String(++requests)));
await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
afterAll(() => void server.close());
afterEach(() => void vi.unstubAllEnvs());

/** Renders an app beside a harmless one, and requires that nothing was read, run or requested. */
async function verdictOf(app: JsonObject, files: Files = {}, offline = true): Promise<string> {
  const all = { "root.yaml": [app, application("other", { path: "other" })], "other/a.yaml": configMap("a"), ...files };
  const apps = await render(all, { offline, showSecrets: true, roots: ["root.yaml"] });
  expect(stringifyJson(apps)).not.toContain(PRIVATE);
  expect([existsSync(ran), requests, verdict(apps.other)]).toEqual([false, 0, "rendered"]);
  return verdict(apps.app);
}

const OUTSIDE = "fails outside-repository";
const argo = (source: JsonObject = {}) => application("app", { path: "app", ...source });

describe("no path leads out of the checkout", () => {
  const helm = (options: JsonObject) => argo({ helm: options });
  test.each<[string, JsonObject, Files, string?]>([
    ["a source's path", argo({ path: join(climbing, "..") }), {}],
    ["an absolute path", argo({ path: outside }), {}],
    ["a linked file", argo(), { "app/a.yaml": new Link(file) }],
    ["a linked folder", argo(), { app: new Link(outside) }],
    ["a chain of links", argo(), { "app/a.yaml": new Link("../up/x"), "up/x": new Link(climbing) }],
    [
      "a loop of links",
      argo(),
      { "app/a.yaml": new Link("b.yaml"), "app/b.yaml": new Link("a.yaml") },
      "fails link-loop",
    ],
    ["a link in a chart", argo(), { ...chart("app"), "app/templates/a.yaml": new Link(file) }],
    [
      "a chart that links to itself",
      argo(),
      { ...chart("app"), "app/charts/again": new Link("..") },
      "fails link-loop",
    ],
    ["a values file", helm({ valueFiles: [climbing] }), chart("app")],
    ["an absolute values file", helm({ valueFiles: [file] }), chart("app"), "fails source-not-found"],
    ["a file:// values file", helm({ valueFiles: [`file://${file}`] }), chart("app"), "unknown not-fetched"],
    ["a values file at a URL", helm({ valueFiles: [`${address}/a.yaml`] }), chart("app"), "unknown not-fetched"],
    ["a file parameter", helm({ fileParameters: [{ name: "a", path: climbing }] }), chart("app")],
    [
      "a file parameter's name",
      helm({ fileParameters: [{ name: `a=${file},b`, path: "values.yaml" }] }),
      chart("app"),
      "fails invalid-app",
    ],
    [
      "a chart's dependency",
      argo(),
      chart("app", { dependencies: [{ name: "lib", version: "1.0.0", repository: `file://${outside}/lib` }] }),
    ],
    [
      "a schema's reference",
      argo(),
      { ...chart("app"), "app/values.schema.json": JSON.stringify({ $ref: `${address}/schema` }) },
      "rendered",
    ],
    ["a Jsonnet import", argo(), { "app/a.jsonnet": `importstr '${file}'` }],
    ["a disguised Jsonnet import", argo(), { "app/a.jsonnet": `importstr /**/ @'${file}'` }, "unknown not-supported"],
    [
      "a Jsonnet variable",
      argo({ directory: { jsonnet: { extVars: [{ name: "a", code: true, value: `importstr '${file}'` }] } } }),
      { "app/a.jsonnet": "[]" },
      "unknown not-supported",
    ],
    ["a Flux path", kustomization("app", join(climbing, "..")), {}],
    ["a Flux chart", helmRelease("app", { chart: join(climbing, "../lib") }), {}],
    [
      "a link that Flux leaves out",
      kustomization("app", "app"),
      { "app/a.yaml": new Link(file), "app/b.yaml": configMap("b") },
      "rendered",
    ],
  ])("%s", async (_, app, files, expected = OUTSIDE) => {
    expect(await verdictOf(app, files)).toBe(expected);
  });

  const builtin = (kind: string, rest: JsonObject) => object("builtin", kind, "x", rest);
  // Flux lifts Kustomize's own restriction, and the second resource makes Leadline lift it too.
  test.each<[string, JsonObject, Files?, string?]>([
    ["resources", { resources: ["../other/a.yaml", climbing] }],
    ["a key in another case", { Baſes: [climbing] }],
    ["a generator's file", { configMapGenerator: [{ name: "a", files: [`key=${file}`] }] }],
    ["a generator's variables", { secretGenerator: [{ name: "a", ENVS: [file] }] }],
    ["a patch", { patches: [{ path: file }] }],
    ["a replacement", { replacements: [{ path: file }] }],
    ["a schema", { openapi: { path: `${address}/schema` } }, {}, "unknown not-fetched"],
    ["a resource at a URL", { bases: [`${address}/a.yaml`] }, {}, "unknown not-fetched"],
    ["a file:// base", { bases: [`file://${outside}//lib`] }, {}, "unknown not-fetched"],
    [
      "a built-in generator",
      { generators: ["g.yaml"] },
      { "app/g.yaml": builtin("ConfigMapGenerator", { files: [file] }) },
    ],
    ["an inline generator", { generators: [JSON.stringify(builtin("ConfigMapGenerator", { files: [file] }))] }],
    [
      "a generator that a patch could edit",
      { generators: ["g"] },
      { "app/g/kustomization.yaml": { resources: [], patches: [] } },
      "unknown not-supported",
    ],
    ["a chart's home", { helmGlobals: { chartHome: outside }, helmCharts: [{ name: "lib" }] }],
  ])("a kustomization: %s", async (_, fields, files = {}, expected = OUTSIDE) => {
    const all = { "app/kustomization.yaml": { resources: ["../other/a.yaml"], ...fields }, ...files };
    expect(await verdictOf(kustomization("app", "app"), all, false)).toBe(expected);
  });

  test("a tracked folder that has become a link", async () => {
    const cwd = repositoryWith({ "root.yaml": argo(), "app/a.yaml": configMap("a") });
    write(cwd, { app: new Link(outside) });
    const changes = await changesOf(cwd, {});
    expect(stringifyJson(changes)).not.toContain(PRIVATE);
    expect(summary(changes)).toEqual(["app: objects → invalid"]);
  });
});

describe("nothing that a pull request names is run", () => {
  const exec = {
    ...object("example.com/v1", "Run", "x"),
    metadata: { name: "x", annotations: { "config.kubernetes.io/function": `exec:\n  path: ${program}` } },
  };
  const helmCharts = (entry: JsonObject): Files => ({
    "app/kustomization.yaml": { helmCharts: [{ name: "lib", ...entry }] },
    ...chart("app/charts/lib"),
  });
  test.each<[string, JsonObject, Files, string]>([
    ["an Argo CD plugin", argo({ plugin: { name: program } }), {}, "unknown plugin-not-run"],
    [
      "a plugin in an override",
      argo(),
      { "app/.argocd-source.yaml": { plugin: { name: "x" } } },
      "unknown plugin-not-run",
    ],
    [
      "a Kustomize function",
      argo(),
      { "app/kustomization.yaml": { generators: ["g.yaml"] }, "app/g.yaml": exec },
      "unknown plugin-not-run",
    ],
    [
      "a Helm flag as a release name",
      argo({ helm: { releaseName: `--post-renderer=${program}` } }),
      chart("app"),
      "fails helm-failed",
    ],
    [
      "a Helm flag in helmCharts",
      argo(),
      helmCharts({ releaseName: `--post-renderer=${program}` }),
      "unknown not-supported",
    ],
    [
      "a name template in helmCharts",
      argo(),
      helmCharts({ nameTemplate: '{{ env "HOME" }}' }),
      "unknown not-supported",
    ],
    ["git's ext transport", argo({ repoURL: `ext::${program}` }), {}, "unknown not-fetched"],
    ["a git option as a URL", argo({ repoURL: `--upload-pack=${program}` }), {}, "unknown not-fetched"],
    ["an ssh option as a host", argo({ repoURL: `ssh://-oProxyCommand=${program}/x` }), {}, "unknown not-fetched"],
    ["a git option as a revision", argo({ targetRevision: `--upload-pack=${program}` }), {}, "fails invalid-revision"],
    [
      "the same of another repository",
      argo({ repoURL: `${address}/x.git`, targetRevision: `--upload-pack=${program}` }),
      {},
      "fails invalid-revision",
    ],
    ["a file:// repository", argo({ repoURL: `file://${outside}`, path: "." }), {}, "unknown not-fetched"],
    ["a path as a repository", argo({ repoURL: outside, path: "." }), {}, "unknown not-fetched"],
    ["a Helm downloader plugin", argo({ repoURL: "s3://bucket", chart: "lib" }), {}, "unknown not-fetched"],
  ])("%s", async (_, app, files, expected) => {
    expect(await verdictOf(app, files, false)).toBe(expected);
  });

  test("argocd-cm can switch Helm on for Kustomize, and no plugin", async () => {
    const settings = (options: string) => configMap("argocd-cm", { "kustomize.buildOptions": options }, "argocd");
    const files = helmCharts({ releaseName: "r", valuesInline: { a: 1 } });
    expect(await verdictOf(argo(), { ...files, "cm.yaml": settings(`--enable-helm --helm-command=${program}`) })).toBe(
      "rendered",
    );
    expect(await verdictOf(argo(), { ...files, "cm.yaml": settings("") })).toBe("fails kustomize-failed");
  });

  test("with --offline, no repository is asked", async () => {
    expect(await verdictOf(argo({ repoURL: `${address}/x.git` }))).toBe("unknown not-fetched");
    expect(await verdictOf(argo({ repoURL: address, chart: "lib" }))).toBe("unknown not-fetched");
  });
});

describe("the environment stays out", () => {
  const set = (name: string) =>
    applicationSet("app", {
      goTemplate: true,
      generators: [{ list: { elements: [{ a: "b" }] } }],
      template: { metadata: { name } },
    });
  test.each<[string, JsonObject, Files, string]>([
    ["a Helm parameter", argo({ helm: { parameters: [{ name: "a", value: "$TOKEN" }] } }), chart("app"), "rendered"],
    ["a release name", argo({ helm: { releaseName: '{{ env "TOKEN" }}' } }), chart("app"), "fails helm-failed"],
    ["a Go template", set('{{ env "TOKEN" }}'), {}, "fails invalid-template"],
    [
      "a Flux variable",
      kustomization("app", "app", { postBuild: { substitute: { A: "a" } } }),
      { "app/a.yaml": configMap("${TOKEN}") },
      "unknown missing-variable",
    ],
    [
      "a generator's variable",
      argo(),
      { "app/kustomization.yaml": { configMapGenerator: [{ name: "a", envs: ["env"] }] }, "app/env": "TOKEN\n" },
      "rendered",
    ],
  ])("%s", async (_, app, files, expected) => {
    vi.stubEnv("TOKEN", PRIVATE);
    expect(await verdictOf(app, files)).toBe(expected);
    expect(lastToolEnvironment()).not.toContain(PRIVATE);
  });

  test("a URL's password is in no message", async () => {
    const { app } = await render({ "root.yaml": argo({ repoURL: `https://me:${PRIVATE}@git.example.com/x` }) });
    expect(app?.problems).toMatchObject([
      { message: expect.stringContaining("--repo https://git.example.com/x=FOLDER") },
    ]);
    expect(stringifyJson(app)).not.toContain(PRIVATE);
  });
});

describe("nothing is endless", () => {
  test("an app that manages its own manifest is followed once, with a warning", async () => {
    const files = {
      "app/app.yaml": argo(),
      "app/web.yaml": application("web", { path: "web" }),
      "web/a.yaml": configMap("a"),
    };
    const changes = await changesOf(files, { "app/a.yaml": configMap("a") });
    expect([summary(changes), changes.unchanged]).toMatchObject([["app: objects → objects"], [{ name: "web" }]]);
    expect(changes.warnings).toMatchObject([{ code: "app-includes-itself", source: "app/app.yaml:1" }]);
  });

  test("two apps that include each other are an error", async () => {
    const { b } = await render(
      { "a/b.yaml": application("b", { path: "b" }), "b/a.yaml": application("a", { path: "a" }) },
      { roots: ["b/a.yaml"] },
    );
    expect(b?.problems).toMatchObject([{ code: "app-includes-itself", message: expect.stringContaining("a → b → a") }]);
  });

  test("and stay one in a change that leaves them alone", async () => {
    const files = { "a/b.yaml": application("b", { path: "b" }), "b/a.yaml": application("a", { path: "a" }) };
    expect(summary(await changesOf(files, {}))).toEqual([expect.stringMatching(/^[ab]: invalid → invalid$/)]);
  });

  test("an app that includes itself under a new name each time is an error", async () => {
    const again = kustomization("${NAME}x", "app", { postBuild: { substitute: { NAME: "${NAME}x" } } });
    const apps = await render({
      "root.yaml": kustomization("a", "app", { postBuild: { substitute: { NAME: "a" } } }),
      "app/a.yaml": again,
    });
    expect(Object.values(apps).map(verdict)).toEqual([
      ...Array<string>(20).fill("rendered"),
      "fails app-includes-itself",
    ]);
  });

  test("a kustomization that lists itself fails", async () => {
    expect(
      await verdictOf(argo(), {
        "app/kustomization.yaml": { resources: ["../base"] },
        "base/kustomization.yaml": { resources: ["../app"] },
      }),
    ).toBe("fails kustomize-failed");
  });

  test("a generator stops at its limit", async () => {
    const list = (key: string) => ({
      list: { elements: Array.from({ length: 200 }, (_, index) => ({ [key]: String(index) })) },
    });
    const matrix = (...generators: JsonObject[]) => ({ matrix: { generators } });
    const template = { metadata: { name: "{{a}}-{{b}}" }, spec: applicationSpec({ path: "other" }) };
    const generators = [matrix(matrix(list("a"), list("b")), matrix(list("c"), list("d")))];
    expect(await verdictOf(applicationSet("app", { generators, template }))).toBe("fails too-many-apps");
  });

  test("a pattern with many stars is matched at once", async () => {
    const directories = [{ path: `${"*a".repeat(40)}b` }];
    const set = applicationSet("app", { generators: [{ git: { repoURL: URL, directories } }], template: {} });
    expect(namesIn((await render({ "set.yaml": set, [`${"a".repeat(100)}/x`]: "" })).app)).toEqual([]);
  });
});
