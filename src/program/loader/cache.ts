import { homedir } from "node:os";
import { join } from "node:path";

/** Where transpiled programs are kept. jiti's default is a shared temporary folder, where others could plant code. */
export function cacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "leadline", "programs");
}
