/** What a diff can say of SOPS files that it has no key for. Their keys are plain, and an edit keeps all other ciphertext. */
import { basename } from "node:path";
import type { Declared } from "../../object/declaration.ts";
import { type FieldChange, SECRET, UNKNOWN } from "../../object/field-change.ts";
import { equal, type Json, textAt } from "../../object/json.ts";
import type { ObjectRef } from "../../object/manifest.ts";
import { formatPath, pathsWhere, valueAt } from "../../object/path.ts";
import type { Problem } from "../../object/problem.ts";
import { some } from "../../object/words.ts";
import type { Change, Plan } from "../../plan/plan.ts";
import type { LockedFile } from "../../source/options.ts";
import { encryptedTypeOf, hasEncryptedName } from "../../source/sops/ciphertext.ts";

export interface LockedFiles {
  old: LockedFile[];
  next: LockedFile[];
}

type Pair = [before: LockedFile | undefined, after?: LockedFile];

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
  // The count of pods may be a stand-in itself.
  const changes = plan.changes.map((change) =>
    change.action !== "unchanged" && isAffected(change)
      ? { ...change, pods: undefined, verified: false, unverified }
      : change,
  );
  const pairs = pairsOf(distinctFiles(old), distinctFiles(next));
  return {
    ...plan,
    changes: [...changes, ...pairs.flatMap(unnamedChanges)],
    problems: plan.problems.filter((problem) => !excused.includes(problem)),
    warnings: [...plan.warnings, ...excused, ...pairs.flatMap(warningsOn)],
  };
}

function distinctFiles(files: LockedFile[]): LockedFile[] {
  return [...new Map(files.map((one) => [one.file, one])).values()];
}

/** The old side may be in another folder, or be one file of another name. */
function pairsOf(old: LockedFile[], next: LockedFile[]): Pair[] {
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
  return [...next.map((after): Pair => [pairs.get(after), after]), ...[...free].map((before): Pair => [before])];
}

function warningsOn([before, after]: Pair): Problem[] {
  const fields = fieldsChanged(before?.documents ?? [], after?.documents ?? []);
  const sentences = Object.entries({ change: "Changed", add: "Added", remove: "Removed" }).flatMap(([which, word]) => {
    const paths = fields.filter(({ change }) => change === which).map(({ path }) => path);
    return paths.length > 0 ? `${word}: ${some(paths, 50)}.` : [];
  });
  if (sentences.length === 0) return [];
  const message = `SOPS could not decrypt this here, so its ciphertext was compared. ${sentences.join(" ")}`;
  return [{ code: "sops-not-decrypted", message, source: (after ?? before)?.file }];
}

/** One change stands for all of a file's objects that cannot be named, so that the plan is not called empty. */
function unnamedChanges([before, after]: Pair): Change[] {
  const [was = [], is = []] = [before, after].map((one) => one?.documents.filter(hasEncryptedName));
  const [fields, file = ""] = [fieldsChanged(was, is), (after ?? before)?.file];
  if (fields.length === 0) return [];
  const unverified = "even its kind or its name is encrypted, so only the ciphertext was compared";
  const change = {
    apiVersion: UNKNOWN,
    kind: UNKNOWN,
    name: file,
    impact: "none",
    verified: false,
    unverified,
  } as const;
  if (was.length === 0 || is.length === 0) return [{ ...change, action: was.length === 0 ? "create" : "delete" }];
  return [{ ...change, action: "update", rollout: false, fields }];
}

function fieldsChanged(before: Json[], after: Json[]): FieldChange[] {
  const isSeveral = before.length > 1 || after.length > 1;
  const [was, is] = [leavesOf(before, isSeveral), leavesOf(after, isSeveral)];
  return [...new Set([...is.keys(), ...was.keys()])]
    .filter((path) => !equal(was.get(path), is.get(path)))
    .map((path) => ({
      path,
      change: !was.has(path) ? "add" : is.has(path) ? "change" : "remove",
      ...(was.has(path) && { before: SECRET }),
      ...(is.has(path) && { after: SECRET }),
      secret: true,
    }));
}

function leavesOf(documents: Json[], isSeveral: boolean): Map<string, Json | undefined> {
  const leaves = documents.flatMap((document, index) => {
    const name = textAt(document, "metadata.name");
    const owner = name && !encryptedTypeOf(name) ? `${textAt(document, "kind")} ${name}` : `document ${index + 1}`;
    return pathsWhere(document, (value) => typeof value !== "object").map(
      (path) => [formatPath(path) + (isSeveral ? ` of ${owner}` : ""), valueAt(document, path)] as const,
    );
  });
  return new Map(leaves);
}
