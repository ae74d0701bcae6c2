import type { Json } from "./json.ts";
import type { Manifest, ObjectRef } from "./manifest.ts";
import type { Path } from "./path.ts";

/** All that a stack's sources declare. Files and charts give only `objects`; a program may give the rest. */
export interface Declaration {
  /** The stack's name, where a program gives one. */
  stack?: string;
  objects: Declared[];
  reads?: Read[];
  clusters?: DeclaredCluster[];
  outputs?: Output[];
}

/** Where something was declared. */
export interface Origin {
  file: string;
  line?: number;
  /** The line of a field, or of its nearest ancestor that the source spells out. It may be slow. */
  lineOf?(path: Path): number | undefined;
}

/** `file:line`, of one field where the source can tell. */
export function placeOf(origin: Origin, path?: Path): string {
  const line = (path && origin.lineOf?.(path)) ?? origin.line;
  return line === undefined ? origin.file : `${origin.file}:${line}`;
}

/** One object that the stack wants. */
export interface Declared {
  /** As written: the namespace is not filled in, and nulls and exported server fields are still there. */
  manifest: Manifest;
  origin: Origin;
  /** The name of one of the declaration's `clusters`; absent for the stack's own. */
  cluster?: string;
  /** Values that come from other objects. The manifest holds `null` at each of their paths. */
  inputs?: Input[];
  /** What must be ready before this is written. */
  after?: Referent[];
  /** Present for a Helm hook, which runs around a deploy instead of being part of the stack. */
  hook?: Hook;
  /** Remarks for the plan, shown when the object changes, such as a field that is random at each render. */
  notes?: string[];
}

/** An object that something else makes, and that the stack only reads. */
export interface Read {
  read: ObjectRef;
  origin: Origin;
  after?: Referent[];
}

/** What a value can come from. Compared by identity. */
export type Referent = Declared | Read;

/** A value worked out from fields of other objects. With no `sources` it is a constant. */
export interface Expression {
  sources: { from: Referent; path: Path }[];
  /** Takes the sources' values, in order, none of them absent. It throws only `LeadlineError`. */
  compute(values: Json[]): Json;
  /** Marked secret by the program. A value that comes from a Secret's data is secret without this. */
  secret?: boolean;
}

export interface Input {
  /** Keys and positions only. */
  path: Path;
  value: Expression;
}

export interface Output {
  name: string;
  value: Expression;
  origin: Origin;
}

/** A cluster beside the stack's own, reached by a context of the user's kubeconfig or by a kubeconfig's text. */
export interface DeclaredCluster {
  name: string;
  origin: Origin;
  context?: string;
  kubeconfig?: Expression;
  /** Lets a kubeconfig that was read from a cluster object run an exec plugin and name local files. */
  trusted?: boolean;
}

export type HookEvent = `${"pre" | "post"}-${"install" | "upgrade" | "delete" | "rollback"}`;

export interface Hook {
  events: HookEvent[];
  weight: number;
  /** Never empty: Helm's default is `before-hook-creation`. */
  deletePolicies: ("before-hook-creation" | "hook-succeeded" | "hook-failed")[];
}
