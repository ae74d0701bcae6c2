import type { ProgressEvent } from "../../apply/progress.ts";
import { keyOf } from "../../object/manifest.ts";
import { draw } from "../draw.ts";
import { joined, type Line, type Span, textLine, type Tone } from "../line.ts";
import type { Style } from "../style.ts";
import { number } from "../../object/words.ts";
import { eventLines } from "./events.ts";

const STATES = {
  written: "done",
  ready: "done",
  started: "in progress",
  waiting: "waiting",
  failed: "failed",
  skipped: "skipped",
} as const;
const TONES: Record<string, Tone | undefined> = {
  done: "added",
  "in progress": undefined,
  waiting: "warning",
  failed: "danger",
  skipped: "warning",
};

type ObjectEvent = Extract<ProgressEvent, { type: keyof typeof STATES }>;

/** The latest event of each object, oldest first. */
export type Board = Map<string, ObjectEvent>;

export function record(board: Board, event: ObjectEvent): void {
  const key = keyOf(event.object);
  // What is under way keeps its row, so that the view does not jump with each new message.
  if (STATES[event.type] === "done") board.delete(key);
  board.set(key, event);
}

/** At most `height` rows: what is under way, a tally, and above them what finished last, as far as there is room. */
export function boardRows(board: Board, height: number, seconds: number, style: Style): string[] {
  const events = [...board.values()];
  const inState = (state: string): ObjectEvent[] => events.filter(({ type }) => STATES[type] === state);
  const rowsOf = (lines: Line[], width = style.width): string[] =>
    draw(lines, { ...style, width })
      .split("\n")
      .slice(0, -1);
  const oneRow = (event: ObjectEvent): string => {
    const [first = "", second] = rowsOf(eventLines(event), style.width - 1);
    return second === undefined ? first : `${first}…`;
  };

  const tally = Object.entries(TONES).flatMap(([state, tone]): Span[] => {
    const { length } = inState(state);
    return length > 0 ? [{ text: `${number(length)} ${state}`, tone }] : [];
  });
  const time = seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  const footer = rowsOf([{ depth: 0, spans: [...joined(tally, ", "), { text: ` (${time})`, tone: "quiet" }] }]);

  const room = Math.max(1, height - footer.length);
  const active = [...inState("waiting"), ...inState("in progress")];
  if (active.length > room) {
    const more = textLine(0, `and ${number(active.length - room + 1)} more`, "quiet");
    return [...active.slice(0, room - 1).map(oneRow), ...rowsOf([more]), ...footer];
  }
  const inFull = rowsOf(active.flatMap(eventLines));
  const current = inFull.length <= room ? inFull : active.map(oneRow);
  const finished = current.length < room ? inState("done").slice(current.length - room) : [];
  return [...finished.map(oneRow), ...current, ...footer];
}
