/** Enough to keep a distant server busy, and it leaves a connection's other streams to watches. */
const MOST = 64;

export interface Slots {
  /** Waits for a turn. An urgent request does not wait. */
  take(urgent?: boolean): Promise<void> | undefined;
  release(): void;
  /** The server allows only this many streams. */
  cap(streams: number): void;
  /** A request sent at this time got a 429. Those sent before the last halving do not halve again. */
  slowDown(sentAt: number): void;
  speedUp(): void;
  failWaiting(reason: unknown): void;
}

/** Bounds the requests under way: halved when the server is overloaded, and regained step by step. */
export function createSlots(): Slots {
  const waiting = new Set<{ resolve(): void; reject(reason: unknown): void }>();
  let [ceiling, limit, taken, halvedAt] = [MOST, MOST, 0, -Infinity];
  return {
    take(urgent) {
      if (!urgent && (waiting.size > 0 || taken + 1 > limit)) {
        return new Promise((resolve, reject) => waiting.add({ resolve, reject }));
      }
      taken++;
      return undefined;
    },
    release() {
      taken--;
      for (const next of waiting) {
        if (taken + 1 > limit) break;
        waiting.delete(next);
        taken++;
        next.resolve();
      }
    },
    cap(streams) {
      ceiling = Math.min(MOST, streams || ceiling);
      limit = Math.min(limit, ceiling);
    },
    slowDown(sentAt) {
      if (sentAt <= halvedAt) return;
      halvedAt = performance.now();
      limit = Math.max(1, limit / 2);
    },
    speedUp() {
      limit = Math.min(ceiling, limit + 0.25);
    },
    failWaiting(reason) {
      for (const next of waiting) next.reject(reason);
      waiting.clear();
    },
  };
}
