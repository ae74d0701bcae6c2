import fc from "fast-check";
import { expect, test } from "vitest";
import { equal, type Json } from "../../src/object/json.ts";
import { problemsOf } from "../../src/object/problem.ts";
import { readManifests } from "../../src/source/manifests.ts";
import { readBlockStyle } from "../../src/source/yaml/block/read.ts";
import { build } from "../../src/source/yaml/build.ts";
import { parse } from "../../src/source/yaml/parse.ts";
import { toYaml } from "../../src/source/yaml-writer.ts";
import { kubectlReads, sample } from "./support.ts";
import { json, mistypedBody, nearScalar, yamlBody } from "./yaml-samples.ts";

const seed = Number(process.env.LEADLINE_TEST_SEED ?? 1);
const draw = <T>(arbitrary: fc.Arbitrary<T>, numRuns: number): T[] => fc.sample(arbitrary, { seed, numRuns });

function weRead(body: string): Json | undefined {
  try {
    return readManifests(sample(body), "sample.yaml")[0]?.manifest.spec;
  } catch (error) {
    problemsOf(error);
    return undefined;
  }
}

/** Both readings of each body that kubectl accepts. */
async function readings(bodies: string[]) {
  const theirs = await kubectlReads(bodies);
  const accepted = bodies.flatMap((body, index) =>
    theirs[index] === undefined ? [] : [{ body, kubectl: theirs[index], ours: weRead(body) }],
  );
  expect(accepted.length).toBeGreaterThan(bodies.length / 3);
  return accepted;
}

const differ = ({ kubectl, ours }: { kubectl?: Json; ours?: Json }): boolean => !equal(kubectl, ours);

test("scalars and keys mean what they mean to kubectl", async () => {
  const bodies = draw(nearScalar, 600).flatMap((text) => [
    `spec:\n  a: ${text}\n`,
    `spec: [\n  ${text}, 1]\n`,
    // Leadline refuses these two as keys as well as values.
    ...(/^\.(?:inf|NaN)$/.test(text) ? [] : [`spec:\n  ${text}: 1\n`]),
  ]);
  expect((await readings(bodies)).filter(differ)).toEqual([]);
});

test("documents mean what they mean to kubectl", async () => {
  expect((await readings(draw(yamlBody, 1000))).filter(differ)).toEqual([]);
});

test("a mistyped document is never read otherwise than by kubectl, and seldom refused where kubectl is not", async () => {
  const all = await readings(draw(mistypedBody, 2000));
  expect(all.filter(({ ours }) => ours !== undefined).filter(differ)).toEqual([]);
  expect(all.filter(({ ours }) => ours === undefined).length).toBeLessThan(all.length / 100);
});

test("what kubectl allows beyond the specification, and its anchors, merges and tags", async () => {
  const bodies = [
    'spec: [\n"a",\n]\n',
    "spec:\n  a:\n    b: {\n  c: 1,\nd: 'x\ny'\n}\n",
    "spec:\t[a,\tb]\n",
    'spec: "it\\\'s"\n',
    'spec: "a"#note\n',
    "spec: [a,#note\n  b]\n",
    "spec: [http:, https:]\n",
    "spec: [apply, -f, -]\n",
    "spec: {a:, b:1, c: d:e}\n",
    'spec: "a\\\n\n  b"\n',
    'spec: "a\x85  b\u2028c"\n',
    "spec: |\n  no newline at the end",
    "spec: {a: 1, a: 2}\n",
    "a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nspec:\n  z: 0\n  <<: [*a, *b]\n  w: 3\n",
    'spec:\n  <<: {a: 1}\n  "<<": 2\n',
    "a: &a 1\nb: &b [*a]\nc: &a 2\nspec: [*a, *b]\n",
    "a: &k on\nspec:\n  *k : 1\n",
    "spec: [!!str 1, !!int '2', !!float 3, !!bool 'yes', !!null '', !!binary aGVsbG8=, !Ref 4, ! 5, !!timestamp 2024-04-01]\n",
    "spec: !!set {a, b}\n",
    "spec:\n  ? a\n    b\n  : 1\n...\n",
    "spec: 1\n---#note\n",
  ];
  const all = await readings(bodies);
  expect(all.map(({ body }) => body)).toEqual(bodies);
  expect(all.filter(differ)).toEqual([]);
});

test("the short cut for block style reads what the full parser reads, or gives up", () => {
  const read = draw(fc.oneof(yamlBody, mistypedBody), 4000).filter((body) => readBlockStyle(body) !== undefined);
  expect(read.length).toBeGreaterThan(1000);
  const full = (body: string): Json => build(parse(body), { values: 0, characters: 0 })[0]?.value ?? null;
  expect(read.filter((body) => !equal(readBlockStyle(body), full(body)))).toEqual([]);
});

test("what toYaml writes, kubectl and Leadline read back", async () => {
  const values = draw(json, 1500);
  const bodies = values.map((spec) => toYaml({ spec }));
  const theirs = await kubectlReads(bodies);
  const wrong = bodies.filter(
    (body, index) => !equal(theirs[index], values[index]) || !equal(weRead(body), values[index]),
  );
  expect(wrong).toEqual([]);
});
