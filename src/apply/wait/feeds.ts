import type { Cluster } from "../../cluster/cluster.ts";
import { type Feed, type Listener, openFeed, type Source } from "./feed.ts";

/** A connection carries 100 streams, and the writes need some. Further feeds poll. */
const MOST_WATCHES = 64;
/** An unused feed stays open this long, for the next object of its kind. */
const IDLE_MS = 2_000;

/** One feed for each source, shared by all the waits that need it. */
export interface Feeds {
  /** Adds a listener to a source's feed, which is opened if need be. Adding it again changes nothing. */
  join(source: Source, listener: Listener): Feed;
  /** Takes a listener off every feed. */
  leave(listener: Listener): void;
  close(): void;
}

interface Entry {
  feed: Feed;
  watch: boolean;
  stop: AbortController;
  idle?: NodeJS.Timeout;
}

export function createFeeds(cluster: Cluster): Feeds {
  const open = new Map<string, Entry>();

  function start(source: Source): Entry {
    const watch = [...open.values()].filter((entry) => entry.watch).length < MOST_WATCHES;
    const stop = new AbortController();
    return { feed: openFeed(cluster, source, { signal: stop.signal, watch }), watch, stop };
  }

  function end(key: string): void {
    clearTimeout(open.get(key)?.idle);
    open.get(key)?.stop.abort();
    open.delete(key);
  }

  return {
    join(source, listener) {
      const key = [source.resource.apiVersion, source.resource.plural, source.namespace, source.name].join(" ");
      const entry = open.get(key) ?? start(source);
      open.set(key, entry);
      clearTimeout(entry.idle);
      entry.feed.listeners.add(listener);
      return entry.feed;
    },
    leave(listener) {
      for (const [key, entry] of open) {
        if (!entry.feed.listeners.delete(listener) || entry.feed.listeners.size > 0) continue;
        entry.idle = setTimeout(() => end(key), IDLE_MS).unref();
      }
    },
    close() {
      for (const key of open.keys()) end(key);
    },
  };
}
