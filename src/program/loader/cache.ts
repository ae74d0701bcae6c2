import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where transpiled programs are kept. jiti's default is a shared temporary folder, where others could plant code. */
export function cacheFolder(): string {
  const { LEADLINE_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(LEADLINE_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "leadline"), "programs");
}
