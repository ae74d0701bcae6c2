import fc from "fast-check";
import { expect, test } from "vitest";
import { canonical, digest, equal, integer, parseJson, stringifyJson } from "../../src/object/json.ts";
import { formatPath, isWithin, parsePath, valueAt, withValue } from "../../src/object/path.ts";
import { objectPattern } from "../../src/object/pattern.ts";
import { amountOf } from "../../src/object/quantity.ts";
import { json, SEEDED } from "./values.ts";

test("any value survives being written and read", () => {
  const long = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(integer);
  fc.assert(
    fc.property(fc.tuple(json, long, fc.string(), fc.double({ noNaN: true, min: -1e15, max: 1e15 })), (value) => {
      expect(canonical(parseJson(stringifyJson(value)))).toBe(canonical(value));
    }),
    SEEDED,
  );
});

test("long digits are a number only outside a string", () => {
  const text = '{"a":9007199254740993,"b":"x:9007199254740993","c":0.12345678901234567890,"d":1234567890123456}';
  expect(parseJson(text)).toEqual({
    a: 9007199254740993n,
    b: "x:9007199254740993",
    c: 0.12345678901234568,
    d: 1234567890123456,
  });
});

test("two values have one digest exactly when they are equal", () => {
  expect(digest({ a: 1, b: 2 })).toBe(digest({ b: 2, a: 1, c: undefined }));
  fc.assert(
    fc.property(json, json, (a, b) => (digest(a) === digest(b)) === equal(a, b)),
    SEEDED,
  );
});

test("a key named __proto__ is just a key", () => {
  const object = withValue({}, ["__proto__", "polluted"], true);
  expect(stringifyJson(object)).toBe('{"__proto__":{"polluted":true}}');
  expect({}.polluted).toBeUndefined();
  expect(valueAt({}, ["constructor"])).toBeUndefined();
});

test("any path reads back as it was written", () => {
  const name = fc.oneof(fc.string(), fc.constantFrom("a", "x.y/z", "a]b", "a,b=c", '"'));
  const step = fc.oneof(
    name,
    fc.nat(),
    fc.tuple(name, name).map((pair) => Object.fromEntries([pair])),
  );
  fc.assert(
    fc.property(fc.array(step, { maxLength: 5 }), (path) => {
      expect(canonical(parsePath(formatPath(path)))).toBe(canonical(path));
    }),
    SEEDED,
  );
});

test("a written path finds a numbered entry, and covers one with more keys", () => {
  const path = parsePath("spec.ports[port=53].name");
  expect(valueAt({ spec: { ports: [{ port: 80 }, { port: 53, name: "dns" }] } }, path)).toBe("dns");
  expect(isWithin(["spec", "ports", { port: 53, protocol: "UDP" }, "name"], path)).toBe(true);
  expect(isWithin(["spec", "ports", { port: 80, protocol: "UDP" }, "name"], path)).toBe(false);
});

test.each(["spec..a", "a[", "a[b]", "a b", 'a["\\x"]'])("%s is no path", (text) => {
  expect(() => parsePath(text)).toThrow("is not a field path");
});

test("an object is named by kind and name, with a namespace or a star", () => {
  const web = { apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name: "web.v1" };
  const found = [
    "deployment/web.v1",
    "Deployment.apps/shop/web*",
    "*/web.v1",
    "Deployment/webxv1",
    "Deployment/other/web.v1",
    "Service/*",
  ];
  expect(found.map((text) => objectPattern(text)(web))).toEqual([true, true, true, false, false, false]);
  expect(() => objectPattern("web")).toThrow("KIND/NAME");
});

test("quantities compare across notations", () => {
  expect(["250m", "1.5Gi", "1e3", "2k", "1E", 2, "lots"].map(amountOf)).toEqual([
    0.25,
    1.5 * 2 ** 30,
    1000,
    2000,
    1e18,
    2,
    0,
  ]);
});
