import type { Span } from "./line.ts";

const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/u;
const COMBINING = /[\p{Mn}\p{Me}]/u;

/** The columns that printable text takes in a terminal. */
export function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  let width = 0;
  for (const character of text) width += COMBINING.test(character) ? 0 : WIDE.test(character) ? 2 : 1;
  return width;
}

export function padded(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - widthOf(text)));
}

export function spanWidth(spans: Span[]): number {
  return spans.reduce((sum, { text }) => sum + widthOf(text), 0);
}

/**
 * Breaks printable spans into rows, the first of `first` columns and the others of `rest`. It breaks between words; a
 * word too long for any row is broken after its punctuation, and failing that anywhere.
 */
export function wrap(spans: Span[], first: number, rest: number): Span[][] {
  if (spanWidth(spans) <= first) return [spans];
  let row: Span[] = [];
  const rows = [row];
  let room = first;
  const place = (pieces: Span[], finer: RegExp[]): void => {
    const width = spanWidth(pieces);
    const [pattern, ...finest] = finer;
    if (width > room && pattern && (width > rest || row.length === 0)) {
      for (const part of split(pieces, pattern)) place(part, finest);
      return;
    }
    if (width > room) {
      row = [];
      rows.push(row);
      room = rest;
    }
    if (row.length === 0 && rows.length > 1 && pieces.every(({ text }) => text.trim() === "")) return;
    for (const piece of pieces) row.push(piece);
    room -= width;
  };
  for (const word of split(spans, / +|[^ ]+/g)) place(word, [/[^.,/:=[]*[.,/:=]|\[?[^.,/:=[]*/g, /./gu]);
  return rows.filter((pieces, index) => index === 0 || pieces.length > 0).map(merged);
}

/** Cuts the text of several spans into a pattern's matches, each keeping its looks. */
function split(spans: Span[], pattern: RegExp): Span[][] {
  const owners = spans.flatMap((span) => Array<Span>(span.text.length).fill(span));
  const whole = spans.map(({ text }) => text).join("");
  return [...whole.matchAll(pattern)].map(({ 0: text, index }) =>
    merged(text.split("").map((unit, offset) => ({ ...owners[index + offset], text: unit }))),
  );
}

function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const span of spans) {
    const last = result.at(-1);
    if (last && last.tone === span.tone && last.strong === span.strong) last.text += span.text;
    else result.push({ ...span });
  }
  return result;
}
