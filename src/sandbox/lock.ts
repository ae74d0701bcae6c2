import { mkdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LeadlineError, messageOf } from "../object/problem.ts";

const HEARTBEAT = 1000;
const STALE = 15_000;

/**
 * Runs `work` while no other process holds the folder `path`. The holder keeps touching it, so one that was killed is
 * known by its silence, in another container too.
 */
export async function withLock<T>(
  path: string,
  options: { signal?: AbortSignal; onWait?(): void },
  work: () => Promise<T>,
): Promise<T> {
  for (let waited = false; !take(path); waited = true) {
    if (!waited) options.onWait?.();
    // A second lock keeps two waiters from both finding it stale, and the slower from removing the faster's.
    if (isStale(path) && take(`${path}.break`)) {
      if (isStale(path)) release(path);
      release(`${path}.break`);
    } else if (isStale(`${path}.break`)) release(`${path}.break`);
    await sleep(100);
    options.signal?.throwIfAborted();
  }
  const heartbeat = setInterval(() => touch(path), HEARTBEAT);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    release(path);
  }
}

function take(path: string): boolean {
  try {
    mkdirSync(dirname(path), { recursive: true });
    mkdirSync(path);
    return true;
  } catch (error) {
    const { code, path: at } = error as NodeJS.ErrnoException;
    if (code === "EEXIST" && at === path) return false;
    throw new LeadlineError({
      code: "sandbox-folder",
      message: `Cannot write in ${dirname(path)}: ${messageOf(error)}. Set LEADLINE_CACHE to a folder that you can write to.`,
    });
  }
}

function touch(path: string): void {
  try {
    utimesSync(path, new Date(), new Date());
  } catch {
    // The cache was emptied meanwhile, which the work itself will run into.
  }
}

function isStale(path: string): boolean {
  return Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()) > STALE;
}

function release(path: string): void {
  rmSync(path, { recursive: true, force: true });
}
