/** A kustomization's `patches`, for the objects of any source. */
import type { Declared } from "../../object/declaration.ts";
import { equal, type Json, own } from "../../object/json.ts";
import { describe, keyOf, type Manifest, refOf } from "../../object/manifest.ts";
import { distinct, type Path, pathsWhere, valueAt, withValue } from "../../object/path.ts";
import { LeadlineError, type Problem } from "../../object/problem.ts";
import { withSecrets, withoutSecretTexts } from "../../object/secret-copies.ts";
import { some } from "../../object/words.ts";
import { withHook, withoutRelease } from "../helm/hooks.ts";
import { runPatches } from "./kustomize.ts";
import type { LoadedPatch } from "./read.ts";

/**
 * The objects after the patches, less those that a patch deleted. Each is changed in place, since a program's
 * references know an object by identity. A patch that matches nothing is an error.
 */
export async function applyPatches(objects: Declared[], patches: LoadedPatch[], signal?: AbortSignal) {
  // Kustomize leaves out what is marked as its own configuration.
  const all = objects.filter(({ manifest }) => !own(manifest.metadata.annotations, LOCAL_CONFIG));
  // It is slow on many objects, so it gets only the kinds that matter. A new name changes whatever refers to the old one.
  let given = all.filter(({ manifest }) => patches.some(({ kinds }) => kinds?.includes(manifest.kind) ?? true));
  let manifests = await patched(given, patches, all, signal);
  const isRenamed = ({ manifest }: Declared, index: number): boolean =>
    keyOf(refOf(manifests[index] ?? manifest)) !== keyOf(refOf(manifest));
  if (given.length < all.length && given.some(isRenamed))
    manifests = await patched((given = all), patches, all, signal);

  const decrypted = new Set(patches.flatMap(({ secrets = [] }) => secrets));
  const deleted = new Set<Declared>();
  for (const [index, declared] of given.entries()) {
    const manifest = manifests[index];
    if (!manifest) deleted.add(declared);
    else if (!equal(manifest, withPlaceholders(declared))) update(declared, manifest, decrypted);
  }
  return objects.filter((declared) => !deleted.has(declared));
}

const LOCAL_CONFIG = "config.kubernetes.io/local-config";

async function patched(given: Declared[], patches: LoadedPatch[], all: Declared[], signal?: AbortSignal) {
  const manifests = given.map(withPlaceholders);
  const upTo = (index: number, onlyMarkLast = false) =>
    runPatches(manifests, patches.slice(0, index + 1), { signal, onlyMarkLast });
  const outcome = await upTo(patches.length - 1);
  const problems: Problem[] = [];
  for (const [index, patch] of patches.entries()) {
    if (outcome.type === "failed") {
      // Kustomize does not say which patch it stopped at.
      const partial = index === patches.length - 1 ? outcome : await upTo(index);
      if (partial.type === "failed") throw new LeadlineError(failure(patch, partial.reason, all));
    } else if (patch.target && !outcome.matched.has(index)) {
      // Its mark may have gone with an object that was deleted or replaced.
      const marked = await upTo(index, true);
      if (marked.type === "failed" || !marked.matched.has(index)) problems.push(unmatched(patch, all));
    }
  }
  if (outcome.type === "failed" || problems.length > 0) throw new LeadlineError(problems);
  return outcome.manifests;
}

function failure(patch: LoadedPatch, reason: string, objects: Declared[]): Problem {
  if (!patch.target && /no (?:resource )?matches/.test(reason)) return unmatched(patch, objects);
  const said = withoutSecretTexts(reason, patch.secrets?.filter((value) => typeof value === "string") ?? []);
  return { code: "patch-failed", message: `Kustomize could not apply this patch: ${said}`, source: patch.source };
}

function unmatched({ source, kinds, target }: LoadedPatch, objects: Declared[]): Problem {
  const ofKind = objects.filter(({ manifest }) => kinds?.includes(manifest.kind));
  const names =
    ofKind.length > 0
      ? ofKind.map(({ manifest }) => `${manifest.apiVersion} ${describe(refOf(manifest))}`)
      : objects.map(({ manifest }) => manifest.kind);
  const held = names.length > 0 ? `It is applied to ${some([...new Set(names)], 12)}.` : "There are no objects.";
  const what = target ? "its target" : "its apiVersion, kind, name and namespace";
  return {
    code: "patch-unmatched",
    message: `This patch matches nothing. ${held} Correct ${what}, or remove it.`,
    source,
  };
}

const placeholderOf = (index: number): string => `leadline-reference-${index}`;

/** A program's reference is a null in the manifest, which a merge might drop, so a text holds its place. */
function withPlaceholders({ manifest, inputs = [] }: Declared): Manifest {
  return inputs.reduce((rest, { path }, index) => withValue(rest, path, placeholderOf(index)), manifest);
}

/** What is known of a field follows its value, which a patch may have moved, copied or overwritten. */
function update(declared: Declared, manifest: Manifest, decrypted: Set<Json | undefined>): void {
  const before = declared.manifest;
  const follow = (path: Path): Path[] => {
    const value = valueAt(before, path);
    const found = pathsWhere(manifest, (other, at) => equal(other, value) && !equal(valueAt(before, at), value));
    return equal(valueAt(manifest, path), value) ? [path, ...found] : found;
  };
  declared.generated &&= distinct(declared.generated.flatMap(follow));
  declared.random &&= distinct(declared.random.flatMap(follow));
  // A secret map or list that a patch has added to is nowhere to be found whole.
  const isContainer = (path: Path): boolean => typeof valueAt(manifest, path) === "object";
  declared.secrets &&= distinct([...declared.secrets.flatMap(follow), ...declared.secrets.filter(isContainer)]);
  declared.inputs &&= declared.inputs.flatMap(({ value }, index) =>
    pathsWhere(manifest, (other) => other === placeholderOf(index)).map((path) => ({ path, value })),
  );
  declared.manifest = (declared.inputs ?? []).reduce((rest, { path }) => withValue(rest, path, null), manifest);
  const added = pathsWhere(manifest, (value, at) => decrypted.has(value) && !equal(valueAt(before, at), value));
  if (added.length > 0) Object.assign(declared, withSecrets(declared, added));
  // A patch may make a hook of an object, or the reverse.
  delete declared.hook;
  if (!declared.isSharedCrd) Object.assign(declared, declared.release ? withHook(declared) : withoutRelease(declared));
}
