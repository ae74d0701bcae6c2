import { createHash } from "node:crypto";

export interface Random {
  /** From 0 up to, but not including, `limit`. */
  below(limit: number): number;
  chance(probability: number): boolean;
  pick<T>(items: readonly T[]): T | undefined;
}

/** The same name gives the same numbers, so one object's changes do not depend on which others are swept. */
export function randomFrom(name: string): Random {
  let state = createHash("sha256").update(name).digest().readUInt32LE() || 1;
  const fraction = (): number => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const below = (limit: number): number => Math.floor(fraction() * limit);
  return { below, chance: (probability) => fraction() < probability, pick: (items) => items[below(items.length)] };
}
