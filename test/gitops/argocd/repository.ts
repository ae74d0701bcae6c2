/** A git repository that Argo CD reads as a `file://` URL, and Leadline as a checkout with that remote. */
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

export interface Repository {
  folder: string;
  url: string;
  /** Commits just these files, and gives the commit. */
  commit(files: Record<string, string>): string;
}

export function createRepository(folder: string, url = pathToFileURL(folder).href): Repository {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  const git = (...args: string[]): string =>
    execFileSync("git", [...identity, ...args], { cwd: folder, env, encoding: "utf8" }).trim();
  let written: string[] = [];
  mkdirSync(folder, { recursive: true });
  git("init", "--quiet", "--initial-branch=main");
  git("remote", "add", "origin", url);
  return {
    folder,
    url,
    commit(files) {
      for (const path of written) rmSync(join(folder, path));
      written = Object.keys(files);
      for (const [path, text] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, path)), { recursive: true });
        writeFileSync(join(folder, path), text);
      }
      git("add", "--all");
      git("commit", "--quiet", "--allow-empty", "--message=A change");
      return git("rev-parse", "HEAD");
    },
  };
}
