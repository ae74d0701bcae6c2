import { homedir } from "node:os";
import { join, resolve } from "node:path";

export function cacheFolder(): string {
  const { LEADLINE_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(LEADLINE_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "leadline"));
}
