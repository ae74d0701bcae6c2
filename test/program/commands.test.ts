import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { leadline } from "../support/cli.ts";
import { CRDS, ERRORS, PROGRAM } from "./custom-kinds.ts";
import { compile, load, project } from "./support.ts";

describe("leadline init", () => {
  test("writes a project that type-checks and loads, named after its folder", async () => {
    const cwd = project({});
    const { status, stdout } = await leadline(["init", "2 Café_Shop"], { cwd });
    expect([status, stdout]).toEqual([0, expect.stringContaining("leadline plan --sandbox")]);
    const folder = join(cwd, "2 Café_Shop");
    project({ "env.ts": "export const token: string | undefined = process.env.TOKEN;" }, folder);
    expect(await compile(folder, { ownConfig: true })).toEqual([]);
    // TypeScript 5, which many editors bring, takes each entry for a package's name.
    expect(JSON.parse(readFileSync(join(folder, "tsconfig.json"), "utf8")).compilerOptions.types).toEqual(["node"]);
    const { stack, objects } = await load(folder);
    expect([stack, ...objects.map(({ manifest }) => manifest.kind)]).toEqual(["cafe-shop", "Deployment", "Service"]);
  });

  test("keeps the files that are there", async () => {
    const cwd = project({ "package.json": "mine", "leadline.yaml": "mine" });
    const { stdout } = await leadline(["init", "--stack", "shop"], { cwd });
    expect(stdout).toContain("kept  package.json");
    expect(stdout).toContain("leadline plan stack.ts");
    expect(readFileSync(join(cwd, "package.json"), "utf8")).toBe("mine");
    expect(readFileSync(join(cwd, "stack.ts"), "utf8")).toContain('stack("shop"');
  });

  test.each([
    [[], "There is a program here already"],
    [["stack.ts"], "cannot be written here"],
    [["new", "--stack", "My Shop"], "lower-case letters"],
  ])("with %j refuses and writes nothing", async (args, words) => {
    const cwd = project({ "stack.ts": "mine" });
    expect(await leadline(["init", ...args], { cwd })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(words),
    });
    expect(readdirSync(cwd)).toEqual(["stack.ts"]);
    expect(readFileSync(join(cwd, "stack.ts"), "utf8")).toBe("mine");
  });
});

describe("leadline types", () => {
  test.each(["leadline-kinds.d.ts", "types/crds.ts"])(
    "in %s types each served version of a file's definitions",
    async (out) => {
      const cwd = project({ "stack.ts": PROGRAM });
      const { stdout } = await leadline(["types", CRDS, "--out", out], { cwd });
      expect(stdout).toBe(
        `Wrote types for 2 kinds to ${out}:\n  9-lives.example.com/v1 Input\n  9-lives.example.com/v2alpha1 Input\n`,
      );
      expect(readFileSync(join(cwd, out), "utf8")).toContain("* At least one.");
      expect(await compile(cwd)).toEqual(ERRORS);
    },
  );

  test("writes over its own file and no other", async () => {
    const cwd = project({ "mine.ts": "mine" });
    const { stdout } = await leadline(["types", CRDS, "--out", "-"], { cwd });
    project({ "leadline-kinds.d.ts": `${stdout}// stale` }, cwd);
    await leadline(["types", CRDS], { cwd });
    expect(readFileSync(join(cwd, "leadline-kinds.d.ts"), "utf8")).toBe(stdout);
    expect((await leadline(["types", CRDS, "--out", "mine.ts"], { cwd })).status).toBe(1);
    expect(readFileSync(join(cwd, "mine.ts"), "utf8")).toBe("mine");
  });

  test.each([
    [["app.yaml"], "no custom resources defined in app.yaml"],
    [[CRDS, "--group", "ample.com"], "in the group ample.com"],
    [["broken.yaml"], "has no spec.group"],
  ])("with %j says what is missing", async (args, words) => {
    const cwd = project({
      "app.yaml": "{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }",
      "broken.yaml": "{ apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: { name: a } }",
    });
    expect(await leadline(["types", ...args], { cwd })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(words),
    });
    expect(existsSync(join(cwd, "leadline-kinds.d.ts"))).toBe(false);
  });
});
