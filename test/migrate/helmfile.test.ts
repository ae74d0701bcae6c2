import { existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, test } from "vitest";
import type { ImportedHelmfile } from "../../src/migrate/helmfile/import.ts";
import type { Manifest } from "../../src/object/manifest.ts";
import { readDocuments } from "../../src/source/documents.ts";
import { jsonOf } from "../commands/support.ts";
import { chartYaml, folderWith } from "../source/support.ts";
import { leadline } from "../support/cli.ts";
import { must } from "../support/run.ts";
import { tool } from "../support/tools.ts";

const CHART = {
  "charts/app/Chart.yaml": chartYaml("app"),
  "charts/app/templates/all.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}", namespace: "{{ .Release.Namespace }}"}
data: {values: {{ toJson .Values | quote }} }`,
};

async function checkout(files: Record<string, string>) {
  const helmfile = await tool("helmfile");
  const cwd = folderWith({ ...CHART, ...files });
  const options = { cwd, env: { PATH: `${dirname(helmfile)}${delimiter}${process.env.PATH}` } };
  return {
    cwd,
    cli: (...args: string[]) => leadline(args, options),
    helmfile: (...args: string[]) => must(helmfile, args, options),
    project: () => documentsIn(readFileSync(join(cwd, "leadline.yaml"), "utf8"))[0],
  };
}

const documentsIn = (text: string) => readDocuments(text, "").flatMap((one) => ("value" in one ? [one.value] : []));

test("the project renders what helmfile does, in each environment", { timeout: 180_000 }, async () => {
  const it = await checkout({
    "helmfile.yaml.gotmpl": `
environments:
  default: {values: [{domain: dev.test, cache: {enabled: false}}]}
  prod: {values: [{domain: shop.test, cache: {enabled: true}}]}
---
helmfiles: [data/helmfile.yaml]
releases:
  - name: web.v2
    namespace: shop
    chart: ./charts/app
    needs: [db]
    missingFileHandler: Warn
    values: [absent.yaml, plain.yaml, web.yaml.gotmpl, {order: inline, url: "https://{{ .Values.domain }}"}]
    set: [{name: count, value: 3}, {name: text, value: "a,b{c}"}, {name: list, values: [a, "b,c"]}]
    setString: [{name: tag, value: "1.10"}, {name: flag, value: "true"}]
  - {name: cache, namespace: shop, chart: ./charts/app, condition: cache.enabled}
  - {name: db, namespace: shop, chart: ./charts/app}
  - {name: retired, namespace: shop, chart: ./charts/app, installed: false}
`,
    "plain.yaml": "{order: plain, nested: {a: 1}}",
    "web.yaml.gotmpl": "{order: template, nested: {host: {{ .Release.Name }}.{{ .Values.domain }} } }",
    "data/helmfile.yaml":
      "environments: {default: , prod: }\n---\nreleases: [{name: db, namespace: data, chart: ../charts/app, values: [../plain.yaml]}]",
  });
  const imported = jsonOf<ImportedHelmfile>(await it.cli("import", "--helmfile", "--json"));
  expect(imported.leftOut).toEqual([{ address: "web-v2: values absent.yaml", reason: "there is no such file" }]);
  expect(imported.warnings).toEqual([expect.stringContaining("dependsOn")]);
  expect(it.project()).toMatchObject({ stacks: { "web-v2": { dependsOn: ["db-shop"] }, cache: { enabled: false } } });

  const valuesIn = (text: string) =>
    Object.fromEntries(
      (documentsIn(text) as Manifest[]).map(({ metadata, data }) => [`${metadata.namespace}/${metadata.name}`, data]),
    );
  for (const [env, objects] of Object.entries({ default: 3, prod: 4 })) {
    const theirs = valuesIn(await it.helmfile("template", "--environment", env, "--skip-deps"));
    const ours = await it.cli("render", "--env", env);
    expect([ours.stderr, Object.keys(theirs).length]).toEqual(["", objects]);
    expect(valuesIn(ours.stdout)).toEqual(theirs);
  }
  expect((await it.cli("import", "--helmfile")).stderr).toContain("overwrites nothing");
});

test("it lists what it could not carry over, and copies no login", { timeout: 120_000 }, async () => {
  const it = await checkout({
    "helmfile.yaml": `
helmDefaults: {atomic: true, wait: true, createNamespace: false, kubeContext: east}
repositories:
  - {name: open, url: "https://charts.example.com"}
  - {name: closed, url: "https://closed.example.com", username: me, password: CANARY}
  - {name: registry, url: registry.example.com/charts, oci: true}
releases:
  - {name: a, chart: open/a, version: 1.10, labels: {tier: base}, hooks: [{events: [presync], command: "true"}]}
  - {name: b, chart: closed/b, needs: [a], secrets: [secrets.yaml], values: [{adminPassword: typed}]}
  - {name: c, chart: registry/c, version: 1.0.0, installed: false, set: [{name: key, value: "ref+echo://key"}]}
`,
    "secrets.yaml": "{}",
  });
  const { stdout } = await it.cli("import", "--helmfile", "helmfile.yaml");
  for (const told of ["helmDefaults.atomic", "a: hooks", "b: repository closed", "c: set key", "adminPassword"])
    expect(stdout).toContain(told);
  expect(it.project()).toEqual({
    stacks: {
      a: {
        context: "east",
        labels: { tier: "base" },
        sources: [{ chart: "a", repo: "https://charts.example.com", version: "1.10" }],
      },
      b: {
        context: "east",
        dependsOn: ["a"],
        sources: [{ chart: "closed/b", values: ["./leadline-values/b.yaml", "./secrets.yaml"] }],
      },
      c: {
        context: "east",
        enabled: false,
        sources: [{ chart: "oci://registry.example.com/charts/c", version: "1.0.0" }],
      },
    },
  });
});

test("a helmfile that does not build gives helmfile's reason, and nothing is written", {
  timeout: 120_000,
}, async () => {
  const it = await checkout({ "helmfile.yaml.gotmpl": 'releases: [{name: {{ requiredEnv "NOT_SET" }} }]' });
  expect(await it.cli("import", "--helmfile")).toMatchObject({ status: 1, stderr: expect.stringContaining("NOT_SET") });
  expect(existsSync(join(it.cwd, "leadline.yaml"))).toBe(false);
});
