import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Json, parseJson, stringifyJson } from "../object/json.ts";
import { cacheFolder } from "./cache-folder.ts";

type Shelf = "discovery" | "openapi";

/** Nothing when the entry is missing or damaged: its first line is a checksum of the rest. */
export function readCache(shelf: Shelf, key: string): Json | undefined {
  try {
    const content = readFileSync(fileOf(shelf, key), "utf8");
    const text = content.slice(content.indexOf("\n") + 1);
    return content.startsWith(hash(text)) ? parseJson(text) : undefined;
  } catch {
    return undefined;
  }
}

/** Other processes see all of an entry or none. A cache that cannot be written costs only time. */
export function writeCache(shelf: Shelf, key: string, value: unknown): void {
  try {
    const file = fileOf(shelf, key);
    const draft = `${file}.${randomUUID()}`;
    const text = stringifyJson(value);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    try {
      writeFileSync(draft, `${hash(text)}\n${text}`);
      renameSync(draft, file);
    } finally {
      rmSync(draft, { force: true });
    }
    prune(dirname(file));
  } catch {}
}

const KEPT_MILLISECONDS = 30 * 86_400_000;
const pruned = new Set<string>();

/** Clusters come and go, throwaway ones above all. An old entry that is still in use is simply fetched again. */
function prune(folder: string): void {
  if (pruned.has(folder)) return;
  pruned.add(folder);
  for (const name of readdirSync(folder).filter((entry) => /^[\da-f]{32}\b/.test(entry))) {
    if (statSync(join(folder, name)).mtimeMs < Date.now() - KEPT_MILLISECONDS) rmSync(join(folder, name));
  }
}

/** Raise it when what an entry holds changes. */
const FORMAT = 1;

function fileOf(shelf: Shelf, key: string): string {
  return join(cacheFolder(), shelf, hash(`${FORMAT} ${key}`));
}

function hash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}
