import type { Declared } from "../../object/declaration.ts";
import type { JsonObject } from "../../object/json.ts";
import type { Manifest, ObjectRef } from "../../object/manifest.ts";
import type { Problem } from "../../object/problem.ts";
import type { App } from "../app.ts";
import type { Destination } from "./destination/destination.ts";
import type { Target } from "./destination/target.ts";
import type { SyncHook } from "./result.ts";

/**
 * One controller's way with one kind of app. It only writes to the destination, as that controller would. What changed,
 * and what harm that does, is read from the destination's journal afterwards.
 */
export interface Strategy {
  /** Brings about what BASE has left in the cluster. It goes on past a refusal, since BASE is taken to be running. */
  deploy(app: App, context: SyncContext): Promise<void>;
  sync(app: App, before: App | undefined, context: SyncContext): Promise<SyncLog>;
  /** What follows when the app's own manifest is deleted. */
  remove(app: App, context: SyncContext): Promise<SyncLog>;
}

export interface SyncContext {
  destination: Destination;
  /** `argocd-cm`, by the cluster that holds it. */
  argoSettings: ReadonlyMap<string | undefined, JsonObject>;
  argoProjects: readonly Manifest[];
  /** A private folder. */
  scratch: string;
  signal?: AbortSignal;
}

/** What only the controller knows of a sync. A strategy adds to it as it goes. */
export interface SyncLog {
  /** What the app now declares, hooks aside. */
  targets: Target[];
  /** The sync fails exactly when there is one. */
  problems: Problem[];
  warnings: Problem[];
  hooks: SyncHook[];
  leftBehind: { ref: ObjectRef; reason: string }[];
  notReached: ObjectRef[];
  /** Secret values that are in none of the app's Secrets. */
  secretTexts: string[];
}

export function newLog(fields: Partial<SyncLog> = {}): SyncLog {
  return {
    targets: [],
    problems: [],
    warnings: [],
    hooks: [],
    leftBehind: [],
    notReached: [],
    secretTexts: [],
    ...fields,
  };
}

/** What an app declares, unless it is a Helm release or could not be rendered. */
export function objectsOf(app: App | undefined): Declared[] {
  return app?.content.type === "objects" ? app.content.objects : [];
}

/** The same, and for a Helm release what a first install has. */
export function knownObjectsOf(app: App | undefined): Declared[] {
  return app?.content.type === "release" ? (app.content.templated ?? []) : objectsOf(app);
}
