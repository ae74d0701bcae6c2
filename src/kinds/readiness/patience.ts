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
