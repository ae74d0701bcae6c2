import type { Json } from "../object/json.ts";
import type { Manifest, ObjectRef } from "../object/manifest.ts";
import type { Path } from "../object/path.ts";
import type { Schema } from "../object/schema.ts";

/**
 * All that is particular to one kind. Every member is optional, and a kind with none works: the server is asked for
 * the rest. Nothing here says which fields are immutable.
 */
export interface Kind {
  // Content

  /** The manifest as it should be sent, where the server would misread the usual spelling. */
  normalize?(manifest: Manifest): Manifest;
  /** Its schema, where the published one does not say how the server merges it. */
  amend?(schema: Schema | undefined): Schema;
  /** The same object under a name that is free, where not every name will do. `token` is 8 hexadecimal digits. */
  renamed?(manifest: Manifest, token: string): Manifest;
  /** The other names of a field: where the server keeps it, or where another version of the API has it. */
  aliases?(path: Path): Path[];
  /** Fields whose entries are secret. */
  secrets?: string[];
  /** Where the cluster hands out a value that the object then keeps. A dry run only invents one. */
  allocated?(object: Manifest): Path[];
  /** What the cluster works out from the rest of the object, and a reader has no use for. */
  derived?(object: Manifest): Path[];
  /** Defaults that would not come back the same. Another tool that seems to own one never declared it. */
  defaults?(live: Manifest): Path[];
  /** Values that do harm once stale. Where nobody declares one, it is worked out afresh at every change. */
  rederived?: Path[];
  /** What the cluster filled in for a value that the manifest now changes or `drops`. It goes, whoever owns it. */
  outdated?(live: Manifest, manifest: Manifest, drops: (path: Path) => boolean): Path[];

  // Harm

  /** Whether going from one state to the other restarts pods. */
  rollout?(live: Manifest, next: Manifest): Rollout | undefined;
  /** How to replace it, and at what cost. By default: delete, create, and no impact. */
  replace?(live: Manifest, next: Manifest): Replacement;
  /** Why deleting it loses data, if it does. */
  dataLoss?(live: Manifest): string | undefined;
  /** How this change to it loses data, if it does though it is not deleted. */
  lossOnChange?(live: Manifest, next: Manifest): Loss | undefined;
  /** For a kind whose deletion takes other objects with it. */
  contents?: Contents;
  /** For a kind that the cluster keeps, though deleted, for as long as something uses it. */
  users?(live: Manifest): Users | undefined;
  /** Whether it may be ready and yet still at work that it is meant to finish, as a hook's Pod is. */
  isRunning?(live: Manifest): boolean;
  /** Whether it removes itself once it has done its work. */
  removesItself?(manifest: Manifest): boolean;

  // Relations

  /** What should exist before it does. */
  needs?(object: Manifest): Need[];
  /** What should be written after it, though that does not name it. */
  precedes?(object: Manifest): Need[];
  /** Whether it sets terms for what is created in its namespace afterwards. */
  governs?: "quota" | "defaults";
  /** How admission words a denial that comes from it. */
  denials?: RegExp;
  /** The scarce things that it names, which only one object of its kind can hold. */
  reserves?(object: Manifest): Reservation[];
  /** The most that it allows of a resource, if it is a quota that limits that. */
  limitOn?(object: Manifest, resource: string): Json | undefined;
  /** How much of a quota's measured resource, such as `requests.cpu`, it uses; nothing for one that is counted. */
  usage?(object: Manifest, resource: string): number | undefined;
  /** The kinds that it adds to the server. */
  defines?(object: Manifest): Definition[];
  /** Whether the server calls it to admit objects of a resource. */
  intercepts?(object: Manifest, resource: ResourceName): boolean;
  /** Whether only one set of pods can use it at a time, so that old and new pods cannot overlap. */
  exclusive?(object: Manifest): boolean;
  /** Where its pod template is. */
  podTemplate?: Path;
  /** The labels of the pods that it sends traffic to. */
  routesTo?(object: Manifest): Json | undefined;
  /** When it is deleted among others; `dependent` unless given. */
  teardown?: Teardown;
}

export interface ResourceName {
  apiVersion: string;
  kind: string;
  plural: string;
}

export interface Rollout {
  pods?: number;
  note?: string;
}

export interface Replacement {
  impact: "none" | "restart" | "downtime" | "data-loss";
  /** Why it has that impact. */
  reason?: string;
  notes?: string[];
  /** Whether its pods must be gone, and not only on their way, before the new object is created. */
  stopsFirst?: boolean;
  /** Present when what the object owns is left running while the object itself is deleted and created. */
  survivors?: {
    resources: ResourceName[];
    /** The new object adopts them; or they serve until it is ready, and those it did not adopt are then deleted. */
    until: "adopted" | "ready";
    /** Whether any is of use now. If none is, they go with the old object. */
    serving: boolean;
    /** Whether the new object takes them over and winds them down by itself. */
    drained?: boolean;
  };
}

export interface Loss {
  /** It names what is lost, so another reason is another loss. */
  reason: string;
  /** Whether an object may go by it, and what to do about one that must not. */
  takes(ref: ObjectRef): boolean;
  advice: string;
}

export interface Contents {
  holds(container: Manifest, object: ObjectRef): boolean;
  /** Where to look for what it holds. */
  places<R extends ResourceName & { namespaced: boolean }>(
    container: Manifest,
    served: R[],
  ): { resource: R; namespace?: string }[];
  /** Whether something that it holds is no loss, since the cluster made it. `all` is everything that it holds. */
  isIncidental?(object: Manifest, all: Manifest[]): boolean;
}

export interface Users {
  resource: ResourceName;
  namespace?: string;
  includes(object: Manifest): boolean;
}

export interface Need extends ObjectRef {
  /** Where it is named, if admission looks it up: a dry run fails until it exists. */
  checkedAt?: Path[];
  /** Whether pods read their settings from it. */
  config?: boolean;
  optional?: boolean;
  /** Whether the cluster deletes the object once this is gone. */
  vital?: boolean;
}

export interface Reservation {
  /** Names the thing for a person and for comparing: `node port 30080`. */
  what: string;
  paths: Path[];
  /** Why the server may refuse it, though a dry run would not. */
  doubt?: string;
}

export interface Definition extends ResourceName {
  namespaced: boolean;
  subresources: string[];
  schema?: Schema;
}

/** Custom resources go while their operators still run, and a Namespace goes when it is empty. */
export const TEARDOWN = ["custom", "extension", "dependent", "support", "definition", "namespace"] as const;
export type Teardown = (typeof TEARDOWN)[number];
