/** YAML's syntax, by js-yaml, made as lenient as kubectl is. */
import { type Event, parseEvents, YAMLException } from "js-yaml";
import { LIMITS, TOO_DEEP } from "../limits.ts";
import { Fault, linesBetween } from "./fault.ts";

/** `events` hold offsets into `text`, which has the same lines as what was given. */
export interface Parsed {
  text: string;
  events: Event[];
}

/** Each repair parses the document again, so the characters parsed in all are bounded. */
const REPAIR_BUDGET = 30_000_000;

export function parse(given: string): Parsed {
  let text = given;
  /** The last run of lines that were indented as the inside of a quote or a bracket. */
  let run = { first: -1, last: -2 };
  for (let spent = 0; ; spent += text.length + 2000) {
    try {
      // The parser counts a level or two more than there are; `build` holds the exact limit.
      return { text, events: parseEvents(text, { maxDepth: LIMITS.depth + 3 }) };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const at = Math.min(error.mark?.position ?? 0, text.length);
      const line = linesBetween(text, 0, at);
      const repaired = spent < REPAIR_BUDGET ? repair(text, at, error.reason) : undefined;
      if (!repaired)
        throw line <= run.last + 1 && spent < REPAIR_BUDGET ? unclosed(run.first - 1) : explain(text, at, error.reason);
      if (repaired.indented)
        run = { first: line > run.last + 1 ? line : run.first, last: line + repaired.indented - 1 };
      text = repaired.text;
    }
  }
}

/** Respells what kubectl accepts and the YAML specification does not, keeping the meaning and the lines. */
function repair(text: string, at: number, reason: string): { text: string; indented?: number } | undefined {
  const splice = (start: number, end: number, insert: string): string =>
    text.slice(0, start) + insert + text.slice(end);
  if (reason === "unknown escape sequence" && text[at] === "'") return { text: splice(at - 1, at, "") };
  if (text[at] === "#" && /["'\]}|>+-]/.test(text[at - 1] ?? "")) return { text: splice(at, at, " ") };
  if (reason !== "deficient indentation" || at === text.length) return undefined;

  const start = text.lastIndexOf("\n", at - 1) + 1;
  const before = text.slice(start, at);
  if (before.trim() !== "") {
    const spaced = before.replace(/(?<=^[^"']*[:,[{] *)\t/, " ");
    return spaced === before ? undefined : { text: splice(start, at, spaced) };
  }
  // Inside quotes or brackets kubectl takes any indentation. They last at least until a character that can close them.
  const closer = text.slice(at).search(/["'\]}]/);
  const end = closer === -1 ? text.length : at + closer;
  const lines = text.slice(start, end).split("\n");
  const margin = " ".repeat(Math.max(2, before.length));
  return { text: splice(start, end, lines.map((line) => margin + line).join("\n")), indented: lines.length };
}

function unclosed(line: number): Fault {
  return new Fault("invalid-yaml", "A quote or a bracket that is open on this line is not closed. Close it.", line);
}

function explain(text: string, at: number, reason: string): Fault {
  const place = Math.min(at, text.trimEnd().length);
  const line = linesBetween(text, 0, place);
  if (reason.startsWith("nesting exceeded")) return new Fault("too-deep", TOO_DEEP, line);
  // The few reasons that quote the text do so after a colon or in double quotes.
  const cause = reason.replace(/: .*| "[^]*"/s, "");
  const row = text.slice(text.lastIndexOf("\n", place - 1) + 1).split("\n", 1)[0] ?? "";
  return new Fault("invalid-yaml", `This is not valid YAML or JSON: ${cause}. ${advice(text, row)}`, line);
}

export const TEMPLATE_ADVICE = "It looks like a template: render it first, or give its chart's folder as the source.";

function advice(text: string, row: string): string {
  if (/^(?:<{7}|>{7}) /m.test(text)) return "The file holds the markers of a merge conflict: resolve it.";
  if (/^ *\t/.test(row)) return "The line is indented with a tab: use spaces.";
  if (/^[ \t]*[\u00a0\u2000-\u200b\u3000]/.test(row))
    return "The line is indented with a no-break or other special space: use plain spaces.";
  if (/^\s*\{\{/m.test(text)) return TEMPLATE_ADVICE;
  return "Check the indentation here and just above, and quote a value that holds a colon or starts with a symbol.";
}
