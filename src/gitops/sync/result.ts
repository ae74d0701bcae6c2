import type { ObjectRef } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import type { Change } from "../../plan/plan.ts";
import type { AppId } from "../app.ts";

/** What Argo CD or Flux will do with a proposal. It is plain data, holds no secret value, and is what `--json` prints. */
export interface GitopsDiff {
  formatVersion: 1;
  /** The git revision that the working tree is compared with. */
  base: string;
  /** The snapshots that the rehearsal started from, each with the time when it was taken. */
  snapshots?: { cluster?: string; time: string }[];
  /** Every app, unchanged ones included. */
  apps: AppResult[];
  /** Each harm that `--allow` does not cover. */
  problems: Problem[];
  warnings: Problem[];
}

export const OUTCOMES = ["fails", "deleted", "unknown", "syncs", "unchanged"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface AppResult extends AppId {
  outcome: Outcome;
  /** The cluster that it writes to, where that is not the one that holds the app. */
  destination?: string;
  /** `file:line` of the app's own manifest. */
  source?: string;
  /** What is really written or deleted, by a sync that fails halfway too. */
  changes: Change[];
  /** What the app no longer declares and nothing deletes. Each is a `forget`, with the reason. */
  leftBehind?: Change[];
  /** The hooks that run, in their order. */
  hooks?: SyncHook[];
  /** What a sync that fails would have written or deleted next. */
  notReached?: ObjectRef[];
  /** Why it fails, or why it is unknown. */
  problems: Problem[];
  warnings?: Problem[];
}

/** What an app's turn comes to. */
export type Verdict = Pick<AppResult, "outcome" | "problems"> & Partial<AppResult>;

export interface SyncHook extends Change {
  /** As its controller names it, such as `PreSync` or `pre-upgrade`. */
  event: string;
}

/** `Application argocd/web`, as messages name an app. */
export function describeApp({ kind, namespace, name, cluster }: AppId): string {
  return `${kind} ${namespace}/${name}${cluster ? ` in ${cluster}` : ""}`;
}

/** Whether a reviewer has anything to read about an app. */
export function isAffected({ outcome, leftBehind, warnings }: AppResult): boolean {
  return outcome !== "unchanged" || leftBehind !== undefined || warnings !== undefined;
}
