/** Argo CD's hook annotations, and Helm's as Argo CD reads them. */
import { own } from "../../../object/json.ts";
import type { Manifest } from "../../../object/manifest.ts";
import { wordsOf } from "./settings.ts";

const HOOK = "argocd.argoproj.io/hook";
const HELM_HOOK = "helm.sh/hook";

export const PHASES = ["PreSync", "Sync", "PostSync", "SyncFail"] as const;
export type Phase = (typeof PHASES)[number];

const HELM_PHASES = new Map<string, Phase>([
  ["pre-install", "PreSync"],
  ["pre-upgrade", "PreSync"],
  ["post-install", "PostSync"],
  ["post-upgrade", "PostSync"],
]);

const POLICIES = {
  BeforeHookCreation: "before-hook-creation",
  HookSucceeded: "hook-succeeded",
  HookFailed: "hook-failed",
};
type DeletePolicy = keyof typeof POLICIES;

/** An object that the Application holds, and that no sync writes. */
export function isSkipped(object: Manifest): boolean {
  const words = wordsOf(object, HOOK);
  return words.includes("Skip") && !PHASES.some((phase) => words.includes(phase));
}

export function isHook(object: Manifest): boolean {
  if (own(object.metadata.annotations, HOOK) !== undefined) return !isSkipped(object);
  const helm = own(object.metadata.annotations, HELM_HOOK);
  return helm !== undefined && helm !== "crd-install";
}

/** None for a hook that no sync runs, such as a test. */
export function phasesOf(hook: Manifest): Phase[] {
  const named = PHASES.filter((phase) => wordsOf(hook, HOOK).includes(phase));
  return named.length > 0
    ? named
    : [...new Set(wordsOf(hook, HELM_HOOK).flatMap((word) => HELM_PHASES.get(word) ?? []))];
}

export function runsAt(hook: Manifest, event: "PreDelete" | "PostDelete"): boolean {
  return (
    wordsOf(hook, HOOK).includes(event) ||
    wordsOf(hook, HELM_HOOK).includes(event === "PreDelete" ? "pre-delete" : "post-delete")
  );
}

export function hasDeletePolicy(hook: Manifest, policy: DeletePolicy): boolean {
  const words = [...wordsOf(hook, `${HOOK}-delete-policy`), ...wordsOf(hook, `${HELM_HOOK}-delete-policy`)];
  const named = Object.entries(POLICIES).filter((spellings) => spellings.some((word) => words.includes(word)));
  return named.length > 0 ? named.some(([name]) => name === policy) : policy === "BeforeHookCreation";
}

export function waveOf(object: Manifest): number {
  const words = ["argocd.argoproj.io/sync-wave", `${HELM_HOOK}-weight`].map((key) =>
    own(object.metadata.annotations, key),
  );
  return Number(words.find((word) => typeof word === "string" && /^[-+]?\d+$/.test(word)) ?? 0);
}
