import { draw } from "./draw.ts";
import { type Line, spaced } from "./line.ts";
import { printable } from "./printable.ts";
import type { Style } from "./style.ts";
import { padded, widthOf } from "./wrap.ts";

const GAP = 3;
const LEAST_LAST_COLUMN = 20;

/** Rows in columns, under the first row as headings. Where the columns do not fit, each row becomes a list. */
export function renderTable(rows: readonly (readonly string[])[], style: Style): string {
  const cells = rows.map((row) => row.map(printable));
  const [headings = [], ...body] = cells;
  const widths = headings.map((_, at) => cells.reduce((most, row) => Math.max(most, widthOf(row[at] ?? "")), 0));
  const start = widths.slice(0, -1).reduce((sum, width) => sum + width + GAP, 0);
  const fits = start + (widths.at(-1) ?? 0) <= style.width;
  const wraps = start <= style.width / 2 && style.width - start >= LEAST_LAST_COLUMN;
  if (!fits && !wraps && body.length > 0) return draw(asLists(headings, body), style);

  const lines = cells.map((row, index): Line => {
    const label = widths
      .slice(0, -1)
      .map((width, at) => padded(row[at] ?? "", width + GAP))
      .join("");
    const last = row[widths.length - 1] ?? "";
    return index === 0
      ? { depth: 0, spans: [{ text: label + last, strong: true }] }
      : { depth: 0, label, spans: [{ text: last }] };
  });
  return draw(lines, style);
}

function asLists(headings: string[], body: string[][]): Line[] {
  const width = Math.max(...headings.map(widthOf)) + 2;
  const list = (row: string[]): Line[] =>
    headings.map((heading, at) => ({ depth: 0, label: padded(heading, width), spans: [{ text: row[at] ?? "" }] }));
  return spaced(body.map(list));
}
