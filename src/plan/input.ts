/** What a plan starts from. */
import type { ConnectOptions } from "../cluster/cluster.ts";
import type { ConnectedCluster } from "../cluster/connected.ts";
import type { GetMany } from "../cluster/get-many.ts";
import type { ClusterSelector } from "../io/printed-command.ts";
import type { Declaration, OutputName } from "../object/declaration.ts";
import type { Json } from "../object/json.ts";
import type { StackId } from "../object/managers.ts";
import type { Manifest, ObjectRef } from "../object/manifest.ts";
import type { Path } from "../object/path.ts";
import type { AppliedObject } from "../state/record.ts";
import type { Stored } from "../state/store.ts";
import type { Consent } from "./plan.ts";

export interface PlanInput {
  readonly stack: StackId;
  readonly flags: PlanFlags;
  readonly isDestroy: boolean;
  readonly declaration: Declaration;
  readonly stored: Stored;
  /** The keys of the objects that earlier rounds of this apply have written. `--replace` does not name them again. */
  readonly done?: ReadonlySet<string>;
  /** Present for a stack of a project that has several. */
  readonly others?: OtherStacks;
  /** The stack's own cluster. */
  readonly cluster: ConnectedCluster;
  /** Reads objects of that cluster, some of which were asked for earlier. It serves the first round of an apply alone. */
  readonly prefetched?: GetMany;
  /** What takes a printed command to that cluster. */
  readonly selector: ClusterSelector;
  /** Connects to another cluster that a program declares. Whoever gives this closes what it opened. */
  connect(name: string, options: Pick<ConnectOptions, "kubeconfig" | "context">): Promise<ConnectedCluster>;
  /** The manifest that each object was last applied with, by its key. It is asked for only where it is needed. */
  lastApplied(): Promise<ReadonlyMap<string, AppliedObject>>;
  /** The hooks as the last apply that succeeded declared them; none where that cannot be read. */
  lastHooks(): Promise<AppliedObject[]>;
  /** Where another stack, as `namespace/name`, has put secret values in the object with this key, if that is known. */
  secretsPutBy(stack: string, key: string): Promise<Path[] | undefined>;
}

/** What the user consents to, and which part of the stack is meant. */
export interface PlanFlags {
  /** Consent to harm, as `--allow` gives it. */
  allow?: Consent[];
  /** Take over objects that exist and are no stack's. */
  adopt?: boolean;
  /** Take over the objects of these other stacks, each `NAME` or `NAMESPACE/NAME`. */
  adoptFrom?: string[];
  /** Overwrite fields that others have set. */
  forceConflicts?: boolean;
  /** Remove the fields that were added by hand, which `drift` lists. */
  removeAdded?: boolean;
  /** Replace these objects, each `KIND/NAME` or `KIND/NAMESPACE/NAME`, even where an update would do. */
  replace?: string[];
  /** Consider only these objects, named likewise or with `*`, and what they cannot do without. */
  targets?: string[];
  /** Ask the server about every object, even one that nobody has touched. */
  recheck?: boolean;
  /** Create the stack's namespace if it is missing. */
  createNamespace?: boolean;
  /** Whether Helm hooks run. True by default. */
  hooks?: boolean;
}

/** What the other stacks of a project mean for the plan of one. No read and no dry run can see it. */
export interface OtherStacks {
  /** The CRDs whose `spec` earlier stacks have yet to write, by name. One that is made anew has no `before`. */
  readonly crds: ReadonlyMap<string, { manifest: Manifest; before?: Manifest }>;
  /** The Namespaces that earlier stacks have yet to create. */
  readonly namespaces: ReadonlySet<string>;
  /** The keys of the objects that earlier stacks have yet to create. */
  readonly created: ReadonlySet<string>;
  /** The stacks that are destroyed before this one. */
  readonly destroyed: readonly StackId[];
  /** Another stack that declares an object which this one drops, and whether the same command applies that stack. */
  claimantOf(ref: ObjectRef): Promise<{ stack: string; isApplied: boolean } | undefined>;
  /** Nothing while it is not known. */
  outputOf(output: OutputName): Promise<{ value: Json; secret: boolean } | undefined>;
}
