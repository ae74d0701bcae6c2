/** Fetches other repositories and charts with the user's `git` and `helm`, into Leadline's cache. */
import { hash, randomUUID } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { cacheFolder } from "../../cluster/cache-folder.ts";
import { readFileBytes, withFileErrors } from "../../io/read.ts";
import { SOURCE_FILE } from "../../source/limits.ts";
import { runTool } from "../../source/tool.ts";
import type { RenderOptions } from "../app.ts";
import { invalid, unknown } from "../failure.ts";
import { unpackChart } from "./archive.ts";
import { GitRepository } from "./git.ts";
import type { Files, Tree } from "./tree.ts";
import { checkFetchable, checkRevision, notFetched, OFFLINE, repositoryKey } from "./url.ts";
import { isExactVersion, isVersionRange, newestIn } from "./versions.ts";

type Options = Pick<RenderOptions, "scratch" | "offline" | "signal">;

/** `file` can only come from the user's own `insteadOf`, since no such URL gets this far. */
const FETCH_ENV = { GIT_TERMINAL_PROMPT: "0", GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file" };

const nameFor = (text: string): string => hash("sha256", text).slice(0, 32);

/** A commit that is cached is not fetched again. A branch or a tag is, unless that is forbidden. */
export async function fetchRevision(url: string, revision: string, options: Options): Promise<Tree> {
  checkFetchable(url);
  if (!isVersionRange(revision)) checkRevision(revision);
  // Each revision has a repository of its own, since two shallow fetches into one would lock each other out.
  const folder = join(cacheFolder(), "gitops", "git", nameFor(`${repositoryKey(url)} ${revision}`));
  const git = new GitRepository(folder, options.signal);
  const cached = existsSync(join(folder, "HEAD")) ? await git.commitOf("refs/fetched") : undefined;
  const treeAt = (commit: string) => git.treeAt(commit, options.scratch, `${repositoryKey(url)}/`);
  if (cached && (options.offline || cached === revision)) return treeAt(cached);
  const refusal = (reason: string) => notFetched(url, reason, `the revision ${revision}`);
  if (options.offline) throw refusal(OFFLINE);

  async function run(...args: string[]): Promise<string> {
    const outcome = await git.run(args, FETCH_ENV);
    if (outcome.type === "failed") throw refusal(`git could not fetch it (${outcome.reason})`);
    return outcome.stdout;
  }
  withFileErrors(folder, () => mkdirSync(folder, { recursive: true, mode: 0o700 }));
  await run("init", "--bare", "--quiet", ".");
  let wanted: string | undefined = revision;
  if (isVersionRange(revision)) {
    const tags = (await run("ls-remote", "--tags", "--refs", "--", url)).match(/(?<=refs\/tags\/)\S+/g);
    wanted = newestIn(tags ?? [], revision);
    if (!wanted) throw invalid("invalid-revision", `No tag of ${repositoryKey(url)} is in the range ${revision}.`);
  }
  await run(
    "fetch",
    "--quiet",
    "--depth=1",
    "--no-tags",
    "--no-recurse-submodules",
    "--",
    url,
    `+${wanted}:refs/fetched`,
  );
  return treeAt((await run("rev-parse", "refs/fetched^{commit}")).trim());
}

export interface ChartReference {
  /** A Helm repository, or the `oci://` path that holds the chart. */
  repository: string;
  name: string;
  /** A version, a range, or the digest of an OCI chart. Empty, it is the newest version. */
  version: string;
}

/** An exact version that is cached is not fetched again. */
export async function fetchChart({ repository, name, version }: ChartReference, options: Options): Promise<Files> {
  checkFetchable(repository);
  if (!/^\w[\w.-]*(?:\/\w[\w.-]*)*$/.test(name))
    throw invalid("invalid-app", `${JSON.stringify(name)} names no chart.`);
  const key = repositoryKey(repository);
  const archive = join(cacheFolder(), "gitops", "charts", `${nameFor(`${key} ${name} ${version}`)}.tgz`);
  const isDigest = /^sha256:\w+$/.test(version);
  const open = () => unpackChart(readFileBytes(archive, SOURCE_FILE), `${key}/${name}`);
  if (existsSync(archive) && (options.offline || isDigest || isExactVersion(version))) return open();
  const refusal = (reason: string) => notFetched(repository, reason, `the chart ${name} ${version}`.trim());
  if (options.offline) throw refusal(OFFLINE);

  const folder = mkdtempSync(join(options.scratch, "pull-"));
  const chart = repository.startsWith("oci://")
    ? ["--", `${repository.replace(/\/+$/, "")}/${name}${isDigest ? `@${version}` : ""}`]
    : [`--repo=${repository}`, "--", name];
  const args = ["pull", `--destination=${folder}`, ...(version && !isDigest ? [`--version=${version}`] : []), ...chart];
  // A repository's index could name a downloader plugin, by the scheme of a chart's URL.
  const env = { ...process.env, HELM_NO_PLUGINS: "1", HELM_PLUGINS: folder };
  const outcome = await runTool("helm", args, { cwd: folder, env, signal: options.signal });
  if (outcome.type === "missing") throw unknown("tool-missing", "There is no helm on the PATH. Install it.");
  if (outcome.type === "failed") throw refusal(`helm could not pull it (${outcome.reason})`);
  withFileErrors(archive, () => {
    const partial = `${archive}.${randomUUID()}`;
    mkdirSync(dirname(archive), { recursive: true, mode: 0o700 });
    copyFileSync(join(folder, readdirSync(folder)[0] ?? ""), partial);
    renameSync(partial, archive);
  });
  return open();
}
