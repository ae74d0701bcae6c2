import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../source/support.ts";
import { leadline } from "../support/cli.ts";
import { scratchFolder } from "../support/run.ts";

/** The program lasts until the engine has been tuned. */
const cwd = folderWith({
  "stack.ts": `import { stack } from "leadline";
export default stack("shop", async (s) => {
  await new Promise((done) => setTimeout(done, 400));
  s.add({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" } });
});`,
});

test("the command's bytecode is saved once and used again, and saved anew when it is damaged", async () => {
  const folder = join(scratchFolder(), "bytecode");
  async function render() {
    const result = await leadline(["render", "stack.ts"], { cwd, env: { LEADLINE_CACHE: join(folder, "..") } });
    expect(result).toEqual({ status: 0, stdout: expect.stringContaining("name: settings"), stderr: "" });
    const file = join(folder, readdirSync(folder)[0]);
    return { file, inode: statSync(file).ino };
  }
  const first = await render();
  expect(await render()).toEqual(first);

  writeFileSync(first.file, readFileSync(first.file).fill(7, 5000, 6000));
  expect((await render()).inode).not.toBe(first.inode);
});
