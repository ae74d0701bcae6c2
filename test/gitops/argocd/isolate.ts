/** Argo CD listens on fixed ports, and its controller on every address, so it runs in a network namespace of its own. */
import { spawnSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { cacheFolder } from "../../../src/cluster/cache-folder.ts";
import { findTools } from "../../../src/sandbox/tools/find.ts";
import { condaPackages } from "../../support/conda.ts";

export const ARGOCD_PACKAGES = [["argocd-cli=3.4.3", "redis-server"], ["kubernetes-helm=3"]];

const INSIDE = "LEADLINE_TEST_ISOLATED";

/** Installs the programs, runs this same command again with only a loopback network, and exits as that does. */
export async function isolate(): Promise<void> {
  if (process.env[INSIDE]) return;
  await findTools({ onProgress: console.error });
  const folders: string[] = [];
  for (const specs of ARGOCD_PACKAGES)
    folders.push(join(await condaPackages(specs, join(cacheFolder(), "tools"), process.env), "bin"));
  const env = {
    ...process.env,
    [INSIDE]: "true",
    PATH: [...folders, process.env.PATH, "/usr/sbin", "/sbin"].join(delimiter),
  };
  const shell = [
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "sh",
    process.execPath,
    "node_modules/jiti/lib/jiti-cli.mjs",
  ];
  const { status, error } = spawnSync("unshare", ["--map-root-user", "--net", ...shell, ...process.argv.slice(1)], {
    env,
    stdio: "inherit",
  });
  if (error) throw new Error("This needs Linux, with util-linux's unshare and iproute2's ip.", { cause: error });
  process.exit(status ?? 1);
}
