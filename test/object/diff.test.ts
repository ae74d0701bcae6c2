import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { diff } from "../../src/object/diff.ts";
import { canonical, equal } from "../../src/object/json.ts";
import { formatPath, valueAt, withValue } from "../../src/object/path.ts";
import { CONTAINER, env, json, SEEDED } from "./values.ts";

const said = (before, after) =>
  diff(before, after, CONTAINER).map(({ change, path }) => `${change} ${formatPath(path)}`);

/** Applies differences knowing only them: each list is rearranged first, from the outside in, then values are set. */
function patched(before, differences) {
  const isEntry = ({ from, to }) => from !== undefined || to !== undefined;
  let value = before;
  for (const depth of [...new Set(differences.map(({ path }) => path.length))].sort((a, b) => a - b)) {
    const level = differences.filter(({ path }) => path.length === depth);
    const lists = new Map(level.filter(isEntry).map(({ path }) => [canonical(path.slice(0, -1)), path.slice(0, -1)]));
    for (const [id, path] of lists) {
      const edits = level.filter((one) => isEntry(one) && canonical(one.path.slice(0, -1)) === id);
      const old = valueAt(value, path) ?? [];
      const list = old.filter((_, index) => !edits.some(({ from }) => from === index));
      for (const { from, to, after } of edits.filter(({ to }) => to !== undefined).sort((a, b) => a.to - b.to)) {
        list.splice(to, 0, from === undefined ? after : old[from]);
      }
      value = withValue(value, path, list);
    }
    for (const { path, after } of level.filter((one) => !isEntry(one))) value = withValue(value, path, after);
  }
  return value;
}

describe("for any two values", () => {
  test("applying the diff to the first gives the second", () => {
    fc.assert(
      fc.property(json, json, (before, after) => {
        expect(canonical(patched({ it: before }, diff({ it: before }, { it: after })))).toBe(canonical({ it: after }));
      }),
      { ...SEEDED, numRuns: 3000 },
    );
  });

  test("the diff is empty exactly when they are equal", () => {
    fc.assert(
      fc.property(json, json, (a, b) => (diff(a, b).length === 0) === equal(a, b)),
      SEEDED,
    );
  });

  test("a shuffled list with entries added and removed is rebuilt from its diff", () => {
    const names = fc.shuffledSubarray("ABCDEFGH".split(""), { minLength: 1 });
    fc.assert(
      fc.property(names, names, (a, b) => {
        const [before, after] = [a, b].map((list) => ({ env: env(...list), args: list, finalizers: list }));
        const differences = diff(before, after, CONTAINER);
        expect(patched(before, differences)).toEqual(after);
        expect(differences.filter(({ path, change }) => path[0] === "env" && change === "change")).toEqual([]);
      }),
      SEEDED,
    );
  });
});

test("an edited entry with no name is known by the field that sets it apart", () => {
  const rules = (verbs) => [
    { groups: [""], resources: ["pods"], verbs: ["get"] },
    { groups: [""], resources: ["secrets"], verbs },
  ];
  expect(diff(rules(["get"]), rules(["get", "delete"]))).toMatchObject([
    { path: [1, "verbs", 1], entry: ["resources", ["secrets"]] },
  ]);
});

test.each([
  ["an inserted entry is one addition", { env: env("A", "C") }, { env: env("A", "B", "C") }, ["add env[name=B]"]],
  [
    "a first entry is an entry, not a list",
    {},
    { env: env("A"), labels: { a: "1" } },
    ["add env[name=A]", "add labels.a"],
  ],
  [
    "an entry sent to the end is one move",
    { env: env("A", "B", "C") },
    { env: env("B", "C", "A") },
    ["move env[name=A]"],
  ],
  [
    "two keys tell entries apart",
    { ports: [{ port: 53, protocol: "TCP" }] },
    {
      ports: [
        { port: 53, protocol: "UDP" },
        { port: 53, protocol: "TCP" },
      ],
    },
    ["add ports[port=53,protocol=UDP]"],
  ],
  [
    "a list with no schema goes by name",
    { values: { a: env("A", "C") } },
    { values: { a: env("A", "B", "C") } },
    ["add values.a[name=B]"],
  ],
  ["an inserted argument shifts no other", { args: ["a", "c", "d"] }, { args: ["a", "b", "c", "d"] }, ["add args[1]"]],
  [
    "a flag with a new value is changed",
    { args: ["--v=1", "x"] },
    { args: ["--new", "--v=2", "x"] },
    ["add args[0]", "change args[1]"],
  ],
  ["a name given twice goes by position", { env: env("A", "B", "A") }, { env: env("B", "A") }, ["remove env[0]"]],
  ["an empty map is a value", { values: {} }, { values: { selector: {} } }, ["add values.selector"]],
])("%s", (_, before, after, expected) => {
  expect(said(before, after)).toEqual(expected);
});
