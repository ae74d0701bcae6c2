import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { envsubst } from "../../../src/gitops/flux/envsubst.ts";
import type { Declared } from "../../../src/object/declaration.ts";
import type { JsonObject } from "../../../src/object/json.ts";
import { readManifests } from "../../../src/source/manifests.ts";
import { must, run } from "../../support/run.ts";
import { tool } from "../../support/tools.ts";
import {
  chart,
  configMap,
  deployment,
  type Files,
  fluxSource,
  helmRelease,
  kustomization,
  object,
  URL,
} from "./repository.ts";
import { folderOf, namesIn, render, repositoryWith, useTools, valuesIn, verdict } from "./support.ts";

useTools();
const flux = () => tool("flux", "flux=2.8.8");

describe("as flux build renders", () => {
  const files: Files = {
    "plain/a.yaml": [configMap("a"), deployment("web")],
    "plain/b.json": JSON.stringify(configMap("not-read")),
    "plain/deep/c.yml": configMap("c"),
    "plain/whole/kustomization.yaml": { namePrefix: "whole-", resources: ["d.yaml"] },
    "plain/whole/d.yaml": configMap("d"),
    "plain/whole/unlisted.yaml": configMap("unlisted"),
    "overlay/kustomization.yaml": {
      namespace: "old",
      namePrefix: "old-",
      resources: ["../plain/a.yaml"],
      images: [{ name: "nginx", newName: "mirror/nginx" }],
      patches: [{ path: "patch.yaml" }],
      configMapGenerator: [{ name: "text", files: ["../shared/text.txt"] }],
    },
    "overlay/patch.yaml": object("apps/v1", "Deployment", "web", { spec: { replicas: 2 } }),
    "shared/text.txt": "from outside the folder\n",
    "extra/kustomization.yaml": {
      apiVersion: "kustomize.config.k8s.io/v1alpha1",
      kind: "Component",
      resources: ["e.yaml"],
    },
    "extra/e.yaml": configMap("e"),
    "empty/README.md": "nothing",
    "vars/a.yaml": `apiVersion: example.com/v1
kind: Sample
metadata: { name: "\${NAME}" }
spec:
  number: \${COUNT}
  quoted: "\${COUNT}"
  flag: \${ABSENT:=true}
  joined: \${LINES}-$\${KEPT}-$KEPT-$$
  long: a line that is long enough to be folded where it passes eighty characters, \${NAME:=with a default} and more
  script: |
    echo \${NAME^^} "$1"
---
apiVersion: v1
kind: ConfigMap
metadata: { name: out, annotations: { kustomize.toolkit.fluxcd.io/substitute: disabled } }
data: { a: "\${NAME}" }
`,
  };
  const patches = [{ target: { kind: "Deployment" }, patch: "- {op: replace, path: /spec/replicas, value: 3}" }];
  const cases: [name: string, path: string, spec: JsonObject][] = [
    ["plain", "./plain", {}],
    ["targeted", "plain", { targetNamespace: "shop", nameSuffix: "-x", images: [{ name: "nginx", newTag: "2" }] }],
    ["overlay", "./overlay", {}],
    [
      "edited",
      "./overlay/",
      {
        targetNamespace: "new",
        namePrefix: "new-",
        patches,
        components: ["../extra", "../absent"],
        ignoreMissingComponents: true,
      },
    ],
    ["empty", "./empty", {}],
    ["vars", "./vars", { postBuild: { substitute: { NAME: "web", COUNT: "3", LINES: "a\nb" } } }],
    ["labelled", "./plain", { commonMetadata: { labels: { team: "a" }, annotations: { note: "b" } } }],
  ];
  const withoutOwner = (objects: Declared[] = []) =>
    objects.map(({ manifest }) => {
      const labels = Object.entries(manifest.metadata.labels ?? {}).filter(
        ([key]) => !key.startsWith("kustomize.toolkit"),
      );
      return { ...manifest, metadata: { ...manifest.metadata, labels } };
    });

  test.each(cases)("%s", { timeout: 600_000 }, async (name, path, spec) => {
    const cwd = repositoryWith({ ...files, "root.yaml": kustomization(name, path, spec) });
    const app = (await render(cwd))[name];
    const args = ["build", "kustomization", name, "--dry-run", `--path=${path}`, "--kustomization-file=root.yaml"];
    const expected = readManifests(await must(await flux(), args, { cwd }), "flux");
    expect(verdict(app)).toBe("rendered");
    expect(withoutOwner(app?.objects)).toHaveLength(expected.length);
    expect(withoutOwner(app?.objects)).toEqual(expect.arrayContaining(withoutOwner(expected)));
  });

  test("each function of a variable gives what flux envsubst gives", { timeout: 600_000 }, async () => {
    const variables: Record<string, string> = { V: "aXb.c/aXd.tar.gz", EMPTY: "", N: "X" };
    const text = `\${V} $V $$V $\${V} $$\${V} \${#V} \${V^} \${V^^} \${N,} \${V,,} \${V:3} \${V:3:2} \${V:40} \${V#*X} \${V##*X} \${V%.*} \${V%%.*}
      \${V/X/-} \${V//X/-} \${V/X/} \${V/#a/-} \${V/%gz/-} \${V//\\//_} \${U:=a b} \${U:-\${N}} \${U=x} \${EMPTY:=x} \${U:=} \${U:=a$$b} \${V:+x} a\\\\b \${V/\${N}/y}\n`;
    const { stdout } = await run(await flux(), ["envsubst"], { stdin: text, env: variables });
    expect(envsubst(text, (name) => variables[name] ?? "")).toBe(stdout);
    for (const broken of ["${}", "${V", "${V-x}", "${a.b}", "${V[0]}", "${V/x}"]) {
      const { status } = await run(await flux(), ["envsubst"], { stdin: broken, env: variables });
      const ours = await Promise.resolve()
        .then(() => envsubst(broken, () => ""))
        .then(
          () => 0,
          () => 1,
        );
      expect(ours, broken).toBe(status);
    }
  });
});

describe("variables", () => {
  const secret = (stringData: JsonObject, more: JsonObject = {}) =>
    object("v1", "Secret", "vars", { stringData, ...more }, "flux-system");
  const substituteFrom = [
    { kind: "ConfigMap", name: "vars" },
    { kind: "Secret", name: "vars" },
    { kind: "Secret", name: "absent", optional: true },
  ];
  const files: Files = {
    "flux/apps.yaml": ["uses", "ignores"].map((name) =>
      kustomization(name, name, { postBuild: { substituteFrom, substitute: { C: "inline" } } }),
    ),
    "flux/vars.yaml": configMap("vars", { A: "map", B: "map", C: "map" }, "flux-system"),
    "uses/a.yaml": configMap("a", { a: "${A}", b: "pin-${B}", c: "${C}" }),
    "ignores/a.yaml": configMap("a", { c: "${C}" }),
  };

  test("a later source wins, and what comes from a Secret is masked", async () => {
    const cwd = repositoryWith({ ...files, "flux/secret.yaml": secret({ B: "123" }) });
    expect((await render(cwd)).uses?.objects[0]?.manifest.data).toEqual({ a: "map", b: "(secret)", c: "inline" });
    expect((await render(cwd, { showSecrets: true })).uses?.objects[0]?.manifest.data).toMatchObject({ b: "pin-123" });
  });

  test("an encrypted one makes only its users unknown, until it is given", async () => {
    const cwd = repositoryWith({ ...files, "flux/secret.yaml": secret({ B: "ENC[AES256_GCM,data:x]" }, { sops: {} }) });
    const { uses, ignores } = await render(cwd);
    expect([verdict(uses), verdict(ignores)]).toEqual(["unknown missing-variable", "rendered"]);
    expect(uses?.problems[0]).toMatchObject({
      source: "uses/a.yaml:1",
      message: expect.stringMatching(/B is encrypted.*--given/),
    });
    const given = [join(folderOf({ "a.yaml": secret({ B: "made-up" }) }), "a.yaml")];
    expect(verdict((await render(cwd, { given })).uses)).toBe("rendered");
  });

  test("a default is not believed while a source of variables is lacking", async () => {
    const { uses } = await render({ ...files, "uses/a.yaml": configMap("a", { d: "${D:=usual}" }) });
    expect(uses?.problems[0]?.message).toContain("may be in the Secret flux-system/vars");
  });
});

describe("sources", () => {
  test("ignore rules, includes and generated artifacts decide which files there are", async () => {
    const from = (kind: string, name: string) => ({ sourceRef: { kind, name } });
    const copy = [
      { from: "@git/apps/**", to: "@artifact/all/", exclude: ["b.yaml"] },
      { from: "@git/more/c.yaml", to: "@artifact/all/" },
    ];
    const apps = await render(
      {
        "flux/all.yaml": [
          fluxSource("GitRepository", "narrow", {
            url: URL,
            ref: { branch: "main" },
            ignore: "/*\n!/apps\na.yaml\n",
            include: [{ repository: { name: "flux-system" }, fromPath: "more", toPath: "apps/more" }],
          }),
          object(
            "source.extensions.fluxcd.io/v1beta1",
            "ArtifactGenerator",
            "g",
            {
              spec: {
                sources: [{ alias: "git", kind: "GitRepository", name: "flux-system" }],
                artifacts: [{ name: "made", copy }],
              },
            },
            "flux-system",
          ),
          fluxSource("OCIRepository", "oci", { url: "oci://registry.example.com/manifests" }),
          kustomization("usual", "apps"),
          kustomization("narrow", "apps", from("GitRepository", "narrow")),
          kustomization("made", "all", from("ExternalArtifact", "made")),
          kustomization("oci", ".", from("OCIRepository", "oci")),
          kustomization("lost", ".", from("GitRepository", "lost")),
        ],
        "apps/a.yaml": configMap("a"),
        "apps/b.yaml": configMap("b"),
        "apps/draft.yaml": configMap("draft"),
        "apps/.sourceignore": "draft.yaml\n",
        "more/c.yaml": configMap("c"),
      },
      { repos: ["oci://registry.example.com/manifests=more"] },
    );
    expect([apps.usual, apps.narrow, apps.made, apps.oci].map(namesIn)).toEqual([
      ["a", "b"],
      ["b", "c"],
      ["a", "c"],
      ["c"],
    ]);
    expect(apps.made?.objects[0]?.origin).toMatchObject({ file: "apps/a.yaml", line: 1 });
    expect(verdict(apps.lost)).toBe("unknown not-declared");
  });
});

describe("a HelmRelease", () => {
  const releaseWith = async (chartSpec: JsonObject, spec: JsonObject, showSecrets = true) => {
    const files: Files = {
      "root.yaml": kustomization("root", "releases"),
      "releases/a.yaml": [
        helmRelease("web", { chart: "./charts/web", ...chartSpec }, spec),
        configMap("values", { "values.yaml": "a: map\nb: map\nc: map\nlist: [x]", port: "80" }, "flux-system"),
        object("v1", "Secret", "values", { stringData: { password: "correct-horse", quoted: "'80'" } }, "flux-system"),
      ],
      ...chart("charts/web"),
      "prod.yaml": { file: "prod" },
    };
    return (await render(files, { showSecrets })).web;
  };
  const valuesFrom = [
    { kind: "ConfigMap", name: "values" },
    { kind: "ConfigMap", name: "values", valuesKey: "port", targetPath: "list[1].port" },
    { kind: "Secret", name: "values", valuesKey: "password", targetPath: "db\\.password" },
    { kind: "Secret", name: "values", valuesKey: "quoted", targetPath: "text" },
    { kind: "Secret", name: "absent", optional: true },
  ];

  test("takes valuesFiles in place of the chart's values, then valuesFrom, then values", async () => {
    expect(
      valuesIn(await releaseWith({ valuesFiles: ["prod.yaml"] }, { valuesFrom, values: { b: "inline" } })),
    ).toEqual({
      file: "prod",
      a: "map",
      b: "inline",
      c: "map",
      list: ["x", { port: 80 }],
      "db.password": "correct-horse",
      text: "80",
    });
  });

  test("lets a targetPath win over the inline values", async () => {
    const values = { list: ["a", { port: 1, name: "b" }], text: "inline" };
    expect(valuesIn(await releaseWith({}, { valuesFrom, values }))).toMatchObject({
      list: ["a", { port: 80, name: "b" }],
      text: "80",
    });
  });

  test("has what came from a Secret masked", async () => {
    expect((await releaseWith({}, { valuesFrom }, false))?.objects[0]?.manifest.data).toMatchObject({
      values: "(secret)",
    });
  });

  test("is named after its target namespace, and post-rendered", async () => {
    const patches = [{ target: { kind: "ConfigMap" }, patch: "- {op: add, path: /data/patched, value: 'yes'}" }];
    const app = await releaseWith(
      {},
      { targetNamespace: "shop", postRenderers: [{ kustomize: { patches } }], commonMetadata: { labels: { a: "b" } } },
    );
    expect(app?.objects[0]?.manifest).toMatchObject({
      metadata: { name: "shop-web-web", labels: { a: "b" } },
      data: { namespace: "shop", patched: "yes" },
    });
  });

  test("has a long name shortened as in Flux's documentation", async () => {
    const app = await releaseWith({}, { releaseName: "a-very-lengthy-target-namespace-with-a-nice-object-name" });
    expect(namesIn(app)).toEqual(["a-very-lengthy-target-namespace-with-a-n-97af5d7f41f3-web"]);
  });

  test("is unknown without its values, and fails without its chart", async () => {
    expect(verdict(await releaseWith({}, { valuesFrom: [{ kind: "Secret", name: "absent" }] }))).toBe(
      "unknown not-declared",
    );
    expect(verdict(await releaseWith({ chart: "absent" }, {}))).toBe("fails source-not-found");
  });
});
