import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Metadata } from "../../object/manifest.ts";
import { LeadlineError, messageOf } from "../../object/problem.ts";
import { toYaml } from "../../source/yaml-writer.ts";
import type { Cleaned } from "./clean.ts";
import { toProgram } from "./program.ts";

export interface File {
  path: string;
  text: string;
}

/** One program if `out` names one, else a folder with a file for each object. */
export function filesFor(objects: Cleaned[], out: string, stack: string): File[] {
  const commented = objects.map(({ manifest: { apiVersion, kind, metadata, ...rest }, withheld }) => ({
    manifest: { apiVersion, kind, metadata: nameFirst(metadata), ...rest },
    comment: commentOn(withheld),
  }));
  if (/\.m?ts$/.test(out)) return [{ path: out, text: toProgram(stack, commented) }];

  const documents = commented.map(
    ({ manifest, comment }) => comment.map((line) => `# ${line}\n`).join("") + toYaml(manifest),
  );
  if (/\.ya?ml$/.test(out)) return [{ path: out, text: documents.join("---\n") }];

  const severalNamespaces = new Set(objects.flatMap(({ manifest }) => manifest.metadata.namespace ?? [])).size > 1;
  const taken = new Set<string>();
  return objects.map(({ manifest: { kind, metadata } }, index) => {
    // A name may hold what a file's cannot, and may differ from another only in case.
    const stem = `${kind}-${metadata.name}`
      .toLowerCase()
      .replace(/[^a-z0-9.]+/g, "-")
      .slice(0, 200);
    const folder = join(out, (severalNamespaces && metadata.namespace?.replace(/\W+/g, "-")) || "");
    let path = join(folder, `${stem}.yaml`);
    for (let count = 2; taken.has(path); count++) path = join(folder, `${stem}-${count}.yaml`);
    taken.add(path);
    return { path, text: documents[index] ?? "" };
  });
}

function nameFirst({ name, namespace, ...rest }: Metadata): Metadata {
  return { name, namespace, ...rest };
}

function commentOn(withheld: string[]): string[] {
  if (withheld.length === 0) return [];
  return [
    "Secret, and so not written here. The cluster keeps its values of:",
    ...withheld.map((path) => `  ${path}`),
    "A new cluster gets none of them. To manage one from here, supply it and take it out of leadline/leave.",
    ...(withheld.some((path) => /\[\w+=/.test(path))
      ? ["Do so before you rename an entry that its path names, or the value is lost."]
      : []),
  ];
}

/** Writes all of the files, or none if any exists. */
export function writeNew(files: File[]): void {
  try {
    const existing = files.filter(({ path }) => lstatSync(path, { throwIfNoEntry: false }));
    if (existing.length > 0) {
      const message = "This file exists, and import overwrites nothing. Move it away, or choose another --out.";
      throw new LeadlineError(existing.map(({ path }) => ({ code: "file-exists", message, source: path })));
    }
    for (const { path, text } of files) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: "wx" });
    }
  } catch (error) {
    if (error instanceof LeadlineError) throw error;
    throw new LeadlineError({ code: "unwritable", message: `${messageOf(error)}. Choose another --out.` });
  }
}
