/** Text from a manifest or a cluster stands only in code fences and spans, where GitHub reads no markup and notifies nobody. */
import { draw } from "../draw.ts";
import { type Line, MARKS, textOf } from "../line.ts";
import { printable } from "../printable.ts";
import { count } from "../../object/words.ts";

const LONGEST_ROW = 2000;
const LONGEST_NAME = 253;

/** A line with its mark in the first column, where a diff's colours come from. */
export function row({ depth, mark = MARKS.same, label = "", spans, aside }: Line): string {
  const text = "  ".repeat(depth) + label + textOf(spans);
  const drawn = draw([{ depth: 0, mark, spans: [{ text }], aside }], { color: false, width: Infinity }).slice(0, -1);
  return shortened(drawn, LONGEST_ROW);
}

function shortened(text: string, most: number): string {
  if (text.length <= most) return text;
  return `${text.slice(0, most).replace(/\p{Cs}$/u, "")}… (${count(text.length - most, "character")} cut)`;
}

export function code(name: string): string {
  const text = shortened(printable(name), LONGEST_NAME) || " ";
  const ticks = ticksAround(text, 1);
  return ticks.length > 1 ? `${ticks} ${text} ${ticks}` : ticks + text + ticks;
}

/** More backticks than the text has in a row, so that it cannot close them. */
export function ticksAround(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}
