import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { cacheFolder } from "../../cluster/cache-folder.ts";
import { LeadlineError, messageOf } from "../../object/problem.ts";
import { findInstaller, installPackages } from "./conda.ts";
import { type InstallOptions, installOnce, isInstalled } from "./install.ts";
import { programIn, searchPath } from "./path.ts";
import { isRecent, releaseFor, satisfies } from "./versions.ts";

const PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"] as const;
export type Program = (typeof PROGRAMS)[number];

/** Node's names for the processors that both projects release for, and theirs. */
const ARCHITECTURES: Record<string, string> = { x64: "amd64", arm64: "arm64", ppc64: "ppc64le" };

export interface ToolOptions extends InstallOptions {
  /** Of Kubernetes: `1.31`, or `1.31.2`. Without it, programs that are already there are taken in any version from 1.29. */
  version?: string;
  /** A folder that holds the programs, in place of `$LEADLINE_SANDBOX_TOOLS`. */
  tools?: string;
}

/** Spelled out, since the published types must resolve without those of Node. */
type Environment = Record<string, string | undefined>;

export interface Tools {
  paths: Record<Program, string>;
  version: string;
}

/** The control plane's programs: from the folder that the user names, else PATH, else the cache, filled if need be. */
export async function findTools(options: ToolOptions, env: Environment = process.env): Promise<Tools> {
  if (process.platform === "win32") throw missing("The sandbox does not run on Windows. Run Leadline in WSL for it.");
  const release = releaseFor(options.version);
  const fits = ({ version }: Tools): boolean =>
    options.version === undefined ? isRecent(version) : satisfies(version, options.version);

  const named = options.tools ?? env.LEADLINE_SANDBOX_TOOLS;
  if (named) {
    const folders = [named, join(named, "bin")];
    const paths = pathsIn(folders);
    const advice = "Name another folder with --tools or LEADLINE_SANDBOX_TOOLS, or none to have them installed.";
    if (!paths) throw missing(`${named} lacks the sandbox's programs: ${absentFrom(folders).join(", ")}. ${advice}`);
    const tools = { paths, version: await versionOf(paths) };
    if (fits(tools)) return tools;
    throw missing(
      `The programs in ${named} are Kubernetes ${tools.version}, not ${options.version ?? "1.29 or later"}. ${advice}`,
    );
  }

  const onPath = pathsIn(searchPath(env));
  const found = onPath && { paths: onPath, version: await versionOf(onPath) };
  if (found && fits(found)) return found;

  const folder = join(cacheFolder(), "tools", `kubernetes-${release}`);
  if (!isInstalled(folder)) await installOnce(folder, options, () => install(release, folder, options, env));
  const paths = pathsIn([join(folder, "bin")]);
  if (paths) return { paths, version: release };
  throw missing(
    `${folder} lacks ${absentFrom([join(folder, "bin")]).join(", ")}. Remove it to have it installed again.`,
  );
}

async function install(release: string, folder: string, options: InstallOptions, env: Environment) {
  const installer = findInstaller(env);
  if (installer) {
    options.onProgress?.(`Installing Kubernetes ${release} from conda-forge in ${folder}, once`);
    const packages = [`kubernetes-server=${release}`, `kubernetes-client=${release}`, "etcd"];
    return installPackages(installer, packages, folder, { env, signal: options.signal });
  }
  const architecture = ARCHITECTURES[process.arch];
  if (process.platform === "linux" && architecture) {
    options.onProgress?.(`Downloading Kubernetes ${release} and etcd to ${folder}, once`);
    return (await import("./download.ts")).downloadReleases(release, folder, { ...options, architecture, env });
  }
  throw missing(
    `The sandbox needs ${PROGRAMS.join(", ")}. Install micromamba, mamba, conda or pixi (on macOS: brew install ` +
      "micromamba), and Leadline fetches them. Or put them on PATH, or name their folder in LEADLINE_SANDBOX_TOOLS.",
  );
}

function absentFrom(folders: string[]): Program[] {
  return PROGRAMS.filter((name) => !programIn(folders, name));
}

function pathsIn(folders: string[]): Tools["paths"] | undefined {
  if (absentFrom(folders).length > 0) return undefined;
  return Object.fromEntries(PROGRAMS.map((name) => [name, programIn(folders, name)])) as Tools["paths"];
}

async function versionOf({ "kube-apiserver": program }: Tools["paths"]): Promise<string> {
  try {
    const { stdout } = await promisify(execFile)(program, ["--version"], { timeout: 60_000 });
    const version = /\d+\.\d+\.\d+/.exec(stdout)?.[0];
    if (!version) throw new Error("it names no version");
    return version;
  } catch (error) {
    throw missing(
      `${program} does not work: ${messageOf(error).trim()}. Replace it, or name another folder with --tools.`,
    );
  }
}

function missing(message: string): LeadlineError {
  return new LeadlineError({ code: "sandbox-tools", message });
}
