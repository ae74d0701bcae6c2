import { cpSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { configMap, folderWith } from "../source/support.ts";
import { CLI, leadline } from "../support/cli.ts";
import { run, scratchFolder } from "../support/run.ts";

const cwd = folderWith({ "settings.yaml": configMap("settings") });

test("the command's bytecode is saved once and used again, and saved anew when it is damaged", async () => {
  const folder = join(scratchFolder(), "bytecode");
  async function render() {
    const result = await leadline(["render", "settings.yaml"], { cwd, env: { LEADLINE_CACHE: join(folder, "..") } });
    expect(result).toEqual({ status: 0, stdout: expect.stringContaining("name: settings"), stderr: "" });
    const file = join(folder, readdirSync(folder)[0]);
    return { file, inode: statSync(file).ino };
  }
  const first = await render();
  expect(await render()).toEqual(first);

  writeFileSync(first.file, readFileSync(first.file).fill(7, 5000, 6000));
  expect((await render()).inode).not.toBe(first.inode);
});

test("a program's lines are right when the same build runs from a second place with the same cache", async () => {
  const program = `import { stack } from "leadline";
export default stack("s", (s) => {
  s.add({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "c" } });
});`;
  const options = { cwd: folderWith({ "p.ts": program }), env: { LEADLINE_CACHE: scratchFolder() } };
  const [root, copy] = [join(CLI, "../.."), scratchFolder()];
  for (const name of ["dist", "package.json"]) cpSync(join(root, name), join(copy, name), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
  for (const cli of [CLI, join(copy, "dist/cli.js")])
    expect((await run(process.execPath, [cli, "render", "p.ts"], options)).stdout).toContain("p.ts:3");
});
