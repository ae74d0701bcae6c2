import { join } from "node:path";
import { expect, test } from "vitest";
import { render } from "../../src/operations/render.ts";
import { chartYaml, folderWith } from "../source/support.ts";
import { chartRig, configMap, secret } from "./rig.ts";

const fileWith = (text: string): string => join(folderWith({ "all.yaml": text }), "all.yaml");
const copyOf = (password: string, host = "db"): string => configMap("app", `db://me:${password}@${host}`);
const MASKED = [{ path: "data.value", before: "(secret)", after: "(secret)" }];

test("a copy is masked in a file, and so is the old value of an adopted object", async () => {
  const it = await chartRig("");
  await it.kubectl("create", "-f", fileWith(secret("login", "CANARY-1") + copyOf("CANARY-1")));
  for (const app of [copyOf("CANARY-2"), configMap("app", "elsewhere")]) {
    const plan = await it.plan({ sources: [fileWith(secret("login", "CANARY-2") + app)], adopt: true });
    expect(plan.changes.find(({ name }) => name === "app")?.fields).toMatchObject(MASKED);
    expect(JSON.stringify(plan)).not.toContain("CANARY");
  }
});

test("render masks a copy in a file", async () => {
  const objects = await render({ sources: [fileWith(secret("login", "CANARY-1") + copyOf("CANARY-1"))] });
  expect(objects.at(-1)?.manifest.data).toEqual({ value: "(secret)" });
});

test("one chart's Secret is masked in another chart's objects and notes", async () => {
  const it = await chartRig(copyOf("{{ .Values.p }}"), { files: { "templates/NOTES.txt": "Use {{ .Values.p }}." } });
  const db = folderWith({ "Chart.yaml": chartYaml("db"), "templates/a.yaml": secret("login", "{{ .Values.p }}") });
  expect((await it.cli("apply", db, it.chart, "--set", "p=CANARY-1", "--yes")).stdout).toContain("Use (secret).");
  const { changes } = await it.plan({ sources: [db, it.chart], helm: { set: ["p=CANARY-2"] } });
  expect(changes.find(({ name }) => name === "app")?.fields).toMatchObject(MASKED);
});

test("a Secret that is rendered only at the install stays masked in later upgrades", async () => {
  const login = secret("login", "CANARY-1", { hook: "pre-install" });
  const it = await chartRig(
    `{{ if .Release.IsInstall }}\n${login}{{ end }}\n${copyOf("CANARY-1", "{{ .Values.host }}")}`,
  );
  for (const host of ["a", "b"]) await it.apply({ helm: { set: [`host=${host}`] } });
  const { changes } = await it.plan({ helm: { set: ["host=c"] } });
  expect(changes.find(({ name }) => name === "app")?.fields).toMatchObject(MASKED);
});

test("a template's failure does not quote a password that it looked up", async () => {
  const password = '((lookup "v1" "Secret" .Release.Namespace "given").data.password | b64dec)';
  const it = await chartRig(`{{ fail (printf "%s does not match" ${password}) }}`);
  await it.kubectl("create", "secret", "generic", "given", "--from-literal=password=CANARY-1");
  await expect(it.plan()).rejects.toThrow("(secret) does not match");
});

test("a hook's diff masks the copy of a value that a Secret has only in the cluster", async () => {
  const hook = (password: string): string => configMap("migrate", `db://me:${password}@db`, { hook: "pre-upgrade" });
  const it = await chartRig(secret("login", "CANARY-0") + hook("none"));
  await it.apply();
  await it.kubectl("patch", "secret/login", "-p", '{"stringData":{"token":"CANARY-1"}}');
  it.write(secret("login", "CANARY-0") + hook("CANARY-1"));
  const plan = await it.plan();
  expect(plan.hooks?.[0]?.fields).toMatchObject([{ path: "data.value", after: "(secret)" }]);
  expect(JSON.stringify(plan)).not.toContain("CANARY");
});
