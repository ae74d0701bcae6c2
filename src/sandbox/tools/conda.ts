import { execFile } from "node:child_process";
import { symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { LeadlineError, messageOf } from "../../object/problem.ts";
import { programIn, searchPath } from "./path.ts";

const INSTALLERS = ["micromamba", "mamba", "conda", "pixi"];

/** The path of the first conda-style installer. A shell's set-up often leaves it off PATH, and names it in a variable. */
export function findInstaller(env: NodeJS.ProcessEnv): string | undefined {
  const named = [env.MAMBA_EXE, env.CONDA_EXE].map((path) => path && programIn(["/"], path));
  return [...INSTALLERS.map((name) => programIn(searchPath(env), name)), ...named].find(Boolean);
}

/** Installs packages from conda-forge, and from no other channel, so that their programs are in `bin` of `folder`. */
export async function installPackages(
  installer: string,
  packages: string[],
  folder: string,
  options: { env: NodeJS.ProcessEnv; signal?: AbortSignal },
): Promise<void> {
  const run = (...args: string[]) => promisify(execFile)(installer, args, { ...options, maxBuffer: 2 ** 26 });
  try {
    if (basename(installer) === "pixi") {
      await run("init", "--channel", "conda-forge", folder);
      await run("add", "--manifest-path", join(folder, "pixi.toml"), ...packages);
      symlinkSync(join(".pixi", "envs", "default", "bin"), join(folder, "bin"));
    } else {
      await run("create", "-y", "-q", "-p", folder, "--override-channels", "-c", "conda-forge", ...packages);
    }
  } catch (error) {
    options.signal?.throwIfAborted();
    const { stderr = "", stdout = "" } = error as { stderr?: string; stdout?: string };
    const said = (stderr.trim() || stdout.trim() || messageOf(error)).split("\n").slice(-8).join("\n  ");
    throw new LeadlineError({
      code: "sandbox-install",
      message:
        `${basename(installer)} could not install ${packages.join(" ")} from conda-forge:\n  ${said}\n` +
        "Try again, or name a folder that holds the programs in LEADLINE_SANDBOX_TOOLS.",
    });
  }
}
