import type { Query } from "./evidence.ts";

export type Cause =
  | "crash-loop"
  | "bad-image"
  | "missing-config"
  | "cannot-start"
  | "unschedulable"
  | "quota-exceeded"
  | "pods-refused"
  | "probe-failing"
  | "no-volume"
  /** Something that usually passes, though it may take long. */
  | "held-up"
  /** No fault at all. It is there for its `steadyMs`. */
  | "starting";

/** Something that keeps an object from being ready, and may or may not pass. */
export interface Trouble {
  cause: Cause;
  /** The same for as long as it is the same trouble. Its patience runs from when the key is first seen. */
  key: string;
  /** How long it may last before the wait fails. `Infinity` for what is expected to pass. */
  patienceMs: number;
  /** One line, with nothing in it that a container wrote. */
  summary: string;
  /** The way out. */
  advice?: string;
  /** For what healthy rollouts have too: how long it goes unmentioned. */
  quietMs?: number;
  /** For what a crash may follow: how long after its end readiness begins to count. */
  steadyMs?: number;
  output?: Output;
}

/** What a container wrote. It may quote the Secrets that its pod reads. */
export interface Output {
  /** A probe's answer or a termination message. */
  text?: string;
  /** The log, and the queries to try on it in turn. */
  log?: { of: Query & { name: string; subresource: string }; container: string; queries: Record<string, string>[] };
  secrets: (Query & { name: string })[];
}

/** How long each sort of trouble may last, in milliseconds. All leave time to report it within a minute. */
export const PATIENCE = {
  /** No retry can help. */
  hopeless: 2_000,
  /** It has been retried several times already. */
  proven: 10_000,
  /** The cluster retries it, and a race or a hiccup is over by then. */
  retried: 30_000,
  /** It waits on something slower: an application's start, a Secret that an operator makes. */
  outside: 40_000,
} as const;
