/** From a file's bytes to its text. */
import { isUtf8 } from "node:buffer";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { LeadlineError, messageOf } from "../object/problem.ts";
import { LIMITS, tooLarge } from "./limits.ts";

/** Reads the file at `path`, which messages call `file`. */
export function readText(path: string, file: string): string {
  return decode(
    attempt(file, () => readBounded(path, file)),
    file,
  );
}

/** Runs a call to the file system, and explains its failure. */
export function attempt<T>(file: string, call: () => T): T {
  try {
    return call();
  } catch (error) {
    if (error instanceof LeadlineError) throw error;
    const code = error instanceof Error && "code" in error ? String(error.code) : "";
    const message = FAILURES.get(code) ?? `This cannot be read: ${messageOf(error)}.`;
    throw new LeadlineError({
      code: code === "ENOENT" ? "source-not-found" : "source-unreadable",
      message,
      source: file,
    });
  }
}

const FAILURES = new Map([
  ["ENOENT", "There is no such file or folder, or it is a link to nothing. Check the path."],
  ["EACCES", "You have no permission to read this. Change its permissions, or keep it out of the sources."],
  ["EISDIR", "This is a folder, where a file is needed. Name the file."],
  ["ELOOP", "This is a link that leads back to itself. Remove it."],
]);

/** To go on after a command in a pipe has failed would delete the objects that it should have printed. */
export function emptyPipe(file: string): LeadlineError {
  const message =
    "This input is empty, so it holds no objects or values. Check whether the command that feeds it failed.";
  return new LeadlineError({ code: "empty-input", message, source: file });
}

/** A pipe has no size to check beforehand, so this reads until the end or the limit. */
function readBounded(path: string, file: string): Buffer {
  const descriptor = openSync(path, "r");
  try {
    const stats = fstatSync(descriptor);
    let buffer = Buffer.allocUnsafe(Math.min(stats.size, LIMITS.bytes) + 4096);
    for (let length = 0; Math.max(stats.size, length) <= LIMITS.bytes; ) {
      if (length === buffer.length) buffer = Buffer.concat([buffer], length * 2);
      const count = readSync(descriptor, buffer, length, buffer.length - length, null);
      if (count === 0 && length === 0 && stats.isFIFO()) throw emptyPipe(file);
      if (count === 0) return buffer.subarray(0, length);
      length += count;
    }
    throw tooLarge(file);
  } finally {
    closeSync(descriptor);
  }
}

/** UTF-8, or UTF-16 as PowerShell writes it. Anything else is refused, since a guess would change values. */
export function decode(bytes: Uint8Array, file: string): string {
  if (bytes.length > LIMITS.bytes) throw tooLarge(file);
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const refuse = (cause: string, source = file): LeadlineError =>
    new LeadlineError({ code: "invalid-encoding", message: `${cause} Save the file as UTF-8.`, source });

  const start = buffer.toString("hex", 0, 4);
  if (/^(?:fffe0000|0000feff|..000000|000000..)/.test(start)) throw refuse("This is UTF-32, or not text.");
  const littleEndian = /^(?:fffe|..00)/.test(start);
  if (littleEndian || /^(?:feff|00)/.test(start)) {
    try {
      const swapped = littleEndian ? buffer : Buffer.from(buffer).swap16();
      return new TextDecoder("utf-16le", { fatal: true }).decode(swapped);
    } catch {
      throw refuse("This starts as UTF-16, but does not go on so.");
    }
  }
  if (isUtf8(buffer)) return buffer.toString();
  const line = buffer
    .toString("latin1")
    .split("\n")
    .findIndex((row) => !isUtf8(Buffer.from(row, "latin1")));
  throw refuse("This line is not UTF-8: it may be in a Windows code page, or not text.", `${file}:${line + 1}`);
}
