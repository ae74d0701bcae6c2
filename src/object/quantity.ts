import type { Json } from "./json.ts";

const DECIMAL: Record<string, number> = { n: -9, u: -6, m: -3, "": 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** A quantity such as `250m` or `1.5Gi` as a number, good for comparing; 0 for anything else. */
export function amountOf(quantity: Json | undefined): number {
  if (typeof quantity === "number") return quantity;
  const match =
    typeof quantity === "string" ? /^([+-]?[\d.]+(?:[eE][+-]?\d+)?)([numkKMGTPE]?)(i?)$/.exec(quantity) : null;
  if (!match) return 0;
  const [, digits, unit = "", binary] = match;
  return Number(digits) * (binary ? 1024 ** ("KMGTPE".indexOf(unit) + 1) : 10 ** (DECIMAL[unit] ?? 0));
}
