import type { ExceededQuota } from "../kinds/admission-message.ts";
import type { Right, User } from "../kinds/rbac.ts";
import type { Json } from "../object/json.ts";
import type { Manifest, ObjectRef } from "../object/manifest.ts";
import type { Problem } from "../object/problem.ts";
import type { Schema } from "../object/schema.ts";
import type { RequestPolicy } from "./http/policy.ts";

/**
 * One API server, as one user sees it.
 *
 * A write returns the server's refusal as a value, since a refusal is an answer that planning learns from. A read
 * throws it, as a `LeadlineError` coded `forbidden` for a 403 and `server-error` otherwise. What stops every request
 * (`unreachable`, `unauthorized`, `tls`, `credentials`) is always thrown. Passing faults are retried first.
 */
export interface Cluster {
  /** The kubeconfig context's name. */
  readonly context: string;
  readonly server: string;
  /** The context's namespace, else `default`. */
  readonly namespace: string;

  /** The server's `gitVersion`. Asked once. */
  version(): Promise<string>;
  /** What the cluster is known by. Asked once. Compare two with `sameCluster`. */
  identity(): Promise<ClusterIdentity>;
  /** What the server serves. Asked once, and again with `refresh`. */
  discovery(options?: { refresh?: boolean }): Promise<Discovery>;
  /** A kind's schema without its descriptions, cached on disk; nothing when the server publishes none. */
  schema(apiVersion: string, kind: string): Promise<Schema | undefined>;
  /** Whether the user may do this. Questions that differ only in the name are answered together where possible. */
  can(verb: string, at: Place & { name?: string }): Promise<boolean>;
  /** The same answer, with the binding and the role that give the right, where it is RBAC that does. */
  review(right: Right): Promise<{ allowed: boolean; grantedBy: ObjectRef[] }>;
  /** Whom the server takes the user for. Asked once. */
  user(): Promise<User>;

  /** Nothing when the object, its namespace or its resource does not exist. */
  get(at: Address, options?: Sending & { metadataOnly?: boolean }): Promise<Manifest | undefined>;
  /** One page. Every item has its own `apiVersion` and `kind`, with `metadataOnly` too. */
  page(at: Place, options?: Selection & { limit?: number; continue?: string }): Promise<Page>;
  /** Every page, starting over if the list expires. */
  list(at: Place, options?: Selection): Promise<Manifest[]>;
  /** A list and then every change, until `signal` aborts. It reconnects, and lists again after a 410. */
  watch(at: Place, options: Selection & { signal: AbortSignal }): AsyncIterable<WatchEvent>;
  /** A GET of any path, as text: a pod's log, an OpenAPI document. Build `path` with `pathOf`. */
  text(path: string, query?: Record<string, string>): Promise<string>;

  /** Server-side apply. Like `create` and `update`, it asks for strict field validation. */
  apply(at: Address, body: Manifest, options: WriteOptions & { force?: boolean }): Promise<Answer>;
  create(at: Place, body: Manifest, options: WriteOptions): Promise<Answer>;
  update(at: Address, body: Manifest, options: WriteOptions): Promise<Answer>;
  /** A JSON merge patch, or a `strategic` one. */
  patch(at: Address, body: Json, options: WriteOptions & { strategic?: boolean }): Promise<Answer>;
  delete(at: Address, options: DeleteOptions): Promise<Answer<undefined>>;

  close(): void;
}

export interface ClusterIdentity {
  /** The UID of the `kube-system` Namespace, where the user may read it. */
  uid?: string;
  /** A fingerprint that any user can work out, for when `uid` is out of reach on either side. */
  fallback?: string;
}

/** A kind in one version, as discovery lists it. */
export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  verbs: string[];
  subresources: string[];
  shortNames?: string[];
}

export interface Discovery {
  /** In the server's order of preference. */
  resources: Resource[];
  /** The `apiVersion`s that are registered but do not answer, such as a dead APIService's. */
  unavailable: string[];
}

/** A collection. With no namespace, a namespaced resource is read across all of them. */
export interface Place {
  resource: Pick<Resource, "apiVersion" | "kind" | "plural">;
  namespace?: string;
}

export interface Address extends Place {
  name: string;
  subresource?: string;
}

export interface Selection {
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
}

export interface Page {
  items: Manifest[];
  resourceVersion: string;
  continue?: string;
  remaining?: number;
}

export type WatchEvent =
  /** Everything that there is. It replaces all that was seen before. */
  { type: "listed"; objects: Manifest[] } | { type: "changed" | "deleted"; object: Manifest };

export interface Sending {
  /** Goes ahead of every queued request, as the renewal of a lock must. */
  urgent?: boolean;
  /** Once it aborts, the request is not sent, or not sent again, and throws its reason. A write under way finishes. */
  unless?: AbortSignal;
}

export interface WriteOptions extends Sending {
  manager: string;
  dryRun?: boolean;
  /** A create or an update drops an unknown field with a warning, instead of being refused. */
  lenient?: boolean;
}

export interface DeleteOptions extends Sending {
  /** Preconditions: a mismatch is a 409. */
  uid?: string;
  resourceVersion?: string;
  /** `Background` unless given, since the server's own default orphans a Job's pods. */
  propagation?: "Background" | "Foreground" | "Orphan";
  gracePeriodSeconds?: number;
  dryRun?: boolean;
}

export type Answer<T = Manifest> = { ok: true; object: T; warnings: string[] } | { ok: false; refusal: ApiStatus };

/** A failure `Status`. Its messages may quote secret values. */
export interface ApiStatus {
  status: number;
  /** `Invalid`, `Conflict`, `AlreadyExists`, `Forbidden`, `NotFound` and so on; may be empty. */
  reason: string;
  message: string;
  causes: StatusCause[];
  category: StatusCategory;
  /** For `policy`: the name of the admission policy. */
  policy?: string;
  /** For `missing-right`, where the server names it. */
  missingRight?: Problem["missingRight"];
  /** For `quota-exceeded`. */
  quota?: ExceededQuota;
  /** What the status is about: for a missing Namespace, `namespaces` and its name. */
  about?: { kind?: string; name?: string };
}

export interface StatusCause {
  reason?: string;
  message?: string;
  field?: string;
}

/** Why the server refused, which its code alone does not say. */
export type StatusCategory =
  /** The kind's own validation said no. A policy or a webhook may answer 422 as well, and is not this. */
  | "invalid"
  /** The object could not be read: it has an unknown field, or a wrong type. */
  | "malformed"
  | "missing-right"
  /** RBAC lets nobody grant a right that they lack. */
  | "escalation"
  | "quota-exceeded"
  /** A quota demands requests or limits that a pod lacks. */
  | "quota-requirement"
  | "limit-range"
  | "pod-security"
  | "policy"
  /** By a webhook, or by another part of admission. */
  | "denied"
  | "webhook-unavailable"
  | "not-found"
  | "already-exists"
  | "conflict"
  | "server-error"
  /** No server's word: a rehearsal's, for what its copy of the cluster cannot be asked. The message is the reason. */
  | "not-asked";

/** How to reach a cluster. */
export interface ConnectOptions {
  /** A file, in place of `$KUBECONFIG`; or a kubeconfig's text, which must be `trusted` to run or read anything. */
  kubeconfig?: string | { text: string; source: string; trusted?: boolean };
  context?: string;
  /** In place of the context's namespace. */
  namespace?: string;
  /** How long the server may stay silent, in place of `$LEADLINE_REQUEST_TIMEOUT`. A short one hastens retries too. */
  requestTimeoutSeconds?: number;
  /** How long an apply waits out an outage, and the lock that its writes wait for. */
  policy?: RequestPolicy;
  /** Aborts every request, which then throws the signal's reason. */
  signal?: AbortSignal;
  /** Told of each request when it ends, with no body or credential. */
  onRequest?: (request: { method: string; path: string; status?: number; milliseconds: number }) => void;
}
