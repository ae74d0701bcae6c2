import type { ProgressEvent } from "../../apply/progress.ts";
import { keyOf } from "../../object/manifest.ts";
import { joined, type Line, type Span, textLine, type Tone } from "../line.ts";
import { number } from "../words.ts";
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

/** At most `height` lines: what finished last, what is under way, and a tally. */
export function boardLines(board: Board, height: number, seconds: number): Line[] {
  const events = [...board.values()];
  const inState = (state: string): ObjectEvent[] => events.filter(({ type }) => STATES[type] === state);
  const active = [...inState("waiting"), ...inState("in progress")];
  const room = height - 1;
  const shown = active.length > room ? active.slice(0, Math.max(0, room - 1)) : active;
  const more =
    active.length > shown.length && room > 0
      ? [textLine(0, `and ${number(active.length - shown.length)} more`, "quiet")]
      : [];
  const finished = active.length < room ? inState("done").slice(active.length - room) : [];
  const tally = Object.entries(TONES).flatMap(([state, tone]): Span[] => {
    const { length } = inState(state);
    return length > 0 ? [{ text: `${number(length)} ${state}`, tone }] : [];
  });
  const time = seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return [
    ...[...finished, ...shown].flatMap(eventLines),
    ...more,
    { depth: 0, spans: [...joined(tally, ", "), { text: ` (${time})`, tone: "quiet" }] },
  ];
}
