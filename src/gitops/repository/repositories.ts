/** Tells what a URL and a revision mean: the checkout, one of its other revisions, a local folder, or a fetch. */
import { realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, relative, resolve, sep } from "node:path";
import pLimit from "p-limit";
import { withFileErrors } from "../../io/read.ts";
import { keptIn } from "../../object/lazy.ts";
import type { RenderOptions } from "../app.ts";
import { invalid } from "../failure.ts";
import { GitRepository } from "./git.ts";
import { type ChartReference, fetchChart, fetchRevision } from "./remote.ts";
import { type Files, readFolderTree, type Tree } from "./tree.ts";
import { checkRevision, notFetched, repositoryKey } from "./url.ts";
import { isVersionRange, newestIn } from "./versions.ts";

const PARALLEL_FETCHES = 6;

export class Repositories {
  readonly checkout: GitRepository;
  readonly workingTree: Tree;
  private readonly options: RenderOptions;
  /** The keys of the URLs that mean the checkout. */
  private readonly own: Set<string>;
  /** The branches that the proposal is taken to be merged into. */
  private readonly followed: Set<string>;
  /** Real paths, by the keys of the URLs that they stand for. */
  private readonly folders: Map<string, string>;
  private readonly trees = new Map<string, Promise<Tree | undefined>>();
  private readonly fetched = new Map<string, Promise<Tree>>();
  private readonly charts = new Map<string, Promise<Files>>();
  private readonly subtrees = new Map<Tree, Map<string, Tree>>();
  private readonly limit = pLimit(PARALLEL_FETCHES);

  private constructor(options: RenderOptions, checkout: GitRepository, tree: Tree, urls: string[], branches: string[]) {
    this.options = options;
    this.checkout = checkout;
    this.workingTree = tree;
    this.folders = new Map((options.repos ?? []).map((mapping) => parseMapping(mapping, options.cwd)));
    const mapped = [...this.folders].filter(([, folder]) => folder === checkout.top).map(([key]) => key);
    this.own = new Set([...[checkout.top, ...urls].map(repositoryKey), ...mapped]);
    this.followed = new Set(["", "HEAD", ...branches]);
  }

  static async open(options: RenderOptions, base?: string): Promise<Repositories> {
    const checkout = await GitRepository.around(options.cwd, options.signal);
    if (!checkout) throw invalid("not-a-repository", "This folder is not in a git repository. Run this in a checkout.");
    const [tree, remotes = "", branches] = await Promise.all([
      checkout.workingTree(options.scratch),
      checkout.ask("config", "--get-regexp", String.raw`^remote\..*\.(push)?url$`),
      followedBranches(checkout, base),
    ]);
    return new Repositories(options, checkout, tree, remotes.match(/(?<=^\S+ ).+/gm) ?? [], branches);
  }

  async treeAtBase(base: string): Promise<Tree> {
    const commit = await this.checkout.commitOf(base);
    if (commit) return this.checkout.treeAt(commit, this.options.scratch, "", this.workingTree);
    throw invalid("source-not-found", `git finds no revision ${base} here. In a shallow clone, fetch it first.`);
  }

  /** Where a path on disk is in the checkout. Nothing if it is outside. */
  pathInCheckout(path: string): string | undefined {
    const inside = relative(this.checkout.top, path);
    return inside.split(sep)[0] === ".." || isAbsolute(inside) ? undefined : inside.replaceAll(sep, "/");
  }

  /** The tree that can be had without a fetch. `side` is the checkout, at BASE or as proposed. */
  async local(url: string, revision: string, side: Tree): Promise<Tree | undefined> {
    const key = repositoryKey(url);
    const name = revision.replace(/^refs\/heads\//, "");
    if (this.own.has(key) && this.followed.has(name)) return side;
    const folder = this.own.has(key) ? this.checkout.top : this.folders.get(key);
    if (folder === undefined) return undefined;
    const pinned = await keptIn(this.trees, `${folder} ${name}`, () => this.pinnedIn(folder, name, url));
    return pinned ?? (this.own.has(key) ? undefined : this.folderTree(folder, side));
  }

  /** What `--repo` gives for a URL that has no revisions, or for one above it, with the rest of the URL as `path`. */
  mapped(url: string, side: Tree): { tree: Tree; path: string } | undefined {
    const key = repositoryKey(url);
    const [prefix, folder] = [...this.folders].find(([prefix]) => `${key}/`.startsWith(`${prefix}/`)) ?? [];
    if (prefix === undefined || folder === undefined) return undefined;
    if (statSync(folder).isFile()) return { tree: this.folderTree(dirname(folder), side), path: basename(folder) };
    const rest = key.length - prefix.length - 1;
    return { tree: this.folderTree(folder, side), path: rest > 0 ? url.replace(/\/+$/, "").slice(-rest) : "" };
  }

  fetch(url: string, revision: string): Promise<Tree> {
    const name = revision || "HEAD";
    return keptIn(this.fetched, `${repositoryKey(url)} ${name}`, () =>
      this.limit(fetchRevision, url, name, this.options),
    );
  }

  fetchChart(chart: ChartReference): Promise<Files> {
    return keptIn(this.charts, JSON.stringify(chart), () => this.limit(fetchChart, chart, this.options));
  }

  /** A folder of the checkout differs between BASE and the proposal. Any other is the same for both. */
  private folderTree(folder: string, side: Tree): Tree {
    const path = this.pathInCheckout(folder);
    const isTracked = path !== undefined && side.list(path).length > 0;
    const trees = keptIn(this.subtrees, isTracked ? side : this.workingTree, () => new Map<string, Tree>());
    const label = relative(this.options.cwd, folder).replaceAll(sep, "/");
    return keptIn(trees, folder, () => (isTracked ? side.subtree(path) : readFolderTree(folder, label)));
  }

  /** Nothing where the folder's own files are meant, or where the checkout has yet to fetch the revision. */
  private async pinnedIn(folder: string, revision: string, url: string): Promise<Tree | undefined> {
    const isCheckout = folder === this.checkout.top;
    const git = isCheckout ? this.checkout : await GitRepository.around(folder, this.options.signal);
    if (git?.top !== folder) return undefined;
    if (!isCheckout && ["", "HEAD", await git.ask("branch", "--show-current")].includes(revision)) return undefined;
    const tags = isVersionRange(revision) ? ((await git.ask("tag"))?.split("\n") ?? []) : undefined;
    const name = tags ? newestIn(tags, revision) : revision;
    if (name) checkRevision(name);
    const commit = name && ((await git.commitOf(`refs/remotes/origin/${name}`)) ?? (await git.commitOf(name)));
    const label = isCheckout ? "" : `${repositoryKey(url)}/`;
    if (commit) return git.treeAt(commit, this.options.scratch, label, isCheckout ? this.workingTree : undefined);
    if (isCheckout) return undefined;
    throw notFetched(url, `the clone in ${folder} lacks it`, `the revision ${revision}`);
  }
}

function parseMapping(mapping: string, cwd: string): [string, string] {
  const [, url, folder] = /^(.+?)=(.+)$/s.exec(mapping) ?? [];
  if (!url || !folder)
    throw invalid("invalid-option", "--repo takes URL=FOLDER, as in https://example.com/lib=../lib.");
  return [repositoryKey(url), withFileErrors(folder, () => realpathSync.native(resolve(cwd, folder)))];
}

/** The branch that is checked out, and the one that BASE names, or else the default branch. */
async function followedBranches(git: GitRepository, base = ""): Promise<string[]> {
  const branchOf = async (name: string): Promise<string[]> => {
    const ref = await git.ask("rev-parse", "--verify", "--quiet", "--symbolic-full-name", name);
    return ref?.match(/(?<=^refs\/(?:heads|remotes\/[^/]+)\/).+/) ?? [];
  };
  const name = base.replace(/[~^].*|@\{.*/, "");
  const [named, current, usual] = await Promise.all([
    /^(?:|HEAD|@|-.*)$/.test(name) ? [] : branchOf(name),
    branchOf("HEAD"),
    branchOf("refs/remotes/origin/HEAD"),
  ]);
  return [...current, ...([named, usual].find((names) => names.length > 0) ?? ["main", "master"])];
}
