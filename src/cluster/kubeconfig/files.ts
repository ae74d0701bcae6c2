import { readFileSync } from "node:fs";

/** A file's text, in UTF-8 or in the UTF-16 that PowerShell's `>` writes. */
export function readText(file: string): string {
  const bytes = readFileSync(file);
  const mark = bytes.length >= 2 ? bytes.readUInt16BE() : 0;
  return new TextDecoder(mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8").decode(bytes);
}

/** The code of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

const REASONS: Record<string, string> = {
  ENOENT: "it does not exist",
  ENOTDIR: "it does not exist",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
  EPERM: "permission is denied",
};

export function whyUnreadable(error: unknown): string {
  return REASONS[codeOf(error)] ?? `reading it fails (${codeOf(error)})`;
}
