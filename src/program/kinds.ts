import type { BuiltInKinds } from "./generated/kinds.ts";
import type { v1 } from "./generated/meta.ts";
import type { Input } from "./values.ts";

/**
 * The type of each kind, under its `apiVersion` and `kind` with a space between them. `leadline types` adds custom
 * resources to it.
 */
export interface Kinds extends BuiltInKinds {}

/**
 * The manifest of one kind. A kind that is not in `Kinds` may hold anything.
 *
 * @example function deployment(name: string): Manifest<"apps/v1", "Deployment">
 */
export type Manifest<ApiVersion extends string, Kind extends string> = `${ApiVersion} ${Kind}` extends keyof Kinds
  ? Kinds[`${ApiVersion} ${Kind}`]
  : UntypedManifest;

export interface UntypedManifest {
  apiVersion: string;
  kind: string;
  metadata: v1.Metadata;
  [field: string]: unknown;
}

type BuiltInVersion = keyof BuiltInKinds extends infer Key
  ? Key extends `${infer ApiVersion} ${string}`
    ? ApiVersion
    : never
  : never;

type KindsOf<ApiVersion extends string, Key = keyof Kinds> = Key extends `${ApiVersion} ${infer Kind}` ? Kind : never;

/** The kind itself, unless it is not one of its built-in `apiVersion`. Then it is those that are, for the compiler to offer. */
export type KnownKind<ApiVersion extends string, Kind extends string> = string extends Kind
  ? Kind
  : [ApiVersion] extends [BuiltInVersion]
    ? Kind extends KindsOf<ApiVersion>
      ? Kind
      : KindsOf<ApiVersion>
    : Kind;

/** What `add` takes for a kind. An interface of the program's own has no index signature, so it needs the last case. */
export type Addable<ApiVersion extends string, Kind extends string> = `${ApiVersion} ${Kind}` extends keyof Kinds
  ? Kinds[`${ApiVersion} ${Kind}`]
  : UntypedManifest | { metadata: { name: Input<string> } };

/** The manifests that a selector can match: with no `apiVersion`, the kind in any of them. */
export type Selected<ApiVersion extends string, Kind extends string> = string extends Kind
  ? UntypedManifest
  : [keyof Kinds & `${ApiVersion} ${Kind}`] extends [never]
    ? UntypedManifest
    : Kinds[keyof Kinds & `${ApiVersion} ${Kind}`];
