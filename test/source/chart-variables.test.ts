import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { create } from "tar/create";
import { expect, onTestFinished, test } from "vitest";
import type { ChartOutputUse, KnownOutput } from "../../src/object/declaration.ts";
import { textAt } from "../../src/object/json.ts";
import { valuesFiller } from "../../src/source/helm/variables.ts";
import { type HelmOptions, loadSources } from "../../src/source/load.ts";
import { fillVariables, type Variables } from "../../src/source/variables.ts";
import { chartYaml, configMap, dataOf, folderWith, HELMS, onlyOnPath, RELEASE, refusal } from "./support.ts";

const AWKWARD = 'a,b={c}\\ "d" $& ${vars.word}';
const knownOutputs: KnownOutput[] = [
  { stack: "db", name: "text", value: AWKWARD, secret: false },
  { stack: "db", name: "size", value: 10_000_000, secret: false },
  { stack: "db", name: "tls", value: false, secret: false },
  { stack: "db", name: "token", value: "hunter2,of-the-db", secret: true },
];
const variables: Variables = new Map<string, string | KnownOutput>([
  ["word", "hello"],
  ...knownOutputs.map((output) => [output.name, output] as const),
]);

test.for(HELMS)("%s sees each variable's value and type, however the chart is given it", async (spec) => {
  await onlyOnPath("helm", spec);
  const cwd = folderWith({
    "chart/Chart.yaml": chartYaml("chart"),
    "chart/values.yaml": "own: ${vars.word}\n",
    "chart/templates/all.yaml": configMap(
      "all",
      `data:
  json: {{ omit .Values "own" "file" "token" | toJson | quote }}
  computed: {{ list (upper .Values.own) (upper .Values.file) .Values.size | join " " }}
  token: {{ upper .Values.token }}`,
    ),
    "values.yaml": "fromFile: ${vars.text}\n",
    "text.txt": "say ${vars.word}",
  });
  const helm: HelmOptions = {
    values: ["values.yaml"],
    setJson: ['json={"a":"${vars.tls}"}', "tls=1,kept=2"],
    set: ["tls=true,list={${vars.word},b},env[0].name=n", "token=weak", "overridden=${vars.token}"],
    setString: ["tls=$\\{vars.tls}", "size=${vars.size}", "env[0].value=${vars.text}", "token=${vars.token}"],
    setFile: ["file=text.txt"],
  };
  helm.setString?.push("overridden=plain", "escaped=$${vars.word}");
  const objects = await loadSources(["chart"], { ...RELEASE, cwd, helm, variables, knownOutputs });
  fillVariables(objects, variables);

  const [{ manifest, secrets } = expect.unreachable()] = objects;
  expect(JSON.parse(textAt(manifest, "data.json") ?? "")).toEqual({
    fromFile: AWKWARD,
    json: { a: false },
    kept: 2,
    tls: false,
    list: ["hello", "b"],
    env: [{ name: "n", value: AWKWARD }],
    size: 10_000_000,
    overridden: "plain",
    escaped: "${vars.word}",
  });
  expect(manifest.data).toMatchObject({ computed: "HELLO SAY HELLO 10000000", token: "HUNTER2,OF-THE-DB" });
  expect(secrets).toEqual([["data", "token"]]);
});

test.for(HELMS)("%s sees the variables in a subchart's own values, which keep their precedence", async (spec) => {
  await onlyOnPath("helm", spec);
  const subchart = (folder: string, name: string) => ({
    [`${folder}/Chart.yaml`]: chartYaml(name),
    [`${folder}/values.yaml`]:
      "word: ${vars.word}\ntoken: ${vars.token}\nparents: ${vars.word}\nunused: ${vars.ofAnotherEnvironment}\n",
    [`${folder}/kept.txt`]: "kept",
    [`${folder}/templates/all.yaml`]: configMap(
      "{{ .Chart.Name }}",
      `data:
  computed: {{ list .Values.word .Values.parents (.Files.Get "kept.txt") | join " " | upper | trim }}
  token: {{ upper .Values.token }}`,
    ),
  });
  const dependencies =
    "dependencies:\n- {name: plain, version: 1.0.0, alias: other}\n- {name: packed, version: 1.0.0}\n";
  const cwd = folderWith({
    "chart/Chart.yaml": chartYaml("chart", dependencies),
    "chart/.helmignore": "*.txt\n",
    "chart/values.yaml": "other:\n  parents: over-${vars.word}\n",
    ...subchart("chart/charts/plain", "plain"),
    ...subchart("packed", "packed"),
    ...subchart("packed/charts/nested", "nested"),
  });
  await create({ file: join(cwd, "chart/charts/packed-1.0.0.tgz"), cwd, gzip: true }, ["packed"]);
  rmSync(join(cwd, "packed"), { recursive: true });
  const chartOutputs: ChartOutputUse[] = [];
  const helm = { set: ["packed.nested.parents=set"] };
  const objects = await loadSources(["chart"], { ...RELEASE, cwd, helm, variables, knownOutputs, chartOutputs });

  const token = "HUNTER2,OF-THE-DB";
  expect(["other", "packed", "nested"].map((name) => dataOf(objects, name))).toEqual([
    { computed: "HELLO OVER-HELLO", token },
    { computed: "HELLO HELLO KEPT", token },
    { computed: "HELLO SET KEPT", token },
  ]);
  expect(objects.map(({ secrets }) => secrets)).toEqual(Array(3).fill([["data", "token"]]));
  expect(chartOutputs.map(({ origin }) => origin.file)).toContain("chart/charts/packed-1.0.0.tgz/values.yaml");
});

test.for(HELMS)("%s sees the variables in a file of values at a URL", async (spec) => {
  await onlyOnPath("helm", spec);
  const text =
    "gone: null\nunused: ${vars.ofAnotherEnvironment}\ndb:\n  list: [1, '${vars.word}']\n  token: ${vars.token}\n  later: ${vars.word}\n  port: 1\n";
  const server = createServer(({ url }, response) =>
    url === "/values.yaml" ? response.end(text) : response.writeHead(404).end(),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const site = `http://me:pa55word@127.0.0.1:${(server.address() as AddressInfo).port}`;
  const cwd = folderWith({
    "chart/Chart.yaml": chartYaml("chart"),
    "chart/values.yaml": "gone: default\n",
    "chart/templates/all.yaml": configMap(
      "all",
      `data:
  json: {{ list .Values.gone (omit .Values.db "token") | toJson | upper | quote }}
  token: {{ upper .Values.db.token }}`,
    ),
    "later.yaml": "db: { later: wins }\n",
  });
  const load = (...values: string[]) =>
    loadSources(["chart"], { ...RELEASE, cwd, helm: { values }, variables, knownOutputs });

  expect(await load(`${site}/values.yaml`, "later.yaml")).toMatchObject([
    {
      manifest: { data: { json: '[NULL,{"LATER":"WINS","LIST":[1,"HELLO"],"PORT":1}]', token: "HUNTER2,OF-THE-DB" } },
      secrets: [["data", "token"]],
    },
  ]);
  const problems = await refusal(() => load(`${site}/missing.yaml`));
  expect(problems).toMatchObject([{ code: "helm-failed", message: expect.stringContaining("404") }]);
  expect(JSON.stringify(problems)).not.toContain("pa55word");
});

test.for([
  ["{{ required `needed` .Values.word | sha256sum }}", true],
  ["{{ if .Values.word }}on{{ end }}", true],
  ["{{ int .Values.word }}", true],
  ["{{ randAlphaNum 20 }}", false],
] as const)("an unknown name in a chart's own values, for %s, is an error: %s", async ([template, isError]) => {
  await onlyOnPath("helm", HELMS[0]);
  const cwd = folderWith({
    "chart/Chart.yaml": chartYaml("chart"),
    "chart/values.yaml": "unused: ${vars.ofAnotherEnvironment}\nword: ${vars.wrod}\n",
    "chart/templates/all.yaml": configMap("all", `data:\n  a: "${template}"`),
  });
  const load = (...set: string[]) => loadSources(["chart"], { ...RELEASE, cwd, helm: { set }, variables });
  expect(await load(...(isError ? ["word=overridden"] : []))).toHaveLength(1);
  if (isError)
    expect(await refusal(load)).toMatchObject([
      { code: "unknown-variable", source: "chart/values.yaml:2", message: expect.stringMatching(/"wrod".*word/) },
    ]);
});

test("a secret output is kept off Helm's command line, or refused", async () => {
  const { fillFlags } = valuesFiller({ variables, knownOutputs });
  expect(fillFlags({ set: ["url=pg://${vars.token}@db"] }, { file: "chart" })).toEqual({
    set: [],
    setString: [],
    setJson: [],
    secretTexts: [{ key: "url", text: "pg://hunter2,of-the-db@db" }],
  });
  const problems = await refusal(() => fillFlags({ set: ["all={${vars.token},b}"] }, { file: "chart" }));
  expect(problems).toMatchObject([{ code: "invalid-option", message: expect.stringContaining("values file") }]);
});
