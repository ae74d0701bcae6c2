import { writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { must, scratchFolder } from "./run.ts";
import { tool } from "./tools.ts";

/** The real `sops` with a new age key. `env` has that key, and a PATH with `sops`, `helm` and `kustomize`. */
export async function sopsWithKey() {
  const [sops, keygen] = [await tool("sops"), await tool("age-keygen")];
  const folder = scratchFolder();
  const key = join(folder, "key.txt");
  await must(keygen, ["-o", key]);
  const recipient = (await must(keygen, ["-y", key])).trim();
  const programs = [sops, await tool("helm"), await tool("kustomize")];
  const env = { PATH: [...programs.map(dirname), process.env.PATH].join(delimiter), SOPS_AGE_KEY_FILE: key };
  let files = 0;
  return {
    env,
    /** `only` is a pattern for the keys to encrypt. The default is all of them. */
    encrypt(text: string, { only = ".*", extension = "yaml" } = {}): Promise<string> {
      const file = join(folder, `${files++}.${extension}`);
      writeFileSync(file, text);
      return must(sops, ["--encrypt", "--age", recipient, "--encrypted-regex", only, file]);
    },
    /** Changes one value of an encrypted file, as an edit with `sops` does. */
    async set(file: string, path: string[], value: unknown): Promise<void> {
      const index = path.map((key) => JSON.stringify([key])).join("");
      await must(sops, ["set", file, index, JSON.stringify(value)], { env });
    },
  };
}

export type Sops = Awaited<ReturnType<typeof sopsWithKey>>;
