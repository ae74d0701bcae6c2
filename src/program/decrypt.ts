import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Expression, Origin } from "../object/declaration.ts";
import type { SourceOptions } from "../source/options.ts";
import { decrypted, readText } from "../source/text.ts";
import { displayPath, programError } from "./origin.ts";

/** The content of a SOPS file, as a secret value. A relative path starts from `folder`. */
export async function decryptFile(
  file: unknown,
  folder: string,
  origin: Origin,
  options: SourceOptions,
): Promise<Expression> {
  const given = file instanceof URL && file.protocol === "file:" ? fileURLToPath(file) : file;
  if (typeof given !== "string" || given === "")
    throw programError("invalid-program", "decrypt() takes the path of a file that SOPS encrypted.", origin);
  const path = resolve(folder, given);
  const name = displayPath(path);
  const documents = await decrypted(readText(path, name), name, options);
  if (!documents) {
    const message = `${name} is not a YAML, JSON or dotenv file that SOPS encrypted. Encrypt it with sops --encrypt --in-place.`;
    throw programError("not-encrypted", message, origin);
  }
  if (documents.length > 1) {
    const message = `${name} has several documents, and decrypt() gives one value. For manifests, use include().`;
    throw programError("invalid-program", message, origin);
  }
  const value = documents[0]?.value ?? {};
  return { sources: [], compute: () => value, secret: true };
}
