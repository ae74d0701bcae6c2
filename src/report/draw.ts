import picocolors from "picocolors";
import type { Line, Span, Tone } from "./line.ts";
import { printable } from "./printable.ts";
import type { Style } from "./style.ts";
import { spanWidth, wrap } from "./wrap.ts";

const ASIDE_COLUMN = 61;
const NARROWEST = 20;

const colors = picocolors.createColors(true);
const PAINTS: Record<Tone, (text: string) => string> = {
  added: colors.green,
  removed: colors.red,
  changed: colors.yellow,
  replaced: colors.magenta,
  danger: (text) => colors.bold(colors.red(text)),
  warning: colors.yellow,
  unknown: colors.cyan,
  quiet: colors.dim,
};

/** Lines as terminal text, each ending in a newline. All text passes through here, and is made printable here. */
export function draw(lines: Line[], { color, width }: Style): string {
  const rows = lines.flatMap((line) => layOut(line, Math.max(NARROWEST, width)));
  return rows.map((row) => `${paint(row, color)}\n`).join("");
}

/** One line's rows. Those after the first start to the right of its mark, so that none can pass for a line of its own. */
function layOut({ depth, mark, label, spans, aside }: Line, width: number): Span[][] {
  const indent = gap(Math.min(depth * (width < 60 ? 1 : 2), Math.floor(width / 3)));
  const lead = mark ? [indent, safe(mark), gap(1)] : [indent];
  const name = label ? [safe({ text: label })] : [];
  const text = name.concat(spans.map(safe));
  const start = spanWidth(lead);
  const rows = start + spanWidth(text) <= width ? [lead.concat(text)] : wrapped(lead, name, text, width);
  return aside?.length ? withRemark(rows, aside.map(safe), start, width) : rows;
}

function wrapped(lead: Span[], name: Span[], text: Span[], width: number): Span[][] {
  const start = spanWidth(lead);
  const hang = start + (name.length > 0 && start + spanWidth(name) <= width / 2 ? spanWidth(name) : 2);
  return wrap(text, width - start, width - hang).map((row, index) => [...(index === 0 ? lead : [gap(hang)]), ...row]);
}

/** The remark goes beside the last row where there is room, and else below it. */
function withRemark(rows: Span[][], remark: Span[], start: number, width: number): Span[][] {
  const last = rows.at(-1) ?? [];
  const room = width - spanWidth(remark);
  const column = Math.max(Math.min(ASIDE_COLUMN, room), spanWidth(last) + 2);
  if (column <= room) return [...rows.slice(0, -1), [...last, gap(column - spanWidth(last)), ...remark]];
  const below = start + 2;
  return [...rows, ...wrap(remark, width - below, width - below).map((row) => [gap(below), ...row])];
}

function gap(columns: number): Span {
  return { text: " ".repeat(columns) };
}

function safe({ text, tone, strong }: Span): Span {
  return { text: printable(text), tone, strong };
}

function paint(row: Span[], color: boolean): string {
  const end = row.findLastIndex(({ text }) => text.trim() !== "");
  const pieces = row.slice(0, end + 1).map((span, index) => {
    const text = index === end ? span.text.trimEnd() : span.text;
    if (!color || text === "") return text;
    const toned = span.tone ? PAINTS[span.tone](text) : text;
    return span.strong ? colors.bold(toned) : toned;
  });
  return pieces.join("");
}
