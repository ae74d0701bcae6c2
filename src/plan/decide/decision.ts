import type { Address, ApiStatus, Resource } from "../../cluster/cluster.ts";
import type { ConnectedCluster } from "../../cluster/connected.ts";
import { normalized } from "../../kinds/kinds.ts";
import { STACK_ANNOTATION } from "../../object/annotations.ts";
import { LAST_APPLIED, tidy, withoutServerFields } from "../../object/content.ts";
import type { Difference } from "../../object/diff.ts";
import { isObject, type Json, type JsonObject } from "../../object/json.ts";
import { stackOf } from "../../object/managers.ts";
import type { ManagedFields, Manifest, ObjectRef } from "../../object/manifest.ts";
import { type Path, withValue } from "../../object/path.ts";
import type { Schema } from "../../object/schema.ts";

/** One object to decide, with all that is known of it. */
export interface DecideInput {
  cluster: Pick<ConnectedCluster, "reader" | "dryRunner">;
  resource: Pick<Resource, "apiVersion" | "kind" | "plural" | "subresources">;
  schema: Schema | undefined;
  /** From `prepare`, with its namespace filled in. */
  manifest: Manifest;
  live: Manifest | undefined;
  manager: string;
  /** Whose fields become the manager's: the previous deploy tool's for `true`, else those that the test picks. */
  adopt?: boolean | ((entry: ManagedFields) => boolean);
  /** Whether the fields that were added by hand are removed. */
  removeAdded?: boolean;
  /** `spec.replicas` as the stack's last apply left it. */
  lastCount?: number;
  /** Whether the stack last applied this very manifest to the live object, and so has dropped nothing since. */
  isAsApplied?: boolean;
  /** From `prepare`: what the stack or Helm declared before, where the field managers cannot tell. */
  earlier?: Manifest[];
  /** Why it is replaced whatever the server would allow. */
  replace?: string;
  deploy?: SameDeploy;
  /** The unknown fields that were taken out of the manifest, as its chart's options ask. */
  droppedFields?: Path[];
}

/** What else the same deploy does. Dry runs do not chain, so the server sees none of it. */
export interface SameDeploy {
  /** While the object's Namespace is yet to be made: one that exists. */
  standIn?: string;
  /** Why the server cannot judge it yet: its CRD is new, or changes from the schema `before`. */
  crd?: { state: "new" } | { state: "changed"; before?: Schema };
  /** The reservations that it takes over from objects that give them up first. */
  freed: ReadonlySet<string>;
  /** Whether the deploy creates another object. */
  creates(other: ObjectRef): boolean;
}

/** What it takes to bring one object to its declared state. Only a decision that has a `write` writes anything. */
export type Decision = Comparison &
  Readonly<
    | { action: "unchanged" }
    /** For `bookkeeping`, the content stays, and only the ownership or the `leadline/*` annotations change. */
    | { action: "create" | "update" | "bookkeeping"; write: Write }
    | { action: "replace"; write: Write; reason: string; isReasonInFields?: boolean }
    /** It can be decided only once a value is known, or once other objects are written. */
    | { action: "deferred"; expected: "create" | "update" | "replace" | "unchanged" }
    /** With no `status`, the manifest was not fit to be sent. */
    | { action: "refused"; expected: "create" | "update" | "unchanged"; status?: ApiStatus }
  >;

/** The live object against the future one. */
export interface Comparison {
  /** The live object that was decided on. It is newer than the input's if that was written to meanwhile. */
  readonly basis?: Manifest;
  /** The object as it will be. */
  readonly future: Manifest;
  /** Whether `future` is the server's own word, and not only what was meant. */
  readonly isExact: boolean;
  /** Where `future` holds a value that the dry run made up. */
  readonly invented: Path[];
  readonly differences: Blamed[];
  readonly conflicts: Conflict[];
  /** The managers whose fields are taken over. */
  readonly absorbed: string[];
  readonly warnings: string[];
  /** Why the server's answer may not hold. */
  readonly unverified?: string;
  /** Admission says no today. That is a problem, unless the check stage finds that an earlier write may lift it. */
  readonly denial?: ApiStatus;
}

/** A comparison that has found no difference, since none was made. */
export function uncompared(future: Manifest, isExact = false): Comparison {
  return {
    basis: undefined,
    future,
    isExact,
    invented: [],
    differences: [],
    conflicts: [],
    absorbed: [],
    warnings: [],
    unverified: undefined,
    denial: undefined,
  };
}

/** What happens to the content; for a decision that is deferred or refused, what would. */
export function expectedAction(decision: Decision): "create" | "update" | "replace" | "unchanged" {
  if (decision.action === "deferred" || decision.action === "refused") return decision.expected;
  return decision.action === "bookkeeping" ? "unchanged" : decision.action;
}

export interface Blamed extends Difference {
  forcesReplace?: string;
}

/** A field that someone else set, and that the deploy would overwrite or remove. */
export interface Conflict {
  path: Path;
  /** Absent when the server recorded nobody. */
  owner?: ManagedFields;
  theirs: Json | undefined;
  ours: Json | undefined;
}

export interface Write {
  method: "apply" | "update" | "create";
  body: Manifest;
  /** The `fieldsV1` that the manager must have afterwards, where the write alone leaves it with others. */
  owns?: JsonObject;
  /** The values that a replacement takes from the old object, though the manifest lacks them. */
  carried?: { path: Path; value: Json }[];
}

/** A declared manifest as it is sent. */
export function prepare(declared: Manifest, schema: Schema | undefined, manager: string): Manifest {
  const manifest = normalized(tidy(withoutServerFields(declared), schema));
  if (!isObject(manifest.metadata.annotations ?? {})) return manifest;
  const clean = withValue(manifest, ["metadata", "annotations", LAST_APPLIED], undefined);
  return withValue(clean, ["metadata", "annotations", STACK_ANNOTATION], stackOf(manager));
}

export function addressOf({ resource, manifest }: Pick<DecideInput, "resource" | "manifest">): Address {
  return { resource, namespace: manifest.metadata.namespace, name: manifest.metadata.name };
}
