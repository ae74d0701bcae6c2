/** What a program's function is handed, as the editor shows it. */
import type { Manifest } from "./kinds.ts";
import type { Input, Out, Stored } from "./values.ts";

/** One object of the stack, or one that it reads. */
export interface Handle<T = unknown> {
  /**
   * A reference to the object as it will be, and to any field of it. An object that holds one is written after this
   * one, once the field has a value.
   *
   * @example db.out.spec.ports[0].port
   */
  readonly out: Out<T>;
}

type HandleOf<ApiVersion extends string, Kind extends string> = Handle<Stored<Manifest<ApiVersion, Kind>>>;

export interface Ordering {
  /** What must be ready first. References give their own order, so this is for what they do not show. */
  after?: readonly { readonly out: unknown }[];
}

/** Declares objects in one cluster. */
export interface Scope {
  /**
   * Adds an object to the stack. The manifest is copied, so later changes to it have no effect. Its type is chosen
   * by `apiVersion` and `kind`, and a reference may stand in for any field.
   */
  add<ApiVersion extends string, Kind extends string>(
    manifest: { apiVersion: ApiVersion; kind: Kind } & Manifest<ApiVersion, Kind>,
    options?: Ordering,
  ): HandleOf<ApiVersion, Kind>;

  /**
   * Refers to an object that something else makes, such as a Secret that a controller writes. The stack never changes
   * or deletes it. `after` says what makes it appear.
   */
  read<ApiVersion extends string, Kind extends string>(
    object: { apiVersion: ApiVersion; kind: Kind; metadata: { name: Input<string>; namespace?: Input<string> } },
    options?: Ordering,
  ): HandleOf<ApiVersion, Kind>;
}

/** How to reach another cluster. Give `context`, `kubeconfig` or both. */
export interface ClusterOptions {
  /** A context of your own kubeconfig, or of `kubeconfig` where that is given. */
  context?: string;
  /** The text of a kubeconfig, often from a Secret: `fromBase64(access.out.data.value)`. */
  kubeconfig?: Input<string>;
  /**
   * Lets `kubeconfig` run an exec plugin and name local files. Whoever can write the object that it comes from can
   * then run commands on this machine.
   */
  trusted?: boolean;
}

/** Declares a stack: objects in its own cluster, other clusters, and outputs. */
export interface StackScope extends Scope {
  /** The stack's namespace, which is also that of the objects that name none. */
  readonly namespace: string;
  /** The environment chosen with `--env`, if any. */
  readonly env: string | undefined;

  /**
   * Another cluster to put objects in. The stack's record knows it by `name` and by its identity, so its address and
   * credentials may change freely.
   */
  cluster(name: string, options: ClusterOptions): Scope;

  /** Publishes a value for `leadline output`. It may hold references at any depth. */
  output(name: string, value: unknown): void;
}
