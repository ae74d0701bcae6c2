/** What a diff can say of SOPS files that it has no key for. Their keys are plain, and an edit keeps all other ciphertext. */
import { basename } from "node:path";
import type { Declared } from "../../object/declaration.ts";
import { equal, type Json, textAt } from "../../object/json.ts";
import type { ObjectRef } from "../../object/manifest.ts";
import { formatPath, pathsWhere, valueAt } from "../../object/path.ts";
import type { Problem } from "../../object/problem.ts";
import { some } from "../../object/words.ts";
import type { Plan } from "../../plan/plan.ts";
import type { LockedFile } from "../../source/options.ts";
import { encryptedTypeOf } from "../../source/sops/ciphertext.ts";

export interface LockedFiles {
  old: LockedFile[];
  next: LockedFile[];
}

/** `objects` are the new side's. Nothing that rests on a stand-in value is called verified, or refuses the plan. */
export function explainLockedFiles(plan: Plan, { old, next }: LockedFiles, objects: Declared[]): Plan {
  if (old.length + next.length === 0) return plan;
  const affected = objects
    .filter(({ secrets, inputs }) => next.length > 0 && (secrets || inputs?.some(({ value }) => value.secret)))
    .map(({ manifest }) => manifest);
  const isAffected = (ref?: ObjectRef): boolean =>
    affected.some(
      ({ kind, metadata }) =>
        kind === ref?.kind &&
        metadata.name === ref.name &&
        (metadata.namespace ?? ref.namespace) === (ref.namespace ?? metadata.namespace),
    );
  const unverified = "its SOPS values could not be decrypted, so stand-ins took their place";
  const excused = plan.problems.filter(({ object, code }) => isAffected(object) && code === "invalid-object");
  return {
    ...plan,
    changes: plan.changes.map((change) =>
      change.action !== "unchanged" && isAffected(change) ? { ...change, verified: false, unverified } : change,
    ),
    problems: plan.problems.filter((problem) => !excused.includes(problem)),
    warnings: [
      ...plan.warnings,
      ...excused,
      ...pairsOf(distinctFiles(old), distinctFiles(next)).flatMap(([before, after]) => keysChanged(before, after)),
    ],
  };
}

function distinctFiles(files: LockedFile[]): LockedFile[] {
  return [...new Map(files.map((one) => [one.file, one])).values()];
}

/** The old side may be in another folder, or be one file of another name. */
function pairsOf(old: LockedFile[], next: LockedFile[]): (LockedFile | undefined)[][] {
  const pairs = new Map<LockedFile, LockedFile>();
  const free = new Set(old);
  const likenesses: ((a: string, b: string) => boolean)[] = [
    (a, b) => a === b,
    (a, b) => a.endsWith(b),
    (a, b) => basename(a) === basename(b),
    () => old.length === 1 && next.length === 1,
  ];
  for (const isLike of likenesses) {
    for (const after of next.filter((one) => !pairs.has(one))) {
      const before = [...free].find(({ file }) => isLike(file, after.file));
      if (before && free.delete(before)) pairs.set(after, before);
    }
  }
  return [...next.map((after) => [pairs.get(after), after]), ...[...free].map((before) => [before])];
}

function keysChanged(before: LockedFile | undefined, after: LockedFile | undefined): Problem[] {
  const isSeveral = [before, after].some((one) => (one?.documents.length ?? 0) > 1);
  const [was, is] = [leavesOf(before, isSeveral), leavesOf(after, isSeveral)];
  const sentences = Object.entries({
    Changed: [...is.keys()].filter((key) => was.has(key) && !equal(was.get(key), is.get(key))),
    Added: [...is.keys()].filter((key) => !was.has(key)),
    Removed: [...was.keys()].filter((key) => !is.has(key)),
  }).flatMap(([what, keys]) => (keys.length > 0 ? `${what}: ${some(keys, 50)}.` : []));
  if (sentences.length === 0) return [];
  const message = `SOPS could not decrypt this here, so its ciphertext was compared. ${sentences.join(" ")}`;
  return [{ code: "sops-not-decrypted", message, source: (after ?? before)?.file }];
}

function leavesOf(file: LockedFile | undefined, isSeveral: boolean): Map<string, Json | undefined> {
  const leaves = file?.documents.flatMap((document, index) => {
    const name = textAt(document, "metadata.name");
    const owner = name && !encryptedTypeOf(name) ? `${textAt(document, "kind")} ${name}` : `document ${index + 1}`;
    return pathsWhere(document, (value) => typeof value !== "object").map(
      (path) => [formatPath(path) + (isSeveral ? ` of ${owner}` : ""), valueAt(document, path)] as const,
    );
  });
  return new Map(leaves);
}
