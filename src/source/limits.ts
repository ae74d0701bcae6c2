import { LeadlineError } from "../object/problem.ts";

/** The most that one file may hold. docs/sources.md states these. */
export const LIMITS = {
  bytes: 64 * 1024 * 1024,
  depth: 200,
  /** The values that a file's aliases copy, in all. Their text is held to `bytes`. */
  aliasValues: 1_000_000,
};

export function tooLarge(file: string): LeadlineError {
  const message = `This is larger than ${LIMITS.bytes / 2 ** 20} MiB, the limit for one file. Split it into several files.`;
  return new LeadlineError({ code: "file-too-large", message, source: file });
}

export const TOO_DEEP = `Values are nested more than ${LIMITS.depth} levels deep, which is the limit. Flatten them.`;
