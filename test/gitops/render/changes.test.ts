import { describe, expect, test } from "vitest";
import { refusal } from "../../source/support.ts";
import {
  application,
  applicationSet,
  applicationSpec,
  chart,
  clusterSecret,
  commit,
  configMap,
  type Files,
  fluxSource,
  git,
  helmRelease,
  kustomization,
  Link,
  object,
  URL,
} from "./repository.ts";
import { changesOf, folderOf, render, repositoryWith, summary, useTools, verdict } from "./support.ts";

const toolRuns = useTools();
const namesOf = (apps: { name: string }[]): string[] => apps.map(({ name }) => name).sort();

describe("which apps a change touches", () => {
  test("one of 100 Helm apps under an app of apps costs two runs of helm", async () => {
    const files: Files = { "root.yaml": application("root", { path: "apps" }), ...chart("charts/web") };
    for (let index = 0; index < 100; index++) {
      files[`apps/${index}.yaml`] = application(`app${index}`, {
        path: "charts/web",
        helm: { valueFiles: [`/values/${index}.yaml`] },
      });
      files[`values/${index}.yaml`] = { index };
    }
    const changes = await changesOf(files, { "values/7.yaml": { index: "seven" } });
    expect(summary(changes)).toEqual(["app7: objects → objects"]);
    expect(changes.changed[0]?.after?.parent?.name).toBe("root");
    expect(changes.unchanged).toHaveLength(100);
    expect(toolRuns()).toEqual(["helm template", "helm template"]);
  });

  const shared: Files = {
    "apps.yaml": [
      application("overlay", { path: "overlay" }),
      application("parent", { path: "charts/parent" }),
      application("linked", { path: "linked" }),
      application("remote", [
        {
          repoURL: "https://charts.example.com",
          chart: "db",
          targetRevision: "1.0.0",
          helm: { valueFiles: ["$git/db.yaml"] },
        },
        { ref: "git" },
      ]),
    ],
    "overlay/kustomization.yaml": { resources: ["../base"] },
    "base/kustomization.yaml": { configMapGenerator: [{ name: "text", files: ["text.txt"] }] },
    "base/text.txt": "old",
    ...chart("charts/lib"),
    ...chart("charts/parent", { dependencies: [{ name: "lib", version: "1.0.0", repository: "file://../lib" }] }),
    "linked/a.yaml": new Link("../target.yaml"),
    "target.yaml": configMap("a"),
    "db.yaml": { size: 1 },
    ".gitignore": "ignored.yaml\n",
  };

  test.each<[string, Files, string[]]>([
    ["a file of a base", { "base/text.txt": "new" }, ["overlay: objects → objects"]],
    ["a chart's local dependency", { "charts/lib/values.yaml": { level: "new" } }, ["parent: objects → objects"]],
    ["the target of a link", { "target.yaml": configMap("b") }, ["linked: objects → objects"]],
    ["a file that git does not track yet", { "linked/b.yaml": configMap("b") }, ["linked: objects → objects"]],
    ["the values of a chart that is not at hand", { "db.yaml": { size: 2 } }, ["remote: unknown → unknown"]],
    ["a file that a kustomization needs, removed", { "base/text.txt": null }, ["overlay: objects → invalid"]],
    ["a file that git ignores", { "linked/ignored.yaml": configMap("b") }, []],
    ["a comment", { "charts/lib/values.yaml": "level: chart # as before\n" }, []],
  ])("%s", async (_, edits, expected) => {
    expect(summary(await changesOf(shared, edits))).toEqual(expected);
  });

  test("what a sparse checkout leaves out is still there", async () => {
    const cwd = repositoryWith(shared);
    git(cwd, "sparse-checkout", "set", "base");
    expect(summary(await changesOf(cwd, { "base/text.txt": "new" }))).toEqual(["overlay: objects → objects"]);
  });

  test("an app that was broken before is not the change's fault", async () => {
    const changes = await changesOf({ ...shared, "base/text.txt": null }, { "target.yaml": configMap("b") });
    expect(summary(changes)).toEqual(["linked: objects → objects"]);
    expect(changes.warnings).toMatchObject([{ message: expect.stringContaining("overlay fails at BASE too") }]);
  });

  test("a changed file that no app reads gets a warning", async () => {
    const { warnings } = await changesOf(shared, { "elsewhere/a.yaml": configMap("a"), "README.md": "text" });
    expect(warnings).toMatchObject([
      { code: "unread-changes", message: expect.stringContaining(": elsewhere/a.yaml.") },
    ]);
  });

  test("what may hide apps is unknown even when its own files are the same", async () => {
    const set = applicationSet("previews", { generators: [{ pullRequest: { github: {} } }], template: {} });
    const files = {
      "apps.yaml": [application("plugin", { path: "a", plugin: {} }), set, application("a", { path: "a" })],
      "a/a.yaml": configMap("a"),
    };
    expect(summary(await changesOf(files, { "a/a.yaml": configMap("b") }))).toEqual([
      "plugin: unknown → unknown",
      "previews: unknown → unknown",
      "a: objects → objects",
    ]);
  });

  test("a pinned app is rendered from its revision, and an app on BASE's branch from the proposal", async () => {
    const apps = (tag: string) =>
      ["main", "refs/heads/main", "release", tag].map((targetRevision, index) =>
        application(`a${index}`, { path: "web", targetRevision }),
      );
    const cwd = repositoryWith({ "web/a.yaml": configMap("first") });
    git(cwd, "tag", "v1.0.0");
    git(cwd, "branch", "release");
    commit(cwd, { "web/a.yaml": configMap("second"), "apps.yaml": apps("v1.0.0") });
    git(cwd, "tag", "v1.1.0");
    git(cwd, "checkout", "--quiet", "-b", "feature");
    const { changed } = await changesOf(
      cwd,
      { "web/a.yaml": configMap("third"), "apps.yaml": apps("1.*") },
      {},
      "main",
    );
    const names = changed.map(({ id, before, after }) => [
      id.name,
      ...[before, after].map(
        (app) => app?.content.type === "objects" && app.content.objects[0]?.manifest.metadata.name,
      ),
    ]);
    expect(names).toEqual([
      ["a0", "second", "third"],
      ["a1", "second", "third"],
      ["a3", "first", "second"],
    ]);
  });
});

describe("parents and roots", () => {
  const nested: Files = {
    "root.yaml": application("root", { path: "apps" }),
    "apps/kustomization.yaml": { resources: ["team", "other.yaml"] },
    "apps/other.yaml": application("other", { path: "web" }),
    "apps/team/kustomization.yaml": { resources: ["set.yaml"] },
    "apps/team/set.yaml": applicationSet("set", {
      generators: [{ git: { repoURL: URL, directories: [{ path: "w*" }] } }],
      template: { metadata: { name: "{{path}}" }, spec: applicationSpec({ path: "{{path}}" }) },
    }),
    "web/a.yaml": configMap("a"),
  };

  test("what a kustomization no longer lists is dropped with its descendants, though its files stay", async () => {
    expect(summary(await changesOf(nested, { "apps/kustomization.yaml": { resources: ["other.yaml"] } }))).toEqual([
      "root: objects → objects",
      "set: objects → none",
      "web: objects → none",
    ]);
  });

  test("a new folder is a new app of its generator, and an app that nothing lists is none", async () => {
    const edits = { "worker/a.yaml": configMap("w"), "apps/forgotten.yaml": application("forgotten", { path: "web" }) };
    expect(summary(await changesOf(nested, edits))).toEqual(["set: objects → objects", "worker: none → objects"]);
  });

  test.each(["root.yaml", "apps/other.yaml"])("the children of a parent stay when %s breaks", async (file) => {
    const changes = await changesOf(nested, {
      [file]: "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: [",
      "web/a.yaml": configMap("b"),
    });
    expect(summary(changes)).toEqual(["root: objects → invalid", "other: objects → objects", "web: objects → objects"]);
  });

  test("an app is not called new when its parent is unknown at BASE", async () => {
    const files = { "root.yaml": application("root", { path: "apps", plugin: {} }), "web/a.yaml": configMap("a") };
    const edits = {
      "root.yaml": application("root", { path: "apps" }),
      "apps/web.yaml": application("web", { path: "web" }),
    };
    expect(summary(await changesOf(files, edits))).toEqual(["root: unknown → objects", "web: unknown → objects"]);
  });

  test("roots that lead to apps of the same name are different clusters", async () => {
    const files: Files = {};
    for (const env of ["prod", "test"]) {
      files[`roots/${env}.yaml`] = application(env, { path: `apps/${env}` });
      files[`apps/${env}/web.yaml`] = application("web", { path: "web" });
    }
    expect(
      summary(await changesOf({ ...files, "web/a.yaml": configMap("a") }, { "web/a.yaml": configMap("b") })).sort(),
    ).toEqual(["roots/prod.yaml web: objects → objects", "roots/test.yaml web: objects → objects"]);
  });

  test("so are top Applications of one name in different namespaces", async () => {
    const root = application("root", { path: "web" });
    const files = {
      "prod/root.yaml": root,
      "test/root.yaml": { ...root, metadata: { name: "root", namespace: "argocd-test" } },
      "web/a.yaml": configMap("a"),
    };
    const { changed } = await changesOf(files, { "web/a.yaml": configMap("b") });
    expect(changed.map(({ after }) => after?.destination.cluster)).toEqual(["prod", "test"]);
  });

  test("a root may be outside the checkout, and limits what is followed", async () => {
    const root = `${folderOf({ "root.yaml": application("mine", { path: "web" }) })}/root.yaml`;
    const changes = await changesOf(nested, { "web/a.yaml": configMap("b") }, { roots: [root] });
    expect([summary(changes), changes.unchanged]).toEqual([["mine: objects → objects"], []]);
  });

  test("apps that only a fetched chart shows are followed once it has changed", async () => {
    const charts = folderOf({
      "list/Chart.yaml": { apiVersion: "v2", name: "list", version: "1.0.0" },
      "list/templates/apps.yaml":
        '{{ range .Values.names }}\n---\n{{ $.Files.Get "app" | b64dec | replace "NAME" . }}{{ end }}',
      "list/app": Buffer.from(JSON.stringify(application("NAME", { path: "web" }))).toString("base64"),
    });
    const root = (...names: string[]) =>
      application("root", { repoURL: "https://charts.example.com", chart: "list", helm: { valuesObject: { names } } });
    const changes = await changesOf(
      { "root.yaml": root("a", "b"), "web/a.yaml": configMap("a") },
      { "root.yaml": root("a") },
      { repos: [`https://charts.example.com=${charts}`] },
    );
    expect(summary(changes)).toEqual(["root: objects → objects", "b: objects → none"]);
  });

  test("a cluster generator takes its clusters from any app, or from a file", async () => {
    const set = applicationSet("set", {
      generators: [{ clusters: { selector: { matchLabels: { env: "prod" } } } }],
      template: {
        metadata: { name: "web-{{name}}" },
        spec: { ...applicationSpec({ path: "web" }), destination: { server: "{{server}}" } },
      },
    });
    const cwd = repositoryWith({ "set.yaml": set, "web/a.yaml": configMap("a") });
    expect(verdict((await render(cwd)).set)).toBe("unknown not-declared");
    const given = `${folderOf({ "clusters.yaml": clusterSecret("eu", "https://eu", { env: "prod" }) })}/clusters.yaml`;
    expect((await render(cwd, { given: [given] }))["web-eu"]?.destination).toEqual({ cluster: "eu" });

    commit(cwd, {
      "clusters.yaml": application("clusters", { path: "clusters" }, "argocd"),
      "clusters/kustomization.yaml": { resources: ["us.yaml"], labels: [{ pairs: { env: "prod" } }] },
      "clusters/us.yaml": clusterSecret("us", "https://us"),
    });
    expect(summary(await changesOf(cwd, { "clusters/kustomization.yaml": { resources: ["us.yaml"] } })).sort()).toEqual(
      ["clusters: objects → objects", "set: objects → objects", "web-us: objects → none"],
    );
  });

  test.each<[string, Files, string[], string]>([
    ["no apps", { "a.yaml": configMap("a") }, [], "no-apps"],
    ["a root that is not there", nested, ["absent"], "source-not-found"],
    ["a root with no apps", nested, ["web"], "no-apps"],
    ["a root that does not parse", { "root.yaml": "a: [" }, ["root.yaml"], "invalid-yaml"],
  ])("%s is an error", async (_, files, roots, code) => {
    expect(await refusal(() => changesOf(files, {}, { roots }))).toMatchObject([{ code }]);
  });

  test.each(["absent", "--output=x"])("the revision %s is an error", async (base) => {
    expect(await refusal(() => changesOf(nested, {}, {}, base))).toMatchObject([{ code: "source-not-found" }]);
  });
});

describe("what the changed apps need", () => {
  const crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", {
    spec: { group: "example.com", names: { kind: "Widget" }, versions: [{ name: "v1", served: true }] },
  });
  const widget = object("example.com/v1", "Widget", "w");
  const files: Files = {
    "apps.yaml": ["crds", "spaces", "web", "tenant"].map((name) => application(name, { path: name })),
    "crds/a.yaml": crd,
    "spaces/a.yaml": object("v1", "Namespace", "shop"),
    "web/a.yaml": configMap("a"),
    "tenant/a.yaml": configMap("t", {}, "shop"),
  };

  test.each<[string, Files, string[]]>([
    ["nothing, as a rule", { "web/a.yaml": configMap("b") }, []],
    ["the app with their CRD", { "web/a.yaml": widget }, ["crds"]],
    ["the app with their new namespace", { "web/a.yaml": configMap("a", {}, "shop") }, ["spaces"]],
    ["the apps in a namespace that they drop", { "spaces/a.yaml": configMap("c") }, ["tenant"]],
    ["the app that has an object which they add", { "tenant/b.yaml": configMap("a") }, ["web"]],
    ["no app that has its namesake elsewhere", { "web/b.yaml": configMap("t") }, []],
  ])("%s", async (_, edits, expected) => {
    expect(namesOf((await changesOf(files, edits)).needed)).toEqual(expected);
  });
});

describe("Flux", () => {
  const bootstrapped: Files = {
    "clusters/prod/flux-system/kustomization.yaml": { resources: ["gotk-sync.yaml"] },
    "clusters/prod/flux-system/gotk-sync.yaml": [
      fluxSource("GitRepository", "flux-system", {
        url: "ssh://git@git.example.com/acme/deploy",
        ref: { branch: "main" },
      }),
      kustomization("flux-system", "./clusters/prod"),
    ],
    "clusters/prod/apps.yaml": [
      kustomization("web", "./web", {
        dependsOn: [{ name: "vars" }],
        postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "vars" }] },
      }),
      kustomization("vars", "./vars"),
      kustomization("releases", "./releases"),
      kustomization("idle", "./idle"),
    ],
    "web/a.yaml": configMap("a", { region: "${REGION}" }),
    "vars/a.yaml": configMap("vars", { REGION: "eu" }, "flux-system"),
    "idle/a.yaml": object("v1", "ServiceAccount", "idle"),
    "releases/a.yaml": [
      helmRelease("versioned", { chart: "charts/web" }),
      helmRelease("latest", { chart: "charts/web", reconcileStrategy: "Revision" }),
    ],
    ...chart("charts/web"),
  };

  test("a bootstrapped repository is one tree, and a variable changes the app that uses it", async () => {
    toolRuns();
    const changes = await changesOf(bootstrapped, {
      "vars/a.yaml": configMap("vars", { REGION: "us" }, "flux-system"),
    });
    expect(summary(changes)).toEqual(["vars: objects → objects", "web: objects → objects"]);
    expect(changes.changed.map(({ after }) => after?.parent?.name)).toEqual(["flux-system", "flux-system"]);
    expect(namesOf(changes.unchanged)).toEqual(["flux-system", "idle", "latest", "releases", "versioned"]);
    expect(changes.warnings).toEqual([]);
    expect(toolRuns()).not.toContain("helm template");
  });

  test("dependsOn is needed", async () => {
    expect(namesOf((await changesOf(bootstrapped, { "web/b.yaml": configMap("b") })).needed)).toEqual(["vars"]);
  });

  test("a chart from git is deployed only when its version changes, unless the strategy is Revision", async () => {
    const stale = await changesOf(bootstrapped, chart("charts/web", {}, { level: "new" }));
    expect(summary(stale)).toEqual(["latest: release → release"]);
    expect(stale.warnings).toMatchObject([{ code: "chart-version-unchanged", source: "releases/a.yaml:1" }]);
    const raised = await changesOf(bootstrapped, chart("charts/web", { version: "1.0.1" }));
    expect(summary(raised).sort()).toEqual(["latest: release → release", "versioned: release → release"]);
  });
});
