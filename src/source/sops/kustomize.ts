/**
 * Kustomize builds encrypted files as they are. Each is then decrypted by itself, so that SOPS checks its MAC, and each
 * ciphertext in the output is replaced by its plaintext, wherever Kustomize has put it.
 */
import type { Declared } from "../../object/declaration.ts";
import { withSecrets } from "../../object/secret-copies.ts";
import { entries, type Json } from "../../object/json.ts";
import { pathsWhere, valueAt, without, withValue } from "../../object/path.ts";
import type { SourceOptions } from "../options.ts";
import { decrypted, readText } from "../text.ts";
import { staysEncrypted } from "./ciphertext.ts";

/** `files` has the real path of each file that the build may have read, and its name. */
export async function decryptBuild(
  objects: Declared[],
  files: Map<string, string>,
  options: Pick<SourceOptions, "sops" | "signal">,
): Promise<Declared[]> {
  const plaintexts = new Map<Json | undefined, Json | undefined>();
  for (const [path, name] of files) {
    const documents = await decrypted(readText(path, name), name, options);
    for (const { value, encrypted, secrets } of documents ?? []) {
      for (const secret of secrets) {
        const [ciphertext, plaintext] = [valueAt(encrypted, secret), valueAt(value, secret)];
        if (typeof ciphertext !== "string") continue;
        plaintexts.set(ciphertext, plaintext);
        // A secretGenerator has encoded the values of its envs.
        if (typeof plaintext === "string") plaintexts.set(base64(ciphertext), base64(plaintext));
      }
    }
  }
  return objects.map((declared) => {
    const { manifest: built } = declared;
    const paths = staysEncrypted(built) ? [] : pathsWhere(built, (value) => plaintexts.has(unbroken(value)));
    if (paths.length === 0) return declared;
    const metadata = entries(built.data).flatMap(([key]) => (key.startsWith("sops_") ? [["data", key]] : []));
    const manifest = paths.reduce(
      (rest, path) => withValue(rest, path, plaintexts.get(unbroken(valueAt(built, path)))),
      without(built, [["sops"], ...(valueAt(built, ["data", "sops_mac"]) ? metadata : [])]),
    );
    return withSecrets({ ...declared, manifest }, paths);
  });
}

/** Kustomize breaks long base64 into lines. */
const unbroken = (value: Json | undefined) => (typeof value === "string" ? value.replaceAll("\n", "") : value);

const base64 = (text: string): string => Buffer.from(text).toString("base64");
