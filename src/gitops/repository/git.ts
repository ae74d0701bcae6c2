/** Reads a repository's working tree and revisions with the user's `git`, and changes neither. */
import { hash } from "node:crypto";
import { existsSync, lstatSync, mkdtempSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Outcome, runTool } from "../../source/tool.ts";
import { invalid } from "../failure.ts";
import { type Files, fileOnDisk, Tree, type TreeFile } from "./tree.ts";

/** Up to this many files are copied out of a revision by name. Beyond it, all of them are. */
const MAX_NAMED_FILES = 200;

/** These could run a program, or write a link or a part of the files. */
const SETTINGS = ["fsmonitor", "symlinks", "sparseCheckout", "splitIndex"].flatMap((name) => [
  "-c",
  `core.${name}=false`,
]);

export class GitRepository {
  /** The top of its working tree, or the folder of a bare repository. */
  readonly top: string;
  private readonly signal?: AbortSignal;

  constructor(top: string, signal?: AbortSignal) {
    this.top = top;
    this.signal = signal;
  }

  /** The repository whose working tree holds that folder. */
  static async around(folder: string, signal?: AbortSignal): Promise<GitRepository | undefined> {
    const top = await new GitRepository(folder, signal).ask("rev-parse", "--show-toplevel");
    return top ? new GitRepository(realpathSync.native(top), signal) : undefined;
  }

  async run(args: string[], env?: NodeJS.ProcessEnv): Promise<Exclude<Outcome, { type: "missing" }>> {
    const outcome = await runTool("git", args, { cwd: this.top, env: { ...process.env, ...env }, signal: this.signal });
    if (outcome.type === "missing") throw invalid("git-missing", "There is no git on the PATH. Install it.");
    return outcome;
  }

  /** What git prints, or nothing if it fails. */
  async ask(...args: string[]): Promise<string | undefined> {
    const outcome = await this.run(args);
    return outcome.type === "done" ? outcome.stdout.trim() : undefined;
  }

  private async records(args: string[], env?: NodeJS.ProcessEnv): Promise<string[]> {
    const outcome = await this.run(args, env);
    if (outcome.type === "done") return outcome.stdout.split("\0").filter(Boolean);
    throw invalid("git-failed", `git cannot read ${this.top}: ${outcome.reason}`);
  }

  async commitOf(revision: string): Promise<string | undefined> {
    return revision.startsWith("-") ? undefined : this.ask("rev-parse", "--verify", "--quiet", `${revision}^{commit}`);
  }

  /** What would be committed by `git add --all`. A file that git ignores never reaches a controller. */
  async workingTree(scratch: string): Promise<Tree> {
    const list = (...flags: string[]) => this.records(["-c", "core.fsmonitor=false", "ls-files", "-z", ...flags]);
    const [indexed, touched, head = ""] = await Promise.all([
      list("-t", "--stage"),
      list("--modified", "--others", "--exclude-standard"),
      this.commitOf("HEAD"),
    ]);
    const files: Files = new Map();
    const sparse = indexed.filter((record) => record.startsWith("S ")).map(parseRecord);
    for (const { path, type, id } of indexed.filter((record) => !record.startsWith("S ")).map(parseRecord)) {
      const file = fileOnDisk(join(this.top, path), path, type, id);
      // Where the system has no links, git writes each as a file that holds its target.
      const isPlain = type === "link" && lstatSync(join(this.top, path), { throwIfNoEntry: false })?.isFile();
      files.set(path, isPlain ? { ...fileOnDisk(join(this.top, path), path, "file", id), type } : file);
    }
    // What a sparse checkout leaves out is as it was committed.
    const committed = sparse.length > 0 ? await this.treeAt(head, scratch, "", new Tree(files)) : undefined;
    for (const { path } of sparse) for (const file of [committed?.files.get(path) ?? []].flat()) files.set(path, file);
    for (const path of touched) {
      if (files.get(path)?.type === "submodule") continue;
      const type = typeOnDisk(join(this.top, path));
      if (type) files.set(path, fileOnDisk(join(this.top, path), path, type));
      else files.delete(path);
    }
    return new Tree(files, touched.length > 0 ? hash("sha1", `after ${head}`) : head);
  }

  /**
   * The files of a commit, named with `label` before their paths. Those that `like` has too are read from there, and
   * the others are copied into `scratch` through an index of their own.
   */
  async treeAt(commit: string, scratch: string, label = "", like?: Tree): Promise<Tree> {
    const folder = mkdtempSync(join(scratch, "revision-"));
    const files: Files = new Map();
    const lacking: string[] = [];
    for (const { path, type, id } of (await this.records(["ls-tree", "-r", "-z", commit])).map(parseRecord)) {
      const same = like?.files.get(path);
      if (same?.type === type && same.id === id) files.set(path, same);
      else {
        files.set(path, { ...fileOnDisk(join(folder, "tree", path), label + path, "file", id), type });
        lacking.push(path);
      }
    }
    if (lacking.length > 0) {
      const env = { GIT_INDEX_FILE: join(folder, "index"), GIT_LFS_SKIP_SMUDGE: "1" };
      const git = [...SETTINGS, ...(existsSync(join(this.top, ".git")) ? [] : [`--work-tree=${folder}`])];
      const which = lacking.length > MAX_NAMED_FILES ? ["--all"] : ["--", ...lacking];
      await this.records([...git, "read-tree", commit], env);
      await this.records([...git, "checkout-index", `--prefix=${join(folder, "tree")}/`, ...which], env);
    }
    return new Tree(files, commit);
  }
}

/** Nothing for a file that is gone, or whose folder has become a link. */
function typeOnDisk(path: string): TreeFile["type"] | undefined {
  try {
    if (realpathSync.native(dirname(path)).normalize() !== dirname(path).normalize()) return undefined;
    const stats = lstatSync(path);
    return stats.isSymbolicLink() ? "link" : stats.isFile() ? "file" : undefined;
  } catch {
    return undefined;
  }
}

/** A record of `ls-files -t --stage` or of `ls-tree`. */
function parseRecord(record: string): { path: string; type: TreeFile["type"]; id: string } {
  const [, mode, id = "", path = ""] = /^(?:[A-Z] )?(\d+) (?:[a-z]+ )?(\w+)[^\t]*\t(.*)$/s.exec(record) ?? [];
  return { path, id, type: mode === "120000" ? "link" : mode === "160000" ? "submodule" : "file" };
}
