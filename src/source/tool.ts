/** Runs the user's own `helm`, `kustomize` or `kubectl`, whose output is the definition of a source. */
import { execFile } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { LIMITS } from "./limits.ts";

export type Outcome = { type: "done"; stdout: string } | { type: "failed"; reason: string } | { type: "missing" };

export interface ToolOptions {
  cwd: string;
  env?: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

/** No shell is involved. It rejects only when `signal` aborts. */
export function runTool(program: string, args: string[], options: ToolOptions): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    const settings = { ...options, maxBuffer: LIMITS.bytes, windowsHide: true };
    const child = execFile(program, args, settings, (error, stdout, stderr) => {
      if (options.signal?.aborted) reject(options.signal.reason);
      else if (!error) resolve({ type: "done", stdout });
      else if (error.code === "ENOENT") resolve({ type: "missing" });
      else if (error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") {
        resolve({ type: "failed", reason: `it printed more than ${LIMITS.bytes / 2 ** 20} MiB, which is the limit` });
      } else {
        // The error's own message is not used, since it holds the arguments.
        resolve({ type: "failed", reason: lastWords(stderr) || `it ended with ${error.signal ?? error.code}` });
      }
    });
    child.stdin?.end();
  });
}

/** The error without the warnings that came before it, and without the values that Go's YAML reader quotes. */
function lastWords(stderr: string): string {
  const text = stripVTControlCharacters(stderr)
    .replace(/[^\P{Cc}\n\t]/gu, "")
    .replace(
      /(?<=unknown anchor )'.*?'|(?<=cannot (?:unmarshal|decode) !!\w+ )`.*`|(?<=invalid map key: |, value: ).*/g,
      "(hidden)",
    );
  return text.slice(Math.max(0, text.search(/(?<=^error: )/im))).trim();
}

/** Lends a folder that only the user can read, and removes it afterwards. */
export async function withScratch<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "leadline-")));
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** `Promise.all` for two, which waits for both even when one fails, so that no program outlives its folder. */
export async function both<A, B>(a: Promise<A>, b: Promise<B>): Promise<[A, B]> {
  await Promise.allSettled([a, b]);
  return [await a, await b];
}
