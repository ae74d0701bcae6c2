import type { BuiltInKinds } from "./generated/kinds.ts";
import type { v1 } from "./generated/meta.ts";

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
