import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { placeOf } from "../../src/object/declaration.ts";
import { dig, equal, type Json, stringifyJson } from "../../src/object/json.ts";
import { parsePath } from "../../src/object/path.ts";
import { LeadlineError } from "../../src/object/problem.ts";
import { LIMITS } from "../../src/source/limits.ts";
import { readManifests } from "../../src/source/manifests.ts";
import { toYaml } from "../../src/source/yaml-writer.ts";
import { configMap, namesOf, refusal, sample } from "./support.ts";
import { mistypedBody } from "./yaml-samples.ts";

const read = (text: string) => readManifests(text, "app.yaml");
const specOf = (yaml: string): Json | undefined => read(sample(`spec: ${yaml}\n`))[0]?.manifest.spec;
const asJson = (name: string, indent?: number): string =>
  stringifyJson(
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, big: 9007199254740993n, text: '}"{\\' },
    indent,
  );

describe("values", () => {
  test.each<[string, Json]>([
    ["[0644, 0o644, 089, 0x1F, 0b11, 1_000, 1e3]", [420, 420, 89, 31, 3, 1000, 1000]],
    ["[y, yes, On, NO, oN]", [true, true, true, false, "oN"]],
    ["[12:30, 2024-04-01, =, 123e4567]", ["12:30", "2024-04-01", "=", "123e4567"]],
    ["[9007199254740991, 9007199254740993]", [9007199254740991, 9007199254740993n]],
    ["{9000: a, on: b, 0755: c}", { 9000: "a", true: "b", 493: "c" }],
  ])("%s", (yaml, value) => expect(specOf(yaml)).toEqual(value));

  test("an alias is a copy", () => {
    const spec = specOf("{a: &a {list: [{}]}, b: *a, c: {<<: *a}}");
    expect(dig(spec, "b.list")).toEqual([{}]);
    expect(new Set(["a", "b", "c"].map((key) => dig(spec, `${key}.list`))).size).toBe(3);
  });

  test.each(["\n  __proto__:\n    a: 1", "{<<: {__proto__: {a: 1}}}", '{"__proto__": {"a": 1}}'])(
    "__proto__ is a key in %j",
    (yaml) => {
      expect(stringifyJson(specOf(yaml))).toBe('{"__proto__":{"a":1}}');
      expect(Object.getPrototypeOf(specOf(yaml))).toBe(Object.prototype);
    },
  );
});

describe("documents", () => {
  test("empty ones are passed over", () => {
    expect(read("")).toEqual([]);
    expect(namesOf(read(`# note\n---\n---\nnull\n--- # note\n${configMap("a")}---\n~\n---`))).toEqual(["a"]);
  });

  test("nothing after an end marker is lost", () => {
    const objects = read(`${configMap("a")}...\n${configMap("b")}--- ${asJson("c")}\n`);
    expect(objects.map(({ origin }) => origin.line)).toEqual([1, 6, 10]);
  });

  test("JSON comes as a stream, and may go on as YAML", () => {
    const objects = read(`${asJson("a")}${asJson("b")}\n\n${asJson("c", 2)}\n---\n${configMap("d")}`);
    expect(namesOf(objects)).toEqual(["a", "b", "c", "d"]);
    expect(objects.map(({ origin }) => origin.line)).toEqual([1, 1, 3, 13]);
    expect(objects[2]?.manifest).toMatchObject({ big: 9007199254740993n, text: '}"{\\' });
    expect(objects[2]?.origin.lineOf?.(["metadata", "name"])).toBe(7);
  });

  test("Lists are unwrapped, and a typed one lends its type", () => {
    const objects = read(`apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ConfigMapList
    items:
      - metadata: {name: a}
      - data: {}
        metadata: {name: b}
  - {apiVersion: v1, kind: List, items: null}
  - {apiVersion: example.com/v1, kind: AccessList, metadata: {name: c}}
`);
    expect(objects.map(({ manifest, origin }) => `${manifest.kind} ${origin.line}`)).toEqual([
      "ConfigMap 7",
      "ConfigMap 8",
      "AccessList 11",
    ]);
    expect(objects[1]?.origin.lineOf?.(["metadata", "name"])).toBe(9);
  });

  test.each([
    ["spec.containers[name=b].image", 15],
    ["spec.containers[0]", 13],
    ["spec.containers[name=b].ports[0]", 14],
    ["spec.containers[name=gone]", 12],
    ["spec.493", 16],
    ["spec.again.name", 17],
    ["status", 7],
  ])("%s is on line %i", (path, line) => {
    const body = "spec:\n  containers:\n    - &a {name: a}\n    - name: b\n      image: x\n  0755: x\n  again: *a\n";
    const [, object] = read(`${configMap("a")}---\n# note\n${sample(body)}`.replaceAll("\n", "\r\n"));
    expect(object && placeOf(object.origin, parsePath(path))).toBe(`app.yaml:${line}`);
  });
});

describe("refusals", () => {
  test.each([
    ["kind: A\nmetadata: {name: a}", "invalid-manifest", 1, "no apiVersion"],
    ["apiVersion: v1\nKind: A\nmetadata: {name: a}", "invalid-manifest", 2, "spell it kind"],
    ["apiVersion: v1\nkind: A\nmetadata:\nname: a", "invalid-manifest", 3, "no metadata.name"],
    ["apiVersion: v1\nkind: A\nmetadata: a", "invalid-manifest", 3, "must be a mapping"],
    ["apiVersion: v1\nkind: A\nmetadata:\n  generateName: a-", "generate-name", 4, "Give it a metadata.name"],
    ["apiVersion: v1\nkind: List\nitems: {}", "invalid-manifest", 3, "must be a list"],
    [configMap("123"), "invalid-manifest", 4, "Put it in quotes"],
    [configMap("a", "  namespace: no"), "invalid-manifest", 5, "reads it as a boolean"],
    ["replicas: 1", "not-a-manifest", 1, "no apiVersion, kind or metadata"],
    [`[${asJson("a")}]`, "not-a-manifest", 1, "v1 List"],
    [configMap("a", "data:\n\ta: b"), "invalid-yaml", 6, "tab"],
    [configMap("a", "data:\n\u00a0\u00a0a: b"), "invalid-manifest", 6, "no-break"],
    [configMap("a", 'data:\n  a: "b\n  c: "d"\n  e: f'), "invalid-yaml", 6, "not closed"],
    [configMap("a", "data:\n  a: [b\n  c: d\n"), "invalid-yaml", 6, "not closed"],
    [configMap("a", "data:\n  a: b\n c: d"), "invalid-yaml", 7, "indentation"],
    [configMap("{{ .Release.Name }}"), "invalid-yaml", 4, "template"],
    [configMap("a", "<<<<<<< HEAD\nx: 1\n=======\nx: 2\n>>>>>>> b"), "invalid-yaml", 6, "merge conflict"],
    [`\`\`\`yaml\n${configMap("a")}\`\`\`\n`, "invalid-yaml", 1, "code fence"],
    [asJson("a", 2).replace('"big"', '// note\n  "big"'), "invalid-yaml", 7, "// or /* comments"],
    [configMap("a").replace("kind: ", "kind:\u00a0"), "invalid-yaml", 3, "no-break"],
    [configMap("a", "x: .inf"), "invalid-yaml", 5, "infinite"],
    [configMap("a", "x: *nothing"), "invalid-yaml", 5, "no earlier anchor"],
    [configMap("a", "x: &a [*a]"), "invalid-yaml", 5, "inside the value"],
    [configMap("a", "x: a \u2028 b"), "invalid-yaml", 5, "separator"],
    [`${asJson("a", 2)}\n${asJson("b", 2).slice(0, -2)}`, "invalid-yaml", 17, "not valid YAML or JSON"],
  ])("%j", async (text, code, line, words) => {
    expect(await refusal(() => read(text))).toMatchObject([
      { code, source: `app.yaml:${line}`, message: expect.stringContaining(words) },
    ]);
  });

  test("a null namespace is none", () => {
    expect(read(configMap("a", "  namespace:\n"))[0]?.manifest.metadata).toEqual({ name: "a" });
  });

  test("every document's problems come at once", async () => {
    const problems = await refusal(() => read(`a: b: c\n---\n${configMap("a")}---\nkind: A\n`));
    expect(problems.map(({ source }) => source)).toEqual(["app.yaml:1", "app.yaml:8", "app.yaml:8"]);
  });

  test("no message quotes the text", () => {
    const planted = fc.tuple(
      mistypedBody,
      fc.nat(),
      fc.constantFrom("", "!", "!!int ", "!a!", "!<", "*", "&", "%", '"\\', "!{", "\n%TAG "),
    );
    const messages = fc.sample(planted, { seed: 1, numRuns: 1500 }).flatMap(([body, place, before]) => {
      const at = body.indexOf(" ", place % body.length) + 1;
      try {
        read(sample(`${body.slice(0, at)}${before}hunter2${before}${body.slice(at)}`));
        return [];
      } catch (error) {
        if (!(error instanceof LeadlineError)) throw error;
        return [JSON.stringify([error.problems, error.stack, error.cause])];
      }
    });
    expect(messages.length).toBeGreaterThan(500);
    expect(messages.filter((message) => message.includes("unter2"))).toEqual([]);
  });
});

describe("objects that run together", () => {
  const item = (name: string): string => `apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: ${name}}\n`;
  const list = (items: string): string => `apiVersion: v1\nkind: List\nitems:\n${items}`;

  test.each([
    ["with no separator", configMap("a") + configMap("b"), 7],
    ["of two kinds and one name", configMap("a") + configMap("a").replace("ConfigMap", "Secret"), 6],
    ["in two namespaces", configMap("a", "  namespace: x\n") + configMap("a", "  namespace: z\n"), 8],
    ["where the first file lacks its last newline", `${configMap("a", "data:\n  a: b")}---\n${configMap("b")}`, 9],
    ["where the separator is in a comment", `${configMap("a")}# ---\n${configMap("b")}`, 8],
    ["as two Lists", list(`- ${item("a")}`) + list(`- ${item("b")}`), 9],
    ["as items with no dash between", list(`- ${item("a")}  ${item("b")}`), 9],
    [
      "in JSON",
      '{"apiVersion": "v1", "kind": "Secret", "data": { },\n"metadata": {"name": "a"},\n"metadata": {"name": "b"}}',
      3,
    ],
  ])("%s are refused", async (_, text, line) => {
    expect(await refusal(() => read(text))).toMatchObject([{ code: "missing-separator", source: `app.yaml:${line}` }]);
  });

  test.each([
    ["a key that is repeated for the same object", configMap("a") + configMap("a"), ["a"]],
    ["a repeated key in JSON", '{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b", "name": "a"}}', ["a"]],
    ["a repeated key further in", configMap("a", "roleRef:\n  kind: Role\n  kind: ClusterRole\n"), ["a"]],
    ["an override of a merged key", list(`- &a\n  ${item("a")}- <<: *a\n  metadata: {name: b}\n`), ["a", "b"]],
  ])("%s loses nothing, and is read", (_, text, names) => expect(namesOf(read(text))).toEqual(names));
});

describe("limits", () => {
  const codeOf = async (text: string) => (await refusal(() => read(text))).map(({ code }) => code);
  const styles: Record<string, (depth: number) => string> = {
    flow: (depth) => sample(`spec: ${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}`),
    block: (depth) => sample(`spec:\n${"- ".repeat(depth - 1)}a\n`),
    json: (depth) => `${asJson("a").slice(0, -1)},"spec":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`,
    alias: (depth) =>
      sample(`a: &a ${"[".repeat(150)}${"]".repeat(150)}\nb: ${"[".repeat(depth - 151)}*a${"]".repeat(depth - 151)}`),
  };

  test.each(Object.entries(styles))("nesting in %s style", async (_, nested) => {
    expect(read(nested(LIMITS.depth))).toHaveLength(1);
    expect(await codeOf(nested(LIMITS.depth + 1))).toEqual(["too-deep"]);
    expect(await codeOf(nested(100_000))).toEqual(["too-deep"]);
  });

  const doubling = (first: string, levels: number): string =>
    sample(
      `a0: &a0 ${first}\n${Array.from({ length: levels }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`).join("")}`,
    );

  test("aliases, by count, by text and over a file's documents", async () => {
    expect(read(doubling("x", 15))).toHaveLength(1);
    expect(await codeOf(doubling("x", 60))).toEqual(["too-many-aliases"]);
    expect(await codeOf(doubling("x".repeat(100_000), 10))).toEqual(["too-many-aliases"]);
    expect(await codeOf(`${doubling("x", 15)}---\n`.repeat(20))).toEqual(["too-many-aliases"]);
  });

  test("one object, by its values and by its text", async () => {
    expect(await codeOf(sample(`spec:\n${"- 1\n".repeat(LIMITS.objectValues)}`))).toEqual(["object-too-large"]);
    const half = "x".repeat(LIMITS.objectCharacters / 2);
    expect(read(sample(`a: ${half}\n`))).toHaveLength(1);
    expect(await codeOf(sample(`a: ${half}\nb: ${half}\n`))).toEqual(["object-too-large"]);
  });

  test("lines", async () => expect(await codeOf("\r".repeat(LIMITS.lines + 1))).toEqual(["file-too-large"]));

  test.each(["a: b: c\n---\n", "{}\n"])("problems, in a file of %j", async (document) => {
    const codes = await codeOf(document.repeat(1000));
    expect([codes.length, codes.at(-1)]).toEqual([LIMITS.problems + 1, "too-many-problems"]);
  });

  test("size", async () => expect(await codeOf("#".repeat(LIMITS.bytes + 1))).toEqual(["file-too-large"]));
});

test("a word of three megabytes is written, and read back the same", () => {
  const data = { long: `${"x".repeat(3_000_000)}\u0085"`, plain: "y".repeat(1_000_000), short: "a" };
  const manifest = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, data };
  expect(equal(readManifests(toYaml(manifest), "a.yaml")[0]?.manifest, manifest)).toBe(true);
});
