import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { apply } from "../../src/index.ts";
import { rollback } from "../../src/operations/rollback.ts";
import { serveChart } from "../source/chart-server.ts";
import { folderWith, HELMS } from "../source/support.ts";
import { uniqueName } from "../support/cluster.ts";
import { scratchFolder } from "../support/run.ts";
import { chartRig, configMap, crd, deployment, hooksOf, secret } from "./rig.ts";

const RANDOM = "{{ randAlphaNum 12 }}";

describe.each(HELMS)("%s", (helm) => {
  test("a release is adopted as it stands, upgraded, and handed back", async () => {
    const extra = "{{ if .Values.extra }}  labels: {extra: here}\n{{ end }}";
    const app = configMap("app", "{{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Values.v }}").replace(
      /^data:/m,
      `${extra}data:`,
    );
    const it = await chartRig(
      app + secret("password", RANDOM, { hook: "pre-install" }) + configMap("migrate", "", { hook: "pre-upgrade" }),
      { helm },
    );
    await it.helm("install", "shop", it.chart);
    await it.helm("upgrade", "shop", it.chart, "--set", "v=a");
    const [password, uid] = [await it.passwordOf("password"), await it.uidOf("configmap/app")];

    const adopted = await it.cli("apply", it.chart, "--set", "v=a", "--adopt", "--yes");
    expect(adopted.stdout.replace(/\s+/g, " ")).toMatch(
      /helm uninstall.*kubectl delete secrets [^`]* --kubeconfig \S+ --context \S+`/,
    );
    expect(adopted.stdout.match(/is\s+still\s+there/g)).toHaveLength(1);
    expect([adopted.stdout.includes("migrate"), await it.valueOf("app")]).toEqual([false, "2 false a"]);
    const upgraded = await it.apply({ helm: { set: ["v=b", "extra=1"] } });
    expect([hooksOf(upgraded.plan), await it.valueOf("app")]).toEqual([["pre-upgrade migrate"], "3 false b"]);
    expect((await it.apply({ helm: { set: ["v=b", "extra=1"] } })).revision).toBe(upgraded.revision);

    expect((await it.cli("forget", "--yes")).status).toBe(0);
    expect(await it.kubectl("get", "configmaps,secrets,leases", "-oyaml", "--show-managed-fields")).not.toContain(
      "leadline",
    );
    await it.helm("upgrade", "shop", it.chart, "--set", "v=c,extra=1");
    await it.helm("upgrade", "shop", it.chart, "--set", "v=c");
    expect(await it.get("configmap/app", "{.metadata.uid} {.data.value} {.metadata.labels.extra}")).toBe(
      `${uid} 4 false c `,
    );
    expect(await it.passwordOf("password")).toBe(password);
  });

  test("a release is adopted as it stands where its manifests show another revision than Helm has counted", async () => {
    const it = await chartRig(
      configMap("app", "{{ .Release.Revision }}") + configMap("migrate", "", { hook: "pre-upgrade" }),
      { helm },
    );
    const adoption = async () => {
      const plan = await it.plan({ adopt: true });
      return [...plan.changes.map(({ action }) => action), ...hooksOf(plan)];
    };
    await it.helm("install", "shop", it.chart);
    await it.helm("uninstall", "shop", "--keep-history");
    await it.helm("install", "shop", it.chart, "--replace");
    expect(await adoption()).toEqual(["unchanged"]);
    await it.helm("upgrade", "shop", it.chart);
    await it.helm("rollback", "shop", "2");
    expect([await it.valueOf("app"), await adoption()]).toEqual(["1", ["unchanged"]]);
  });

  test("Helm installs over a forgotten stack", async () => {
    const it = await chartRig(configMap("app", "{{ .Values.v }}"), { helm });
    await it.apply();
    await it.cli("forget", "--yes");
    await it.helm("install", "shop", it.chart, "--set", "v=helm");
    expect(await it.valueOf("app")).toBe("helm");
  });
});

test.each([[[]], [["--server-side"]]])(
  "kubectl apply %s takes over a forgotten stack, and later removes a field",
  async (flags) => {
    const it = await chartRig("");
    const file = (data: string) =>
      join(folderWith({ "a.yaml": `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata: ${data}` }), "a.yaml");
    await it.apply({ sources: [file("{a: x, b: x}")] });
    expect(await it.cli("forget")).toMatchObject({ status: 1, stderr: expect.stringContaining("--yes") });
    expect((await it.cli("forget", "--yes")).stdout).toMatch(/^Stack .* It leaves 1 object in place\.\n$/);
    for (const data of ["{a: z, b: x}", "{a: z}"]) await it.kubectl("apply", ...flags, "-f", file(data));
    expect(await it.get("configmap/app", "{.data}")).toBe('{"a":"z"}');
  },
);

test("crds/ is shared: a second stack leaves an equal one alone, and nothing deletes it", async () => {
  const group = `${uniqueName()}.example.com`;
  const it = await chartRig(configMap("{{ .Release.Name }}"), { files: { "crds/a.yaml": crd(group, "a") } });
  const holder = () =>
    it.get(`crd/widgets.${group}`, "{.metadata.annotations.leadline/stack} {.spec.names.shortNames[0]}");
  await it.apply();
  const held = await holder();
  const { revision } = await it.apply({ stack: "second" });
  expect((await it.apply({ stack: "second" })).revision).toBe(revision);

  it.write(crd(group, "b"), "crds/a.yaml");
  expect((await it.plan({ stack: "second" })).problems).toMatchObject([
    { code: "other-stack", message: expect.stringContaining("--skip-crds") },
  ]);
  await it.apply({ stack: "second", helm: { skipCrds: true } });
  expect((await it.plan({ helm: { skipCrds: true } })).changes).toContainEqual(
    expect.objectContaining({ action: "forget" }),
  );
  await it.destroy();
  expect(await holder()).toBe(held);

  await it.apply();
  expect(await holder()).toBe(held.replace(/a$/, "b"));
});

test("adoption restarts no pod for a checksum that the install made up, and a real change still does", async () => {
  const password = `{{ .Values.password | default (dig "data" "password" (randAlpha 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") | b64dec) }}`;
  const checksum = '"checksum": {{ include (print .Template.BasePath "/login.yaml") . | sha256sum | quote }}, "sandbox';
  const it = await chartRig(deployment("db", "ready").replace('"sandbox', checksum), {
    files: { "templates/login.yaml": secret("login", password) },
  });
  await it.helm("install", "shop", it.chart);
  const restarts = async (...set: string[]) =>
    (await it.apply({ adopt: true, wait: false, helm: { set } })).plan.changes.some(({ rollout }) => rollout);
  expect([await restarts(), await restarts(), await restarts("password=new-one")]).toEqual([false, false, true]);
});

test("adoption names what the release has and the chart lacks, and leaves it", async () => {
  const it = await chartRig(configMap("app") + configMap("old"));
  await it.helm("install", "shop", it.chart);
  it.write(configMap("app"));
  const { plan } = await it.apply({ adopt: true });
  expect(plan.warnings.find(({ code }) => code === "left-behind")?.message).toContain("ConfigMap old");
  expect(await it.uidOf("configmap/old")).not.toBe("");
});

test("a kept object comes back to the stack that wrote it, by a rollback or after a destroy", async () => {
  const it = await chartRig(configMap("app") + configMap("data", "", { "resource-policy": " Keep" }));
  await it.apply();
  const uid = await it.uidOf("configmap/data");
  await it.apply({ sources: [folderWith({ "a.yaml": configMap("app") })] });
  await rollback(it.stack);
  await it.destroy();
  await it.apply();
  expect(await it.uidOf("configmap/data")).toBe(uid);
});

test("a chart's unknown field is refused with a way out, which warns", async () => {
  const it = await chartRig(
    `${configMap("app")}colour: red\n${configMap("seed", "", { hook: "pre-install" })}colour: red`,
  );
  expect((await it.plan()).problems.map(({ message }) => message).join()).toMatch(/colour.*--drop-unknown-fields/);
  const { plan } = await it.apply({ helm: { dropUnknownFields: true } });
  expect(plan.warnings).toMatchObject(
    ["seed", "app"].map((name) => ({ code: "unknown-field-dropped", object: { name } })),
  );
});

describe("a saved plan", () => {
  const templates =
    `{{ $name := randAlpha 8 | lower }}\n${secret("login-{{ $name }}", RANDOM)}` +
    configMap("user", "--from=login-{{ $name }}") +
    configMap("app", RANDOM) +
    secret("token", RANDOM, { hook: "pre-install,pre-upgrade" });

  test("applies with the random names that it showed, and for a stack that exists with the values too", async () => {
    const it = await chartRig(templates);
    const out = join(scratchFolder(), "plan");
    for (const isNew of [true, false]) {
      const { changes } = await it.plan({ out });
      await apply({ plan: out, kubeconfig: it.stack.kubeconfig });
      const { name = "" } = changes.find(({ kind, action }) => kind === "Secret" && action === "create") ?? {};
      const password = await it.passwordOf(name);
      expect([password.length, readFileSync(out, "utf8").includes(password)]).toEqual([12, false]);
      expect(await it.valueOf("user")).toBe(`--from=${name}`);
      if (!isNew) expect(changes.find(({ name }) => name === "app")?.fields?.[0]?.after).toBe(await it.valueOf("app"));
    }
  });

  test("applies the value that it showed, where a chart picks one of a few", async () => {
    const it = await chartRig(configMap("app", "{{ .Values.v }}") + configMap("cron", "{{ randInt 0 3 }}"));
    const out = join(scratchFolder(), "plan");
    await it.apply();
    const before = await it.valueOf("cron");
    const { changes } = await it.plan({ out, helm: { set: ["v=1"] } });
    await apply({ plan: out, kubeconfig: it.stack.kubeconfig });
    expect(await it.valueOf("cron")).toBe(changes.find(({ name }) => name === "cron")?.fields?.[0]?.after ?? before);
  });

  test("holds no password of a chart's URL, and none that is given as JSON", async () => {
    const it = await chartRig(configMap("app") + secret("login", "{{ .Values.password }}"));
    const folder = scratchFolder();
    await it.helm("package", it.chart, "--destination", folder);
    const server = await serveChart({ "1.0.0": readFileSync(join(folder, "shop-1.0.0.tgz")) });
    const given = {
      sources: [`http://me:hunter2@${server.host}/app-1.0.0.tgz`],
      helm: { setJson: ['password="hunter2"'] },
    };
    const out = join(folder, "plan");
    for (const again of [given, {}]) {
      await it.plan({ ...given, out });
      expect(readFileSync(out, "utf8")).not.toContain("hunter2");
      await apply({ plan: out, kubeconfig: it.stack.kubeconfig, ...again });
    }
    server.close();
  });
});

test("an immutable Secret with a random value is replaced only with consent", async () => {
  const it = await chartRig(secret("login", RANDOM, {}, "immutable: true"));
  await it.apply();
  expect((await it.plan()).problems).toMatchObject([{ code: "needs-consent" }]);
});

test("a Secret's value is masked where the chart copies it, the old value of an adopted release too", async () => {
  const copy = (name: string, annotations = {}) => configMap(name, "db://me:{{ .Values.password }}@db", annotations);
  const rest =
    secret("login", "{{ .Values.password }}") + copy("url") + copy("migrate", { hook: "pre-install,pre-upgrade" });
  const it = await chartRig(rest + copy("dropped"), {
    files: { "templates/NOTES.txt": "Log in with {{ .Values.password }}." },
  });
  await it.helm("install", "shop", it.chart, "--set", "password=CANARY-1");
  it.write(rest + configMap("dropped", "elsewhere"));
  for (const password of ["CANARY-2", "CANARY-3"]) {
    const flags = [it.chart, "--set", `password=${password}`, "--adopt"];
    const out = join(scratchFolder(), "plan");
    const outputs = [
      await it.cli("plan", ...flags, "--json", "--out", out),
      await it.cli("render", ...flags.slice(0, -1)),
      await it.cli("apply", ...flags, "--yes"),
    ];
    expect(outputs.map(({ status }) => status)).toEqual([0, 0, 0]);
    expect(JSON.stringify(outputs) + readFileSync(out, "utf8")).not.toContain("CANARY");
    expect(outputs[2]?.stdout).toContain("Log in with (secret).");
  }
});

test("the diff of a chart against itself is empty, and that of a hook alone is not", async () => {
  const steady = configMap("app", `${RANDOM} {{ .Release.Revision }} {{ .Release.IsInstall }}`);
  const it = await chartRig(steady + configMap("migrate", "old", { hook: "pre-upgrade" }));
  expect((await it.cli("diff", it.chart, it.chart, "--detailed-exitcode")).status).toBe(0);
  const next = folderWith({
    "Chart.yaml": readFileSync(join(it.chart, "Chart.yaml")),
    "templates/all.yaml": steady + configMap("migrate", "new", { hook: "pre-upgrade" }),
  });
  expect(await it.cli("diff", it.chart, next)).toMatchObject({ stdout: expect.stringMatching(/migrate.*old.*new/s) });
});
