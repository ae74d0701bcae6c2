import { foldLine, type Line, MARKS } from "../line.ts";
import { count, number, some } from "../../object/words.ts";
import type { Entry } from "./entry.ts";
import { shortPath } from "./path.ts";

/** What may be left out: nothing, the lines of long values, or whole fields too. */
export type Folding = "nothing" | "values" | "fields";

/** For each object: how many lines its long values get, and how many short fields it shows. */
const ROOM = 40;
const MOST_SHORT = 50;
/** Fewer fields than this are not worth leaving out. */
const FEWEST_LEFT_OUT = 6;
/** The first lines of a difference that is longer than this tell too little to be shown. */
const UNREADABLE = 150;
/** JSON of this many characters is written by a program, as a dashboard is. Only a change in one place is shown. */
const GENERATED = { length: 5000, lines: 8 };

/** The entries that fit one object's share of a plan, and a line for those that are left out. */
export function fold(all: Entry[], folding: Folding): { entries: Entry[]; rest: Line[] } {
  let [room, shorts] = [ROOM, MOST_SHORT];
  const excess = new Set<Entry>();
  const entries = all.map((entry) => {
    const { below = [] } = entry;
    if (entry.whole) return entry;
    if (below.length <= 2) {
      if (shorts-- <= 0) excess.add(entry);
      return entry;
    }
    if (below.length > (isGenerated(entry) ? GENERATED.lines : UNREADABLE)) return tallied(entry);
    const first = room === ROOM;
    room -= below.length + 2;
    if (room >= 0 || (first && below.length < ROOM + FEWEST_LEFT_OUT)) return entry;
    if (first) return { ...entry, below: [...below.slice(0, ROOM), foldLine(0, `and ${tally(below.slice(ROOM))}`)] };
    const brief = tallied(entry);
    excess.add(brief);
    return brief;
  });
  if (folding !== "fields" || excess.size < FEWEST_LEFT_OUT) return { entries, rest: [] };
  const places = some(
    [...new Set([...excess].map(({ path }) => shortPath(path.slice(0, Math.min(3, path.length - 1) || 1))))],
    4,
  );
  const rest = [foldLine(0, `and ${count(excess.size, "more field")}, under ${places}`)];
  return { entries: entries.filter((entry) => !excess.has(entry)), rest };
}

function isGenerated({ field }: Entry): boolean {
  const text = field.after ?? field.before;
  return typeof text === "string" && text.length > GENERATED.length && /^\s*\{\s*"/.test(text);
}

function tallied(entry: Entry): Entry {
  return { ...entry, spans: [{ text: `… ${tally(entry.below ?? [])}`, tone: "quiet" }], folded: true, below: [] };
}

function tally(lines: Line[]): string {
  const [added = 0, removed = 0] = [MARKS.add, MARKS.remove].map(
    (mark) => lines.filter((line) => line.mark === mark).length,
  );
  if (added > 0 && removed > 0) return `${count(added, "line")} added, ${number(removed)} removed`;
  return added > 0 ? `${count(added, "line")} added` : `${count(removed, "line")} removed`;
}
