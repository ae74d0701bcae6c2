import { truncateSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { placeOf } from "../../src/object/declaration.ts";
import { buildKustomization, loadSources } from "../../src/source/load.ts";
import { scratchFolder } from "../support/run.ts";
import { chartYaml, configMap, folderWith, namesOf, onlyOnPath, RELEASE, refusal } from "./support.ts";

const load = (cwd: string, ...sources: string[]) => loadSources(sources, { ...RELEASE, cwd });
const TREE = {
  "plain.yaml": configMap("plain"),
  "base/kustomization.yaml": "resources: [maps.yaml]",
  "base/maps.yaml": `${configMap("a")}---\n${configMap("a-b")}`,
  "base/unused.yaml": "not: a manifest",
  "prod/kustomization.yml":
    "resources: [../base]\nnamePrefix: prod-\nconfigMapGenerator: [{name: made, literals: [a=b], options: {disableNameSuffixHash: true}}]",
};

afterEach(() => void vi.unstubAllEnvs());

describe.each(["kustomize", "kubectl"])("through %s", (program) => {
  beforeEach(async () => {
    await onlyOnPath(program);
  });

  test("each object has the place that it came from, and no trace of how that was found", async () => {
    const objects = await load(folderWith(TREE), "prod");
    expect(objects.map(({ manifest, origin }) => [manifest.metadata, placeOf(origin)])).toEqual([
      [{ name: "prod-a" }, join("base", "maps.yaml:1")],
      [{ name: "prod-a-b" }, join("base", "maps.yaml:6")],
      [{ name: "prod-made" }, join("prod", "kustomization.yml")],
    ]);
  });

  test("below a folder, an overlay is built and its base is not", async () => {
    expect(namesOf(await load(folderWith(TREE), "."))).toEqual(["plain", "prod-a", "prod-a-b", "prod-made"]);
  });

  test("a Component is never a source by itself", async () => {
    const component = {
      "debug/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]",
      "debug/a.yaml": configMap("debug"),
    };
    const unused = folderWith({ ...component, "plain.yaml": configMap("plain") });
    expect(namesOf(await load(unused, "."))).toEqual(["plain"]);
    expect(await refusal(() => load(unused, "debug"))).toMatchObject([{ code: "kustomize-component" }]);
    const used = folderWith({ ...component, "prod/kustomization.yaml": "components: [../debug]" });
    expect(namesOf(await load(used, "."))).toEqual(["debug"]);
  });

  test("a resource that was emptied is refused, in a base too", async () => {
    expect(await refusal(() => load(folderWith({ ...TREE, "base/maps.yaml": "" }), "prod"))).toMatchObject([
      { code: "empty-input", source: join("base", "maps.yaml") },
    ]);
  });

  test("a Secret's file of variables that was emptied is refused", async () => {
    const cwd = folderWith({ "kustomization.yaml": "secretGenerator: [{name: a, envs: [a.env]}]", "a.env": "" });
    expect(await refusal(() => load(cwd, "."))).toMatchObject([{ code: "empty-input", source: "a.env" }]);
  });

  test("a second list of resources, which would hide the first, is refused in a base too", async () => {
    const cwd = folderWith({ ...TREE, "base/kustomization.yaml": "resources: [maps.yaml]\nresources: []\n" });
    expect(await refusal(() => load(cwd, "prod"))).toMatchObject([
      { code: "repeated-key", source: `${join("base", "kustomization.yaml")}:2` },
    ]);
  });

  test("a kustomization or a resource past its limit is refused by name, and not left to Kustomize", async () => {
    for (const file of ["kustomization.yaml", "maps.yaml"]) {
      const cwd = folderWith(TREE);
      truncateSync(join(cwd, "base", file), 65 * 2 ** 20);
      expect(await refusal(() => load(cwd, "prod"))).toMatchObject([
        { code: "file-too-large", source: expect.stringContaining(join("base", file)) },
      ]);
    }
  });

  test("objects that run together are refused", async () => {
    const cwd = folderWith({ ...TREE, "base/maps.yaml": configMap("a") + configMap("b") });
    expect(await refusal(() => load(cwd, "prod"))).toMatchObject([{ code: "kustomize-failed" }]);
  });

  const secret = "apiVersion: v1\nkind: Secret\nstringData: {a: hunter2}\n";
  test.each([
    ["resources: [gone.yaml]", "", "gone.yaml"],
    ["resources: [a.yaml]", secret, "missing metadata.name"],
    ["resources: [a.yaml]", "stringData: {a: hunter2}", "missing Resource metadata"],
    ["resources: [a.yaml]", `${secret}metadata: *hunter2`, "a.yaml"],
    ["secretGenerator: [{name: a, literals: [b=hunter2, hunter2]}]", "", "key=value"],
    ["secretGenerator: [{name: a, literals: [b=hunter2, b=hunter2]}]", "", "repeats"],
    [`patches: [{patch: ${JSON.stringify(secret)}}]`, "", "patch"],
    ["patches: [{path: a.yaml}]", `${secret}metadata: {name: a}`, "failed to find unique target"],
    ["helmCharts: [{name: a}]", "", "--kustomize-flag"],
  ])("%j with %j is refused, quoting no value", async (kustomization, file, words) => {
    const problems = await refusal(() =>
      load(folderWith({ "kustomization.yaml": kustomization, "a.yaml": file }), "."),
    );
    expect(problems).toMatchObject([
      { code: "kustomize-failed", source: "kustomization.yaml", message: expect.stringContaining(words) },
    ]);
    expect(problems[0]?.message).not.toContain("hunter2");
  });
});

test("overlays in a cycle are refused, not passed over", async () => {
  await onlyOnPath("kubectl");
  const cwd = folderWith({ "a/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "resources: [../a]" });
  expect(await refusal(() => load(cwd, "."))).toMatchObject([
    { code: "kustomize-failed" },
    { code: "kustomize-failed" },
  ]);
});

test("a folder that is a chart too is told apart by naming its file", async () => {
  await onlyOnPath("kubectl");
  const cwd = folderWith({ ...TREE, "base/Chart.yaml": chartYaml("app") });
  expect(await refusal(() => load(cwd, "base"))).toMatchObject([{ code: "ambiguous-source" }]);
  expect(namesOf(await load(cwd, "base/kustomization.yaml"))).toEqual(["a", "a-b"]);
});

test("a missing program and a missing kustomization are named", async () => {
  vi.stubEnv("PATH", scratchFolder());
  const cwd = folderWith(TREE);
  expect(await refusal(() => buildKustomization("prod", { cwd }))).toMatchObject([{ code: "kustomize-missing" }]);
  expect(await refusal(() => buildKustomization(".", { cwd }))).toMatchObject([{ code: "source-not-found" }]);
});
