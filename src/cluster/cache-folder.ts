import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

/** Where Leadline keeps what it can fetch again. The folder may not exist yet. */
export function cacheFolder(env = process.env, platform = process.platform): string {
  if (env.LEADLINE_CACHE) return resolve(env.LEADLINE_CACHE);
  if (env.XDG_CACHE_HOME && isAbsolute(env.XDG_CACHE_HOME)) return join(env.XDG_CACHE_HOME, "leadline");
  if (platform === "win32") return join(env.LOCALAPPDATA || join(homedir(), "AppData", "Local"), "leadline", "cache");
  return join(homedir(), ".cache", "leadline");
}
