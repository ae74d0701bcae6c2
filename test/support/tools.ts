import { join } from "node:path";
import { inject } from "vitest";
import { findInstaller } from "../../src/sandbox/tools/conda.ts";
import { programIn, searchPath } from "../../src/io/programs.ts";
import { testedRelease } from "../../src/sandbox/tools/versions.ts";
import { condaPackages } from "./conda.ts";
import { run } from "./run.ts";

const version = process.env.LEADLINE_TEST_KUBERNETES || undefined;

/** The programs whose conda-forge package has another name. */
const PACKAGES: Record<string, string> = {
  helm: "kubernetes-helm",
  sops: "go-sops",
  "age-keygen": "age",
  tofu: "opentofu",
  kubectl: `kubernetes-client=${testedRelease(version) ?? version}`,
};

/** The folder of an environment with these conda-forge packages, installed in the cache once. */
export function packages(...specs: string[]): Promise<string> {
  return condaPackages(specs, inject("toolCache"), inject("outerEnv"));
}

/** The path of a program from conda-forge: `tool("helm")`, or `tool("helm", "kubernetes-helm=3")` for a version. */
export async function tool(name: string, spec?: string): Promise<string> {
  const beside = spec === undefined && inject("sandbox")?.tools;
  // Without an installer, the user's own copy is the best there is.
  const env = inject("outerEnv");
  const path =
    (spec === undefined && !findInstaller(env) && programIn(searchPath(env), name)) ||
    (name === "kubectl" && beside && programIn([beside], name)) ||
    programIn([join(await packages(spec ?? PACKAGES[name] ?? name), "bin")], name);
  if (!path) throw new Error(`The package for ${name} has no program of that name.`);
  return path;
}

/** util-linux's `script`, which runs a command in a terminal. The BSD program of that name takes other arguments. */
export async function scriptProgram(): Promise<string> {
  const version = await run("script", ["--version"]).catch(() => undefined);
  if (!version?.stdout.includes("util-linux")) throw new Error("This test needs util-linux's script on PATH.");
  return "script";
}
