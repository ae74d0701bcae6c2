import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as api from "../../src/program/api.ts";
import { importProgram } from "../../src/program/load.ts";
import { load, problemOf, program, project } from "./support.ts";

const add = (name: string): string => `s.add({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: ${name} } });`;
const namesIn = async (folder: string, file?: string): Promise<string[]> =>
  (await load(folder, file)).objects.map(({ manifest }) => manifest.metadata.name);

test("the design's example declares its objects, each at its line", async () => {
  const folder = project({ "stack.ts": readFileSync(new URL("fixtures/design.ts", import.meta.url)) });
  const { stack, objects, reads = [], clusters = [], outputs = [] } = await load(folder);
  const [db, app, hello] = objects;
  expect(stack).toBe("shop");
  expect(objects.map(({ origin }) => origin)).toEqual(
    [4, 5, 11].map((line) => ({ file: join(folder, "stack.ts"), line })),
  );
  expect(app?.manifest.data).toEqual({ url: null });
  expect(app?.inputs?.[0]?.path).toEqual(["data", "url"]);
  expect(app?.inputs?.[0]?.value.sources[0]?.from).toBe(db);
  expect(app?.inputs?.[0]?.value.compute(["10.0.0.1"])).toBe("postgres://10.0.0.1:5432");
  expect(reads[0]?.after?.[0]).toBe(db);
  expect(clusters[0]?.kubeconfig?.sources).toEqual([{ from: reads[0], path: ["data", "value"] }]);
  expect(hello?.cluster).toBe("edge");
  expect(outputs[0]?.value.sources).toEqual([{ from: db, path: ["spec", "clusterIP"] }]);
});

test("the name is known before the function runs", async () => {
  const folder = project({ "stack.ts": program('throw new Error("too early");') });
  expect((await importProgram(join(folder, "stack.ts"), api)).name).toBe("test");
});

describe.each([
  ["no project", {}],
  ["an ESM project", { "package.json": '{ "type": "module" }' }],
  ["a CommonJS project", { "package.json": '{ "type": "commonjs" }' }],
])("in %s", (_, files) => {
  test.each(["ts", "mts", "cts", "js", "mjs"])(
    "a .%s program awaits at its top level, and edits show",
    async (type) => {
      const write = (version: string) => ({
        [`stack.${type}`]: `import { stack } from "leadline";
        import { helper } from "./lib/helper.${type}";
        import settings from "./settings.json" with { type: "json" };
        import old from "./old.cjs";
        const own = await Promise.resolve("own${version}");
        export default stack("test", (s) => { ${add("own")} helper(s); ${add("settings.name")} ${add("old.name")} });`,
        [`lib/helper.${type}`]: `import { text } from "leadline";
        export const helper = (s) => { ${add(`text\`helper${version}\``)} };`,
        "settings.json": `{ "name": "json${version}" }`,
        "old.cjs": `module.exports = { name: "cjs${version}" };`,
      });
      const folder = project({ ...files, ...write("1") });
      expect(await namesIn(folder, `stack.${type}`)).toEqual(["own1", "helper1", "json1", "cjs1"]);
      project(write("2"), folder);
      expect(await namesIn(folder, `stack.${type}`)).toEqual(["own2", "helper2", "json2", "cjs2"]);
    },
  );

  test("a program may be written with require", async () => {
    const text = `const { stack } = require("leadline");
      module.exports = stack("test", (s) => { ${add('require("./name")')} });`;
    const folder = project({ ...files, "stack.cjs": text, "name.js": 'module.exports = "required";' });
    expect(await namesIn(folder, "stack.cjs")).toEqual(["required"]);
  });
});

test("imports resolve as TypeScript's do", async () => {
  const folder = project({
    "tsconfig.json": '{ "compilerOptions": { "paths": { "@lib/*": ["./lib/*"] } } }',
    "stack.ts": `import { basename } from "node:path";
      import os from "os";
      import { a } from "./lib/a.js";
      import { b } from "./lib";
      import { c } from "@lib/c";
      import { Unused } from "./types-only";
      import * as leadline from "leadline";
      enum Size { Small = "small" }
      const { d } = await import("./lib/d.ts");
      const names: (string | Unused)[] = [a, b, c, d, Size.Small, basename(import.meta.url), typeof os.EOL];
      export default leadline.stack("test", (s) => { for (const name of names) ${add("name")} });`,
    "lib/a.ts": 'import "./index.ts"; export const a = "a";',
    "lib/index.ts": 'import "./a.ts"; export const b = "b";',
    "lib/c.ts": 'export const c = "c";',
    "lib/d.ts": 'export const d = "d";',
  });
  expect(await namesIn(folder)).toEqual(["a", "b", "c", "d", "small", "stack.ts", "string"]);
});

test("packages load in each of their formats, and may import leadline too", async () => {
  const folder = project({
    "stack.ts": `import { stack } from "leadline";
      import plain, { named } from "plain";
      import compiled from "compiled";
      import modern, { component } from "modern";
      export default stack("test", (s) => {
        for (const name of [plain(), named, compiled(), modern]) ${add("name")}
        component(s);
      });`,
    "node_modules/plain/index.js": 'module.exports = Object.assign(() => "plain", { named: "named" });',
    "node_modules/compiled/index.js": 'exports.__esModule = true; exports.default = () => "compiled";',
    "node_modules/modern/package.json": '{ "type": "module", "exports": { "import": "./main.js" } }',
    "node_modules/modern/main.js": `import { text } from "leadline"; export default "modern";
      export const component = (s) => { ${add("text`component`")} };`,
  });
  expect(await namesIn(folder)).toEqual(["plain", "named", "compiled", "modern", "component"]);
  expect((await load(folder)).objects.at(-1)?.origin).toEqual({ file: join(folder, "stack.ts"), line: 7 });
});

test("a linked program finds what lies beside its real file", async () => {
  const folder = project({
    "real/stack.ts": `import name from "./name.ts";${program(`${add("name")} await s.include("b.json");`)}`,
    "real/b.json": '{ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "b" } }',
    "real/name.ts": 'export default "a";',
  });
  symlinkSync(join(folder, "real", "stack.ts"), join(folder, "stack.ts"));
  expect(await namesIn(folder)).toEqual(["a", "b"]);
});

test.each<[string, (text: string) => string | Uint8Array]>([
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["a byte order mark", (text) => `\uFEFF${text}`],
  ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
])("a program saved with %s keeps its text and its lines", async (_, save) => {
  const { objects } = await load(project({ "a (b)/stack.ts": save(program(add('"é"'))) }), "a (b)/stack.ts");
  expect(objects).toMatchObject([{ manifest: { metadata: { name: "é" } }, origin: { line: 3 } }]);
});

test.each<[string, Record<string, string>, string, string, RegExp]>([
  [
    "bad syntax",
    { "stack.ts": program("\nconst a = ;") },
    "program-syntax",
    "stack.ts:4",
    /^Syntax error: Unexpected token\.?$/,
  ],
  [
    "bad syntax in an import",
    { "stack.ts": 'import "./a.ts";', "a.ts": "\n\nlet 1;" },
    "program-syntax",
    "a.ts:3",
    /^Syntax error/,
  ],
  ["a bad pattern", { "stack.ts": program("\n/(/.test('');") }, "program-syntax", "stack.ts:4", /regular expression/],
  [
    "bad JSON",
    { "stack.ts": 'import "./a.json";', "a.json": '{\n"a": 1,\n}' },
    "program-syntax",
    "a.json:3",
    /not valid JSON/,
  ],
  [
    "a throw at the top",
    { "stack.ts": 'type A = {\n};\nthrow new Error("no");' },
    "program-error",
    "stack.ts:3",
    /^no$/,
  ],
  [
    "a throw after an await",
    { "stack.ts": program("await 1;\nnull.x;") },
    "program-error",
    "stack.ts:4",
    /^TypeError: Cannot read/,
  ],
  ["a thrown string", { "stack.ts": program('throw "no";') }, "program-error", "stack.ts:2", /^no$/],
  [
    "a throw inside Node",
    { "stack.ts": `import { readFileSync } from "node:fs";\n${program('readFileSync("absent");')}` },
    "program-error",
    "stack.ts:4",
    /^ENOENT/,
  ],
  [
    "a missing file",
    { "stack.ts": '// a\nimport "leadline";\nimport { a } from "./absent.ts";\na();' },
    "module-not-found",
    "stack.ts:3",
    /absent.ts.*path/,
  ],
  [
    "a missing package",
    { "stack.ts": '\nimport a from "absent";\na();' },
    "module-not-found",
    "stack.ts:2",
    /Install it/,
  ],
  [
    "a missing export",
    { "stack.ts": 'import { txt } from "leadline";\ntxt``;' },
    "program-error",
    "stack.ts:2",
    /^TypeError: txt is not a function/,
  ],
  ["no stack", { "stack.ts": "export default 1;" }, "invalid-program", "stack.ts", /export default stack\(/],
  ["an empty file", { "stack.ts": "" }, "invalid-program", "stack.ts", /not a stack/],
  [
    "a named export",
    { "stack.ts": program("").replace("export default", "export const shop =") },
    "invalid-program",
    "stack.ts",
    /export default shop;/,
  ],
  ["no file", {}, "source-not-found", "stack.ts", /no such file/],
  ["a folder", { "stack.ts/a": "" }, "source-unreadable", "stack.ts", /cannot be read/],
])("%s is an error at its place", async (_, files, code, place, message) => {
  const folder = project(files);
  expect(await problemOf(load(folder))).toEqual({
    code,
    source: join(folder, place),
    message: expect.stringMatching(message),
  });
});
