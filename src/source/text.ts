/** The text of a source: a file, or standard input. */
import { statSync } from "node:fs";
import { decodeText, readStream, readTextFile } from "../io/read.ts";
import { LeadlineError } from "../object/problem.ts";
import { SOURCE_FILE } from "./limits.ts";
import type { SourceOptions } from "./options.ts";
import { mayHoldCiphertext } from "./sops/ciphertext.ts";

/** Reads the file at `path`, which messages call `file`. */
export function readText(path: string, file: string, limit = SOURCE_FILE): string {
  const text = readTextFile(path, limit, file);
  if (text === "" && statSync(path).isFIFO()) throw emptyPipe(file);
  return text;
}

export async function readStdinText(name: string, read?: () => Promise<Uint8Array>): Promise<string> {
  const bytes = await (read?.() ?? readStream(process.stdin, SOURCE_FILE, name));
  if (bytes.length === 0) throw emptyPipe(name);
  return decodeText(bytes, name);
}

/** The documents of a text that SOPS encrypted, in plaintext. Nothing for any other text. */
export async function decrypted(text: string, file: string, options: Pick<SourceOptions, "sops" | "signal">) {
  if (!options.sops || !mayHoldCiphertext(text)) return undefined;
  return (await import("./sops/decrypt.ts")).decrypt(text, file, options);
}

/** To go on after a command in a pipe has failed would delete the objects that it should have printed. */
function emptyPipe(file: string): LeadlineError {
  const message =
    "This input is empty, so it holds no objects or values. Check whether the command that feeds it failed.";
  return new LeadlineError({ code: "empty-input", message, source: file });
}
