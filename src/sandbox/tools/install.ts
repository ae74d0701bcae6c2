import { existsSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { withLock } from "../lock.ts";

export interface InstallOptions {
  /** Told of each slow step, in a line for a person. */
  onProgress?: (message: string) => void;
  signal?: AbortSignal;
}

const MARK = ".leadline-complete";

export function isInstalled(folder: string): boolean {
  return existsSync(join(folder, MARK));
}

/** Has `fill` make `folder`, with programs in its `bin`: once, however many ask at a time, and wholly or not at all. */
export async function installOnce(folder: string, options: InstallOptions, fill: () => Promise<void>): Promise<void> {
  if (isInstalled(folder)) return;
  const onWait = () => options.onProgress?.(`Waiting for another process to install ${basename(folder)}`);
  await withLock(`${folder}.lock`, { signal: options.signal, onWait }, async () => {
    if (isInstalled(folder)) return;
    rmSync(folder, { recursive: true, force: true });
    try {
      await fill();
      writeFileSync(join(folder, MARK), "");
    } catch (error) {
      rmSync(folder, { recursive: true, force: true });
      throw error;
    }
  });
}
