import { count } from "../../object/words.ts";

/** Rows about one thing. The first names it. */
export type Item = string[];

/** Every list gets this many bytes for its names before any list gets more. */
const FAIR_SHARE = 3000;
/** Every item of a list gets this many rows before any gets more. */
const FAIR_ROWS = 30;
/** Room for the row that says how much of an item, or of a list, is cut. */
const NOTICE = 40;

export interface Fitted {
  lists: string[][];
  /** How many items are left out, and how many are left incomplete. */
  dropped: number;
  shortened: number;
}

/** The rows of each list that fit in `bytes`, with a row in place of what does not. Earlier lists are served first. */
export function fit(lists: Item[][], bytes: number): Fitted {
  const size = (row: string): number => Buffer.byteLength(row) + 1;
  if (lists.flat(2).reduce((sum, row) => sum + size(row), 0) <= bytes) {
    return { lists: lists.map((items) => items.flat()), dropped: 0, shortened: 0 };
  }
  const tallies = lists.map((items) => items.map((rows) => ({ rows, kept: 0 })));
  let left = bytes - lists.length * NOTICE;
  const grow = (list: (typeof tallies)[number], rows: number, most = Infinity): void => {
    const floor = Math.max(0, left - most);
    for (const item of list) {
      if (item.kept === 0 && rows > 1) continue;
      for (const row of item.rows.slice(item.kept, rows)) {
        const cost = size(row) + (item.kept === 0 && item.rows.length > 1 ? NOTICE : 0);
        if (left - cost < floor) break;
        left -= cost;
        item.kept++;
      }
    }
  };
  for (const list of tallies) grow(list, 1, FAIR_SHARE);
  for (const list of tallies) for (const rows of [1, 3, FAIR_ROWS]) grow(list, rows);
  for (const list of tallies) grow(list, Infinity);

  const all = tallies.flat();
  return {
    lists: tallies.map((list) => {
      const shown = list.filter(({ kept }) => kept > 0);
      const rows = shown.flatMap(({ rows, kept }) => [
        ...rows.slice(0, kept),
        ...notice(rows.length - kept, "more line"),
      ]);
      return [...rows, ...notice(list.length - shown.length, "more item")];
    }),
    dropped: all.filter(({ kept }) => kept === 0).length,
    shortened: all.filter(({ rows, kept }) => kept > 0 && kept < rows.length).length,
  };
}

function notice(cut: number, noun: string): string[] {
  return cut > 0 ? [`… ${count(cut, noun)} cut`] : [];
}
