import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, resolve } from "node:path";

/** The first executable file of that name in the folders. */
export function programIn(folders: string[], name: string): string | undefined {
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

/** Relative entries are left out: a checkout under review must not supply the programs. */
export function searchPath(env: NodeJS.ProcessEnv): string[] {
  return (env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
