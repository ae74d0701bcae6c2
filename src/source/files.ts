import { basename } from "node:path";
import type { Declared } from "../object/declaration.ts";
import { LeadlineError, problemsOf } from "../object/problem.ts";
import { LIMITS } from "./limits.ts";
import { readManifests } from "./manifests.ts";
import { decode, readText } from "./text.ts";

/** Other tools' files that are often kept beside manifests. */
const COMPANION =
  /^(?:\..*|(?:.*[._-])?values(?:[._-].*)?|leadline(?:\..*)?|package(?:-lock)?|pnpm-.*|[jt]sconfig(?:\..*)?|.*\.schema|(?:docker-)?compose(?:\..*)?|renovate|biome|mkdocs)\.(?:ya?ml|json)$/i;
const SIGN_OF_MANIFEST =
  /^["']?(?:apiVersion|metadata)["']?\s*:|^\s*\{\s*"(?:apiVersion|kind)"|^ {0,4}"apiVersion"\s*:/im;

/**
 * Reads a file that was met in a folder. An object that is passed over gets deleted, so a file is passed over only
 * when its name says that it is another tool's and its text shows no sign of a manifest.
 */
export function readFolderFile(path: string, file: string): Declared[] {
  const name = basename(file);
  if (name.startsWith("._")) return []; // macOS keeps a file's attributes under such a name.
  const text = readText(path, file);
  try {
    return readManifests(text, file);
  } catch (error) {
    const problems = problemsOf(error);
    if (COMPANION.test(name) && !SIGN_OF_MANIFEST.test(text)) return [];
    const why = " Every YAML and JSON file in a source folder is read as manifests.";
    throw new LeadlineError(
      problems.map((problem) =>
        problem.code === "not-a-manifest" ? { ...problem, message: problem.message + why } : problem,
      ),
    );
  }
}

export async function readStdin(name: string, read = readProcessStdin): Promise<Declared[]> {
  return readManifests(decode(await read(), name), name);
}

async function readProcessStdin(): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > LIMITS.bytes) break;
  }
  return Buffer.concat(chunks);
}
