import type { CrdChange } from "../kinds/crd-change.ts";
import type { HookEvent } from "../object/declaration.ts";
import type { FieldChange } from "../object/field-change.ts";
import { describe, type ObjectRef } from "../object/manifest.ts";
import type { Problem } from "../object/problem.ts";

/** What an apply would do. It is plain data, holds no secret value, and is what `--json` prints. */
export interface Plan {
  formatVersion: 1;
  stack: string;
  /** Where the stack's record lives. */
  namespace: string;
  /** That namespace is missing, and is created first. It is no object of the stack, so `changes` does not have it. */
  createsNamespace?: true;
  cluster: ClusterSummary;
  /** Present when the deploy was to be played on a copy of the cluster. */
  rehearsal?: RehearsalSummary;
  /** The revision that the plan starts from: 0 for a new stack. */
  revision: number;
  /** One entry for each object that is declared or recorded, unchanged ones included. */
  changes: Change[];
  /** The Helm hooks that the apply runs, in their order. */
  hooks?: PlannedHook[];
  /** The hooks that have changed and do not run now, such as a delete hook. The apply records them for their event. */
  storedHooks?: PlannedHook[];
  /** Apply starts only when this is empty. */
  problems: Problem[];
  warnings: Problem[];
}

/** The plans of several stacks of a project, in the order in which they are carried out. */
export interface ProjectPlan {
  formatVersion: 1;
  stacks: Plan[];
  /** Those that concern no one stack. Apply starts only when these, and each stack's, are empty. */
  problems: Problem[];
  warnings: Problem[];
}

/** All of a project's plans as one, to count and to approve. Its heading is the first stack's. */
export function mergedPlan(plan: Plan | ProjectPlan): Plan {
  if (!("stacks" in plan)) return plan;
  const { stacks, problems, warnings } = plan;
  const [hooks, storedHooks] = [
    stacks.flatMap((one) => one.hooks ?? []),
    stacks.flatMap((one) => one.storedHooks ?? []),
  ];
  return {
    ...(stacks[0] as Plan),
    createsNamespace: undefined,
    changes: stacks.flatMap((one) => one.changes),
    hooks: hooks.length > 0 ? hooks : undefined,
    storedHooks: storedHooks.length > 0 ? storedHooks : undefined,
    problems: [...stacks.flatMap((one) => one.problems), ...problems],
    warnings: [...stacks.flatMap((one) => one.warnings), ...warnings],
  };
}

export interface ClusterSummary {
  /** The kubeconfig context's name. */
  context: string;
  server: string;
  /** What the cluster is known by, whatever its address and credentials. */
  identity: string;
  version: string;
}

export interface RehearsalSummary {
  /** Whether the cluster was also asked with dry runs, was only read, or was not reached at all. */
  mode: "rehearse" | "read-only" | "snapshot";
  /** The version of Kubernetes that the copy ran. It is absent if the plan needed no copy. */
  version?: string;
  /** When the snapshot was taken, and how long before the plan that was. */
  snapshot?: { time: string; ageSeconds: number };
}

/** What happens to an object's content. */
export type Action = "create" | "update" | "replace" | "delete" | "unchanged" | "forget" | "deferred";

/** From least to most harmful. The last two need consent. */
export const IMPACTS = ["none", "restart", "downtime", "data-loss"] as const;
export type Impact = (typeof IMPACTS)[number];

/** The impacts that need consent, each by itself. */
export const HARMS = ["downtime", "data-loss"] as const;
export type Harm = (typeof HARMS)[number];

/** What `--allow` can consent to. */
export const CONSENTS = ["downtime", "data-loss", "mass-delete", "new-cluster"] as const;
export type Consent = (typeof CONSENTS)[number];

export interface Change extends ObjectRef {
  action: Action;
  /** The worst that the change does. */
  impact: Impact;
  /** Each harm that it does, with the reason. One change may cause downtime and lose data, and then needs both consents. */
  harms?: Partial<Record<Harm, string>>;
  /** Whether pods restart. Present on every update and replace. */
  rollout?: boolean;
  /** How many pods restart, where that is known. */
  pods?: number;
  /** Whether the API server confirmed this change. If not, `unverified` says why. */
  verified: boolean;
  unverified?: string;
  /** Which server confirmed it, in a plan with a `rehearsal`: the cluster's own, or that of its copy. */
  verifiedBy?: "cluster" | "rehearsal";
  /** Present on every update and replace. A create or a deferred change lists what is unknown or known to change. */
  fields?: FieldChange[];
  /** For an update of a CustomResourceDefinition: what its `fields` mean for stored objects and for clients. */
  crd?: CrdChange;
  /** Why the object is replaced or forgotten, or why its impact needs consent. */
  reason?: string;
  /** The `reason` says no more than the `forcesReplace` of the fields. */
  reasonInFields?: true;
  /** Present when the stack takes the object over: the managers that it takes it from, if any. */
  adopts?: string[];
  /** The `leadline/*` annotations that change, such as a protection that is lifted. They are no part of the content. */
  annotations?: FieldChange[];
  /** The chain that an unknown value waits for, nearest first. */
  waitsFor?: string[];
  /** The objects of the stack that are written before this one. */
  after?: ObjectRef[];
  /** What a reviewer should know beyond the fields. */
  notes?: string[];
  /** `file:line` of the declaration. */
  source?: string;
}

/** A hook's `action` is what happens to the object of its name, and its `fields` are against its last run. */
export interface PlannedHook extends Change {
  event: HookEvent;
}

/** The code of the warning that objects are adopted from a release which Helm still has. */
export const HELM_RELEASE_REMAINS = "helm-release-remains";

/** Whether an apply would do anything at all. */
export function hasChanges({ changes, hooks, storedHooks }: Plan): boolean {
  return changes.some(isPending) || hooks !== undefined || storedHooks !== undefined;
}

/** Whether an apply would do anything about this object. */
export function isPending(change: Change): boolean {
  return change.action !== "unchanged" || change.adopts !== undefined || change.annotations !== undefined;
}

/** `Replacing Service shop/web`, as a sentence about a change begins. */
export function describeChange(change: ObjectRef & Pick<Change, "action">): string {
  const doing = change.action === "delete" ? "Deleting" : change.action === "replace" ? "Replacing" : "Updating";
  return `${doing} ${describe(change)}`;
}

export function describeHarm(change: ObjectRef & Pick<Change, "action">, harm: Harm, reason: string): string {
  return `${describeChange(change)} ${harm === "downtime" ? "causes downtime" : "may lose data"}: ${reason}.`;
}
