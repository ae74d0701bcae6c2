import { join } from "node:path";
import { runInThisContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { filesFor } from "../../src/migrate/import/files.ts";
import { toProgram } from "../../src/migrate/import/program.ts";
import { canonical, type Json } from "../../src/object/json.ts";

/** What a written program adds, found by running it. */
function added(program: string): Json[] {
  const manifests: Json[] = [];
  const body = program.replace(/^import .*\n\nexport default /, "");
  const stack = (_: string, declare: (s: object) => void): void =>
    declare({ add: (each: Json) => manifests.push(each) });
  (runInThisContext(`(stack) => ${body}`) as (define: typeof stack) => void)(stack);
  return manifests;
}

test("a program adds exactly the values that it was written from", () => {
  const text = fc
    .array(fc.constantFrom("\n", "\r", "`", "${", "$", "\\", "\u2028", '"', "a", "__proto__"))
    .map((parts) => parts.join(""));
  const value = fc.oneof(fc.jsonValue(), fc.dictionary(text, text), fc.constant(2n ** 62n));
  fc.assert(
    fc.property(value, (manifest) => {
      const [result] = added(toProgram("shop", [{ manifest: manifest as Json, comment: [] }]));
      expect(canonical(result)).toBe(canonical(manifest as Json));
    }),
    { seed: 8, numRuns: 500 },
  );
});

test("each object gets a file of its own, under a name that every system allows", () => {
  const role = (name: string, namespace: string) => ({
    manifest: { apiVersion: "v1", kind: "Role", metadata: { name, namespace } },
    withheld: [],
    warnings: [],
  });
  const files = filesFor([role("system:Reader", "a"), role("system:reader", "a"), role("../x", "b")], "out", "shop");
  expect(files.map(({ path }) => path)).toEqual([
    join("out", "a", "role-system-reader.yaml"),
    join("out", "a", "role-system-reader-2.yaml"),
    join("out", "b", "role-..-x.yaml"),
  ]);
});
