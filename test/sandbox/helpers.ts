import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../support/run.ts";

export const PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

/** The ids of the processes that work in `folder` or under it. */
export function processesIn(folder: string): number[] {
  if (!existsSync("/proc/self/cwd")) {
    const listing = execFileSync("lsof", ["-d", "cwd", "-Fpn"], { encoding: "utf8" }).split(/^p/m);
    return listing.filter((entry) => entry.includes(folder)).map((entry) => Number.parseInt(entry, 10));
  }
  return readdirSync("/proc")
    .filter((pid) => {
      try {
        return /^\d+$/.test(pid) && readlinkSync(`/proc/${pid}/cwd`).startsWith(folder);
      } catch {
        return false;
      }
    })
    .map(Number);
}

/** A new folder of programs, each a shell script's body or a link to a real one. */
export function folderOfPrograms(programs: Record<string, string | { link: string }>): string {
  const folder = join(scratchFolder(), "bin");
  mkdirSync(folder);
  for (const [name, body] of Object.entries(programs)) {
    if (typeof body === "string") writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    else symlinkSync(body.link, join(folder, name));
  }
  return folder;
}

/** Programs that do nothing but name a version. */
export function standIns(version: string): string {
  return folderOfPrograms(Object.fromEntries(PROGRAMS.map((name) => [name, `echo Kubernetes v${version}`])));
}
